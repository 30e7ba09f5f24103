package durable

import (
	"context"
	"errors"
	"syscall"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Failure gives an error of the file system its SQLSTATE, and says that it could not do the action. It leaves alone nil, a
// cancellation, and an error that has a SQLSTATE.
func Failure(err error, action string) error {
	if _, ok := errors.AsType[*sqlerr.Error](err); ok || err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if IsFull(err) {
		return sqlerr.New(sqlerr.DiskFull, "could not %s: %w", action, err).WithHint("Free some space on the disk.")
	}
	return sqlerr.New(sqlerr.IOError, "could not %s: %w", action, err)
}

// IsFull reports whether an error is for want of space on a disk, or in a quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
