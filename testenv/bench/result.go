package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// result holds a query's rows as CSV, which the garbage collector need not trace while later queries are timed.
type result struct {
	csv []byte
	// inexact marks the columns that the system computed in floating point. It may be short.
	inexact []bool
}

// tolerance is the relative error allowed in inexact columns. All others must agree in every digit.
const tolerance = 1e-12

func (r result) isInexact(column int) bool { return column < len(r.inexact) && r.inexact[column] }

// compare returns an error that names the first place where r differs from want.
func (r result) compare(want result) error {
	left, right := csv.NewReader(bytes.NewReader(r.csv)), csv.NewReader(bytes.NewReader(want.csv))
	for row := 1; ; row++ {
		a, errA := left.Read()
		b, errB := right.Read()
		switch err := errors.Join(errA, errB); {
		case errors.Is(errA, io.EOF) && errors.Is(errB, io.EOF):
			return nil
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(a) != len(b):
			return fmt.Errorf("row %d is %q, not %q", row, a, b)
		}
		for column := range a {
			if !sameValue(a[column], b[column], r.isInexact(column) || want.isInexact(column)) {
				return fmt.Errorf("row %d, column %d is %q, not %q", row, column+1, a[column], b[column])
			}
		}
	}
}

func sameValue(a, b string, inexact bool) bool {
	if !inexact {
		return a == b || canonical(a) == canonical(b)
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && math.Abs(x-y) <= tolerance*math.Abs(y)
}

// canonical undoes the ways in which systems spell one value: booleans, and zeros that end a fraction.
func canonical(value string) string {
	if value == "true" || value == "false" {
		return value[:1]
	}
	if dot := strings.LastIndexByte(value, '.'); dot >= 0 && dot < len(value)-1 && strings.Trim(value[dot+1:], "0123456789") == "" {
		return strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
	}
	return value
}

// referee holds the first answer to each question, and checks later answers against it.
type referee struct {
	first    map[string]result
	source   map[string]system
	failures error
}

func newReferee() *referee {
	return &referee{first: map[string]result{}, source: map[string]system{}}
}

// accept reports whether a system answered without error and as the systems before it did, and notes it if not.
func (r *referee) accept(question string, s system, answer result, err error) bool {
	if want, asked := r.first[question]; err == nil && !asked {
		r.first[question], r.source[question] = answer, s
	} else if err == nil {
		if err = answer.compare(want); err != nil {
			err = fmt.Errorf("differs from %s: %w", r.source[question], err)
		}
	}
	if err != nil {
		r.failures = errors.Join(r.failures, fmt.Errorf("%s on %s: %w", question, s, err))
	}
	return err == nil
}
