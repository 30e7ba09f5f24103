package mirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/mirror/commitlog"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/mirror/segment"
)

// Export passes to add the files of a store whose log is a checkpoint of the latest version, by their paths in its
// directory. Commits and merges go on meanwhile. It fails on a damaged segment, and leaves out what is damaged of an index.
// The indexes in Badger are left to be rebuilt. Cold segments become files of the directory, so the copy shares nothing.
func (s *Store) Export(ctx context.Context, add func(name string, content io.Reader) error) error {
	v := s.Pin()
	defer v.Release()
	if !v.committed {
		return errClosed
	}
	// Vector indexes come first, since a later save may forget this version's segments.
	segments := func(v *Version, add func(string, io.Reader) error) error { return s.exportSegments(ctx, v, add) }
	err := fault.Catch(func() error {
		for _, export := range []func(*Version, func(string, io.Reader) error) error{s.exportVectors, s.exportLog, segments, s.exportSidecars} {
			if err := export(v, add); err != nil {
				return err
			}
		}
		return nil
	})
	return ioError(err, "copy the store")
}

func (s *Store) exportLog(v *Version, add func(string, io.Reader) error) error {
	v = v.clone()
	v.exported = true
	record, err := s.encode(nil, v, s.counters.marks())
	if err != nil {
		return err
	}
	return add(commitlog.FileName, bytes.NewReader(commitlog.Of(record)))
}

// files returns the segments that have files, in order of serial.
func (v *Version) files() []*storedSegment {
	found := map[*storedSegment]bool{}
	for _, t := range v.tables {
		t.eachPart(func(p part) {
			if !p.segment.inMemory() {
				found[p.segment] = true
			}
		})
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b *storedSegment) int { return cmp.Compare(a.serial, b.serial) })
}

func (s *Store) exportSegments(ctx context.Context, v *Version, add func(string, io.Reader) error) error {
	for _, g := range v.files() {
		if g.cold != nil {
			if err := g.exportCold(ctx, add); err != nil {
				return err
			}
			continue
		}
		if err := segment.Verify(s.fs, g.Path(), g.Form(), g.Rows()); err != nil {
			return err
		}
		file, err := s.fs.Open(g.Path())
		if err != nil {
			return err
		}
		if err := errors.Join(add(path.Join(segmentsName, s.fs.PathBase(g.Path())), file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (g *storedSegment) exportCold(ctx context.Context, add func(string, io.Reader) error) error {
	if g.cold.sums == nil { // with nothing to verify the object by
		if err := g.Verify(ctx); err != nil {
			return err
		}
	}
	s := g.store
	return add(path.Join(segmentsName, s.fs.PathBase(s.segmentPath(g.serial, g.Form()))), g.cold.file.Stream(ctx))
}

// eachSidecar visits the files that the version's attached indexes have, each with its bytes or why they cannot be read.
func (s *Store) eachSidecar(v *Version, visit func(name string, content []byte, damage error) error) error {
	for name := range v.attachedNames() {
		sidecar := segment.NewSidecar(s.fs, s.fs.PathJoin(s.segmentDir(), name.file()))
		content, damage := sidecar.LoadSealed()
		if errors.Is(damage, os.ErrNotExist) {
			continue
		}
		if err := errors.Join(visit(path.Join(segmentsName, name.file()), content, damage), sidecar.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) exportSidecars(v *Version, add func(string, io.Reader) error) error {
	return s.eachSidecar(v, func(name string, content []byte, damage error) error {
		if damage != nil { // It may just be being written.
			return nil
		}
		return add(name, bytes.NewReader(content))
	})
}

// eachVectorFile visits the files that the version's vector indexes have, each with how much of it is sound.
func (s *Store) eachVectorFile(v *Version, visit func(name string, file vfs.File, sound, size int64) error) error {
	for _, b := range s.builders {
		x, isVector := b.indexer.(*vectorIndexer)
		if !isVector {
			continue
		}
		for _, name := range x.wanted(v) {
			file, err := s.fs.Open(s.fs.PathJoin(x.dir(), x.file(name)))
			if errors.Is(err, os.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			sound, size, err := vector.Measure(file)
			if err == nil {
				err = visit(path.Join(s.fs.PathBase(x.dir()), x.file(name)), file, sound, size)
			}
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) exportVectors(v *Version, add func(string, io.Reader) error) error {
	added := map[string]bool{} // Two indexes with one definition share a file.
	return s.eachVectorFile(v, func(name string, file vfs.File, sound, _ int64) error {
		if sound == 0 || added[name] {
			return nil
		}
		added[name] = true
		return add(name, io.NewSectionReader(file, 0, sound))
	})
}
