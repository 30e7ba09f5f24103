// Package fault keeps one goroutine's failure from ending the process.
//
// Segments are mapped, so a file that the disk cannot give, or that has been cut short, shows as a memory fault
// in whichever goroutine reads it. Go ends the process for that unless the goroutine has asked for a panic.
package fault

import (
	"runtime/debug"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Catch calls f, and turns a panic in it, or a fault in a mapped file, into an error.
func Catch(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = Error(cause)
		}
	}()
	return f()
}

// Error describes what recover returned. An unforeseen panic has the stack as its detail.
func Error(cause any) *sqlerr.Error {
	switch cause := cause.(type) {
	case *sqlerr.Error:
		return cause
	case interface{ Addr() uintptr }:
		return sqlerr.New(sqlerr.IOError, "could not read a data file: %v", cause)
	}
	return sqlerr.New(sqlerr.InternalError, "internal error: %v", cause).WithDetail("%s", debug.Stack())
}
