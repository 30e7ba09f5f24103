package segment

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/mirror/field"
)

// Sidecar is a file of bytes that are derived from a segment, followed by their checksum. It is safe for concurrent use.
type Sidecar struct {
	fs   vfs.FS
	path string

	mu     sync.Mutex
	loaded []mapping
}

// NewSidecar returns the sidecar at a path, and touches nothing.
func NewSidecar(fs vfs.FS, path string) *Sidecar { return &Sidecar{fs: fs, path: path} }

// Write replaces the file by the pieces, one after another. It does not sync: Load finds what a crash tore.
func (s *Sidecar) Write(pieces ...[]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Remove(); err != nil { // truncating would break a mapping that is still in use
		return err
	}
	file, err := s.fs.Create(s.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	sum := s.seed()
	for i := 0; i < len(pieces) && err == nil; i++ {
		sum = field.Checksum(sum, pieces[i])
		_, err = file.Write(pieces[i])
	}
	if err == nil {
		_, err = file.Write(binary.LittleEndian.AppendUint32(nil, sum))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, s.Remove())
	}
	return nil
}

// Load maps the file and verifies it. The bytes are read-only, begin at a multiple of 8, and stay valid until Close.
// The error is os.ErrNotExist if there is no file.
func (s *Sidecar) Load() ([]byte, error) {
	data, err := s.LoadSealed()
	end := max(len(data)-4, 0)
	return data[:end:end], err
}

// LoadSealed is Load, but leaves the checksum on the end.
func (s *Sidecar) LoadSealed() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, err := load(s.fs, s.path)
	if err != nil {
		return nil, err
	}
	end := len(file.data) - 4
	if end < 0 || field.Checksum(s.seed(), file.data[:end]) != binary.LittleEndian.Uint32(file.data[end:]) {
		return nil, errors.Join(fmt.Errorf("%s fails its checksum", s.path), file.Close())
	}
	s.loaded = append(s.loaded, file)
	return file.data, nil
}

func (s *Sidecar) seed() uint32 { return field.Checksum(0, []byte(s.fs.PathBase(s.path))) }

// Remove deletes the file, if there is one. What was loaded stays valid.
func (s *Sidecar) Remove() error {
	if err := s.fs.Remove(s.path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Close unmaps all that was loaded.
func (s *Sidecar) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.loaded {
		err = errors.Join(err, file.Close())
	}
	s.loaded = nil
	return err
}
