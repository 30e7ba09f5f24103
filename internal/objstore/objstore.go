// Package objstore reads and writes whole objects and ranges of them, in a folder or in S3.
//
// A location is an absolute path or a URL. No error or description holds a credential.
package objstore

import (
	"context"
	"errors"
	"io"
	"time"
)

// ErrGone is wrapped by the error for an object that does not exist, or no longer has the version asked for.
var ErrGone = errors.New("no such file")

// MaxUpload is the most that S3 takes in one request. An upload in parts is never used, since the parts of one that is
// cut short stay, and are paid for, where no listing shows them.
const MaxUpload = 5 << 30

// Store is a file system or an S3 service. It is safe for concurrent use.
type Store interface {
	// Get returns a whole object.
	Get(ctx context.Context, location string) ([]byte, error)
	// ReadAt fills p from an offset of an object, which must still have object.Version unless that is empty.
	ReadAt(ctx context.Context, object Object, p []byte, offset int64) error
	Stat(ctx context.Context, location string) (Object, error)
	// List returns the objects and folders directly in a folder, or with recursive all the objects beneath it, in
	// order of location. A folder that does not exist is empty.
	List(ctx context.Context, folder string, recursive bool) ([]Object, error)
	// Put durably writes an object, so that no reader sees a part of it.
	Put(ctx context.Context, location string, data []byte) error
	// Upload is Put for content that need not be in memory, of at most MaxUpload bytes. It may read it more than once.
	Upload(ctx context.Context, location string, content io.ReaderAt, size int64) error
	// Delete removes an object, if it is there.
	Delete(ctx context.Context, location string) error
	// Remote reports whether a request costs far more than the bytes that it brings, so that reads are worth merging.
	Remote() bool
}

// Object describes an object or a folder.
type Object struct {
	Location string
	Size     int64
	// Version differs once the object has been replaced. It is empty for a file that its format never replaces.
	Version  string
	Modified time.Time
	IsFolder bool
}
