// Package sqlerr defines the error that clients see: a SQLSTATE, a message, and what to do next.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
)

// Error is an error as the PostgreSQL protocol reports it. Its methods return changed copies, so an
// Error can be shared.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where names the place in the input, such as a line of COPY data.
	Where string
	// Offset is the 1-based byte offset in the statement text, or 0. The protocol counts characters;
	// the layer that holds the text converts.
	Offset int
	// Subject is set when a constraint is violated.
	Subject *Subject

	cause error
}

// Subject names what an error is about, for programs that act on it. A part that does not apply is empty.
type Subject struct{ Schema, Table, Column, Constraint string }

// New returns an error with a formatted message. A %w verb records the cause.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Unsupported reports a feature that tarn lacks: "<feature> is not supported".
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, format+" is not supported", args...)
}

// From returns the Error in err's chain. Any other error becomes a cancellation or an internal error.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	code, message := InternalError, err.Error()
	switch {
	case errors.Is(err, context.Canceled):
		code, message = QueryCanceled, "canceling statement due to user request"
	case errors.Is(err, context.DeadlineExceeded):
		code, message = QueryCanceled, "canceling statement due to statement timeout"
	}
	return &Error{Code: code, Message: message, cause: err}
}

// Is reports whether err carries the SQLSTATE.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

// Prefix names the place where err arose, keeping its SQLSTATE, detail and hint.
func Prefix(err error, format string, args ...any) *Error {
	e := *From(err)
	e.Message = fmt.Sprintf(format, args...) + ": " + e.Message
	return &e
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// WithDetail sets the secondary message.
func (e *Error) WithDetail(format string, args ...any) *Error {
	c := *e
	c.Detail = fmt.Sprintf(format, args...)
	return &c
}

// WithHint sets the advice.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithWhere sets the place in the input.
func (e *Error) WithWhere(format string, args ...any) *Error {
	c := *e
	c.Where = fmt.Sprintf(format, args...)
	return &c
}

// About sets the subject.
func (e *Error) About(subject Subject) *Error {
	c := *e
	c.Subject = &subject
	return &c
}

// At points the error at a 0-based byte location of the statement, unless it already points at one.
// A negative location is unknown, as in the parser's trees.
func (e *Error) At(location int32) *Error {
	if e.Offset != 0 || location < 0 {
		return e
	}
	c := *e
	c.Offset = int(location) + 1
	return &c
}
