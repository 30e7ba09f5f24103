package mirror

// A shipment takes records to another store. The files that they name go through a depot, each once, under its nonce.
// Segments in memory ride in the records.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/commitlog"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/segment"
)

// Depot keeps segment files where other stores can get them. It is safe for concurrent use.
type Depot interface {
	// Put durably stores a file, unless the depot has it.
	Put(ctx context.Context, name string, content io.ReaderAt, size int64) error
	Get(ctx context.Context, name string, content io.Writer) error
}

// File is a segment's file in a depot.
type File struct {
	Serial, Nonce uint64
	// Suffix ends the file's name, wherever it is.
	Suffix string
}

// Name returns the file's name in a depot.
func (f File) Name() string { return fmt.Sprintf("%016x%s", f.Nonce, f.Suffix) }

// Shipment is some consecutive records, or a checkpoint.
type Shipment struct {
	// Whole says that the one record is a checkpoint.
	Whole bool
	// Number is that of the version after the last record.
	Number  uint64
	Records [][]byte
	// Files are those that the last version has, and the one before the records had not.
	Files []File
}

// Marshal returns the shipment's bytes. They have no checksum: whoever stores or sends them adds one.
func (p *Shipment) Marshal() []byte {
	size := 64 + 32*len(p.Files)
	for _, record := range p.Records {
		size += 10 + len(record)
	}
	w := field.Writer{Data: make([]byte, 0, size)}
	w.Int(commitlog.Format)
	w.Flag(p.Whole)
	w.Uint(p.Number)
	w.Int(len(p.Files))
	for _, f := range p.Files {
		w.Uint(f.Serial)
		w.Uint(f.Nonce)
		w.Bytes([]byte(f.Suffix))
	}
	for _, record := range p.Records {
		w.Bytes(record)
	}
	return w.Data
}

// ParseShipment undoes Marshal. The shipment shares the bytes.
func ParseShipment(data []byte) (*Shipment, error) {
	r := field.NewReader(data)
	if format := r.Uint(); format > commitlog.Format {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a shipment has format %d, and this tarn reads up to format %d", format, commitlog.Format)
	}
	p := &Shipment{Whole: r.Flag(), Number: r.Uint()}
	for range r.Count() {
		f := File{Serial: r.Uint(), Nonce: r.Uint(), Suffix: string(r.Bytes())}
		if r.Check(strings.HasPrefix(f.Suffix, ".") && !strings.ContainsAny(f.Suffix, `/\`)) {
			p.Files = append(p.Files, f)
		}
	}
	for r.More() {
		p.Records = append(p.Records, r.Bytes())
	}
	if !r.Check(len(p.Records) == 1 || len(p.Records) > 1 && !p.Whole) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "a shipment is malformed")
	}
	return p, nil
}

// Ship puts the files of some tables in a depot, and returns a checkpoint in which every other table is empty. With no
// tables, it ships them all. The version may be a transaction's view. Held lists its files for as long as it lasts.
func (v *Version) Ship(ctx context.Context, depot Depot, tables ...catalog.ID) (*Shipment, error) {
	s, chosen := v.store, v
	if len(tables) > 0 {
		chosen = v.clone()
		chosen.tables = slices.DeleteFunc(chosen.tables, func(t *table) bool { return !slices.Contains(tables, t.id()) })
	}
	record, err := s.encode(nil, chosen, s.counters.marks())
	if err != nil {
		return nil, err
	}
	files, err := s.deposit(ctx, depot, chosen.filesSince(s.emptyVersion()))
	return &Shipment{Whole: true, Number: v.number, Records: [][]byte{record}, Files: files}, err
}

// filesSince returns the segments with files here that the version's tables have, and had not in another.
func (v *Version) filesSince(earlier *Version) (added []*storedSegment) {
	for i, t := range v.tables {
		if earlier.shares(i, t) {
			continue
		}
		seen := map[*storedSegment]bool{}
		if old := earlier.table(t.id()); old != nil {
			old.eachPart(func(p part) { seen[p.segment] = true })
		}
		t.eachPart(func(p part) {
			if g := p.segment; !seen[g] && g.shippable() {
				seen[g], added = true, append(added, g)
			}
		})
	}
	return added
}

// shippable reports whether the segment is a file that only a depot can take to another store.
func (g *storedSegment) shippable() bool { return !g.inMemory() && g.cold == nil }

func (g *storedSegment) shippedFile() File { return File{g.serial, g.Nonce(), path.Ext(g.Path())} }

// deposit puts the files of segments in the depot. A store only ever has one.
func (s *Store) deposit(ctx context.Context, depot Depot, segments []*storedSegment) (files []File, _ error) {
	for _, g := range segments {
		if !g.shippable() {
			continue
		}
		if !g.deposited.Load() {
			if err := s.upload(ctx, depot, g); err != nil {
				return nil, ioError(err, "ship a segment")
			}
			g.deposited.Store(true)
		}
		files = append(files, g.shippedFile())
	}
	return files, nil
}

func (s *Store) upload(ctx context.Context, depot Depot, g *storedSegment) error {
	if g.Nonce() == 0 {
		return sqlerr.New(sqlerr.DataCorrupted, "segment %s is damaged, and cannot be shipped", g.Path())
	}
	file, err := s.fs.Open(g.Path())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return depot.Put(ctx, g.shippedFile().Name(), file, info.Size())
}

// download copies a file from a depot to a path, verifies all of it, and opens it. The directory is not synced.
func (s *Store) download(ctx context.Context, depot Depot, f File, path string, form segment.Form, rows int) (*segment.Segment, error) {
	file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	if err = depot.Get(ctx, f.Name(), file); err == nil {
		err = file.Sync()
	}
	var data *segment.Segment
	if err = errors.Join(err, file.Close()); err == nil {
		data, err = segment.Open(s.fs, path, form, rows)
	}
	if err == nil {
		if err = data.VerifyPages(ctx); err == nil && data.Nonce() != f.Nonce {
			err = sqlerr.New(sqlerr.DataCorrupted, "the shipped file %s is another segment", f.Name())
		}
		if err != nil {
			err = errors.Join(err, data.Close())
		}
	}
	if err != nil {
		_ = s.fs.Remove(path) // or else at the next start
		return nil, err
	}
	return data, nil
}

// Held returns the names that a depot has, or would have, for the files of every version and transaction in use.
func (s *Store) Held() map[string]bool {
	names := map[string]bool{}
	for _, value := range s.resident.Range {
		if g := value.(*storedSegment); g.shippable() && g.refs.Load() > 0 {
			names[g.shippedFile().Name()] = true
		}
	}
	return names
}
