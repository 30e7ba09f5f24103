// Package durable changes files and directories so that the change outlasts a power failure.
package durable

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// SyncDir makes the entries of a directory durable.
func SyncDir(disk vfs.FS, dir string) error {
	d, err := disk.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// MakeDir makes a directory and its missing parents, each with a durable entry. It also syncs the entry of the last one
// that it finds, whose maker may have been killed before doing so.
func MakeDir(disk vfs.FS, dir string, mode fs.FileMode) error {
	dir = disk.PathJoin(dir)
	parent := disk.PathDir(dir)
	if _, err := disk.Stat(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := MakeDir(disk, parent, mode); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	if err := disk.MkdirAll(dir, mode); err != nil {
		return err
	}
	// A parent that cannot be read or written was not changed here.
	err := SyncDir(disk, parent)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// ReadFile returns the content of a file.
func ReadFile(disk vfs.FS, path string) ([]byte, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = io.Copy(content, file)
	return content.Bytes(), err
}

// WriteFile replaces a file whole or not at all. Only its owner can read the result. A path has one writer at a time.
func WriteFile(disk vfs.FS, path string, content []byte) error {
	temp := path + ".new"
	file, err := createPrivate(disk, temp)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return Publish(disk, file, err, temp, path)
}

// Publish closes a file that was created at temp, and moves it to path, in the same directory. If writing it failed, as
// the caller says in err, the file is removed instead.
func Publish(disk vfs.FS, file vfs.File, err error, temp, path string) error {
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = disk.Rename(temp, path)
	}
	if err != nil {
		_ = disk.Remove(temp) // The failure before this one is the one to report.
		return err
	}
	return SyncDir(disk, disk.PathDir(path))
}

func createPrivate(disk vfs.FS, path string) (vfs.File, error) {
	if disk != vfs.Default {
		return disk.Create(path, vfs.WriteCategoryUnspecified)
	}
	// Create takes no mode.
	if err := errors.Join(os.RemoveAll(path), os.WriteFile(path, nil, 0o600)); err != nil {
		return nil, err
	}
	return disk.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
}

// seal is the last line of a sealed file.
func seal(content []byte) string {
	return fmt.Sprintf("\nformat 1 checksum %08x\n", crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)))
}

// WriteSealed is WriteFile with a last line that has a format and a checksum.
func WriteSealed(disk vfs.FS, path string, content []byte) error {
	return WriteFile(disk, path, append(bytes.Clone(content), seal(content)...))
}

// ReadSealed returns what WriteSealed was given.
func ReadSealed(disk vfs.FS, path string) ([]byte, error) {
	data, err := ReadFile(disk, path)
	if err != nil {
		return nil, err
	}
	content := data[:max(len(data)-len(seal(nil)), 0)]
	if string(data[len(content):]) != seal(content) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "%s fails its checksum", path)
	}
	return content, nil
}
