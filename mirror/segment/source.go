package segment

import (
	"context"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Source gives the bytes of a file by range. It is safe for concurrent use.
type Source interface {
	Size() int64
	// Bytes returns a range that lies within the file. It may put it at the start of scratch, which is long enough.
	// An error says nothing about the file unless it has the code DataCorrupted, and the read may be tried again.
	Bytes(ctx context.Context, offset int64, length int, scratch []byte) ([]byte, error)
	Close() error
}

// mapping is the content of a local file: mapped, or a copy where the file system has no descriptors.
type mapping struct {
	data   []byte
	mapped bool
}

func (m mapping) Size() int64 { return int64(len(m.data)) }

func (m mapping) Bytes(_ context.Context, offset int64, length int, _ []byte) ([]byte, error) {
	return m.data[offset:][:length:length], nil
}

func (m mapping) Close() error {
	if m.mapped {
		return unmapFile(m.data)
	}
	return nil
}

func load(fs vfs.FS, path string) (mapping, error) {
	file, err := fs.Open(path)
	if err != nil {
		return mapping{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return mapping{}, err
	}
	if file.Fd() != vfs.InvalidFd {
		if data, err := mapFile(file.Fd(), int(info.Size())); !errors.Is(err, errors.ErrUnsupported) {
			return mapping{data: data, mapped: err == nil}, err
		}
	}
	data := alignedBytes(int(info.Size()))
	_, err = io.ReadFull(file, data)
	return mapping{data: data}, err
}

// alignedBytes returns memory that can be viewed as words.
func alignedBytes(n int) []byte { return cast[byte](make([]uint64, n/8+1))[:n] }
