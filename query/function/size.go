package function

import (
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// A kernel's caller sees to it that there is memory for a few times the size of the arguments. A function that can
// build more than that calls CheckSize before it does, or keeps a Growth while it does.

const (
	// MaxValueBytes is the most that a string, or the elements of an array, may take.
	MaxValueBytes = 256 << 20
	// WideBytes is the size past which the values of several rows are computed in smaller batches.
	WideBytes = 32 << 20
)

// ErrWide is what a kernel returns to be called again with fewer rows.
var ErrWide = sqlerr.New(sqlerr.ProgramLimitExceeded, "a function's results for one batch of rows exceed %d MiB", WideBytes>>20)

var errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large").
	WithDetail("A value may take at most %d MiB.", MaxValueBytes>>20)

// CheckSize refuses a value that is about to be built, if it is too large or there is no memory for it.
func CheckSize(bytes int) error {
	if bytes > MaxValueBytes {
		return errTooLarge
	}
	return memory.Admit(bytes, "a value")
}

// CheckLimit refuses a value of more than MaxValueBytes, whose memory is already accounted for.
func CheckLimit(bytes int) error {
	if bytes > MaxValueBytes {
		return errTooLarge
	}
	return nil
}

// Growth is CheckSize for a value that is built a piece at a time.
type Growth struct{ gauge memory.Gauge }

// Check is told the size so far.
func (g *Growth) Check(bytes int) error {
	if bytes > MaxValueBytes {
		return errTooLarge
	}
	return g.gauge.Reach(bytes, "a value")
}

// CheckBatch is CheckSize for the values of some rows together.
func CheckBatch(bytes, rows int) error {
	if bytes > WideBytes && rows > 1 {
		return ErrWide
	}
	return memory.Admit(bytes, "a batch of values")
}

// checkResults applies the limits to a kernel's results for n rows, which the last row took from one size to another.
func (g *Growth) checkResults(before, after, n int) error {
	switch {
	case after < memory.Large:
		return nil
	case n == 1 || after-before > MaxValueBytes:
		return CheckLimit(after - before)
	case after > WideBytes:
		return ErrWide
	}
	return g.Check(after)
}
