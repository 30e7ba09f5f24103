package objstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// maxOpenFiles bounds the descriptors of a local store. A file is open for one call only, so a file that has been
// removed or replaced is noticed at the next.
const maxOpenFiles = 64

type local struct {
	disk  vfs.FS
	slots chan struct{}
}

func newLocal(disk vfs.FS) *local {
	return &local{disk: disk, slots: make(chan struct{}, maxOpenFiles)}
}

// LocalPath returns the path of a location that is on a disk. It takes a file: URL as Hadoop and Iceberg write it, with nothing escaped.
func LocalPath(location string) (string, bool) {
	path, ok := strings.CutPrefix(location, "file://")
	if !ok {
		path = strings.TrimPrefix(location, "file:")
	}
	return path, filepath.IsAbs(path)
}

// with runs one request.
func (l *local) with(ctx context.Context, location string, do func(path string) error) error {
	path, ok := LocalPath(location)
	if !ok {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s is not a local file, as the rest of its table is", location)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	count(ctx, 1, 0)
	var known *sqlerr.Error
	switch err := do(path); {
	case err == nil || ctx.Err() != nil || errors.As(err, &known):
		return err
	case isMissing(err):
		return errMissing(location)
	case errors.Is(err, fs.ErrPermission):
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%w", err)
	case durable.IsFull(err):
		return sqlerr.New(sqlerr.DiskFull, "%w", err)
	default:
		return sqlerr.New(sqlerr.IOError, "%w", err)
	}
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func describe(location string, info fs.FileInfo) Object {
	if info.IsDir() {
		return Object{Location: location, Modified: info.ModTime(), IsFolder: true}
	}
	version := fmt.Sprintf("%x-%x-%x", info.Size(), info.ModTime().UnixNano(), Inode(info))
	return Object{Location: location, Size: info.Size(), Version: version, Modified: info.ModTime()}
}

func (*local) Remote() bool { return false }

func (l *local) Get(ctx context.Context, location string) (data []byte, err error) {
	err = l.with(ctx, location, func(path string) error {
		data, err = durable.ReadFile(l.disk, path)
		return err
	})
	count(ctx, 0, len(data))
	return data, err
}

func (l *local) ReadAt(ctx context.Context, object Object, p []byte, offset int64) error {
	return l.with(ctx, object.Location, func(path string) error {
		file, err := l.disk.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		n, err := file.ReadAt(p, offset)
		count(ctx, 0, n)
		if object.Version != "" {
			// Checking after the read also catches a writer that began during it.
			info, err := file.Stat()
			if err != nil {
				return err
			}
			if describe("", info).Version != object.Version {
				return errReplaced(object.Location)
			}
		}
		if errors.Is(err, io.EOF) {
			return errShort(object.Location, offset+int64(len(p)))
		}
		return err
	})
}

func (l *local) Stat(ctx context.Context, location string) (object Object, err error) {
	err = l.with(ctx, location, func(path string) error {
		info, err := l.disk.Stat(path)
		if err == nil {
			object = describe(location, info)
		}
		return err
	})
	return object, err
}

func (l *local) List(ctx context.Context, folder string, recursive bool) (objects []Object, err error) {
	err = l.with(ctx, folder, func(path string) error {
		objects, err = l.listFolder(ctx, nil, folder, path, recursive, nil)
		return err
	})
	slices.SortFunc(objects, byLocation)
	return objects, err
}

func byLocation(a, b Object) int { return strings.Compare(a.Location, b.Location) }

// listFolder follows links, except to one of the parents, and passes over what vanishes meanwhile.
func (l *local) listFolder(ctx context.Context, objects []Object, folder, path string, recursive bool, parents []vfs.FileInfo) ([]Object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	self, err := l.disk.Stat(path)
	if err != nil && !isMissing(err) {
		return nil, err
	}
	isSelf := func(parent vfs.FileInfo) bool {
		return Inode(self) != 0 && Inode(parent) == Inode(self) && parent.DeviceID() == self.DeviceID()
	}
	if err != nil || slices.ContainsFunc(parents, isSelf) {
		return objects, nil
	}
	names, err := l.disk.List(path)
	if err != nil && !isMissing(err) {
		return nil, err
	}
	for _, name := range names {
		location, child := Join(folder, name), filepath.Join(path, name)
		info, err := l.disk.Stat(child)
		switch {
		case isMissing(err):
		case err != nil:
			return nil, err
		case info.IsDir() && recursive:
			if objects, err = l.listFolder(ctx, objects, location, child, true, append(parents, self)); err != nil {
				return nil, err
			}
		case info.IsDir() || info.Mode().IsRegular():
			objects = append(objects, describe(location, info))
		}
	}
	return objects, nil
}

func (l *local) Put(ctx context.Context, location string, data []byte) error {
	return l.Upload(ctx, location, bytes.NewReader(data), int64(len(data)))
}

func (l *local) Upload(ctx context.Context, location string, content io.ReaderAt, size int64) error {
	return l.with(ctx, location, func(path string) error {
		if err := durable.MakeDir(l.disk, filepath.Dir(path), 0o777); err != nil {
			return err
		}
		hidden := filepath.Join(filepath.Dir(path), fmt.Sprintf(".%016x.tmp", rand.Uint64()))
		file, err := l.disk.Create(hidden, vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, io.NewSectionReader(content, 0, size), size)
		return durable.Publish(l.disk, file, err, hidden, path)
	})
}

func (l *local) Delete(ctx context.Context, location string) error {
	return l.with(ctx, location, func(path string) error {
		if err := l.disk.Remove(path); !isMissing(err) {
			return err
		}
		return nil
	})
}
