package mirror

// A cold segment's file is an object in a tablespace. Two files stay in the data directory, and both can be made again
// from the object:
//
//   - the stub has the object's checksums and its footer, so that starting and planning need no request;
//   - the extract has the row ids and a few columns, so that writes, look-ups, index builds and most refreshes need none.

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/remote"
	"github.com/tarndb/tarn/mirror/segment"
)

const (
	stubSuffix, extractSuffix = ".stub", ".extract"
	stubFormat                = 1
	// widestFollowed is the greatest mean size of the values of a column that is kept for the sake of refreshes.
	widestFollowed = 64
)

// coldFile says where a cold segment's file is.
type coldFile struct {
	tablespace catalog.ID
	// name is the object's, beneath the tablespace's location.
	name  string
	size  int64
	nonce uint64

	// These are set when the segment is opened. stub is nil if it is missing or damaged. sums is nil unless the
	// stub was first made from the local file.
	space     *tablespace
	file      *remote.File
	stub      *segment.Sidecar
	sums      []uint32
	extracted bool
}

func (c *coldFile) write(w *field.Writer) {
	w.Int(int(c.tablespace))
	w.Bytes([]byte(c.name))
	w.Uint(uint64(c.size))
	w.Uint(c.nonce)
}

func readColdFile(r *field.Reader) *coldFile {
	return &coldFile{tablespace: catalog.ID(r.Int(math.MaxUint32)), name: string(r.Bytes()), size: int64(r.Int(math.MaxInt)), nonce: r.Uint()}
}

func (s *Store) stubPath(serial uint64) string    { return s.coldPath(serial, stubSuffix) }
func (s *Store) extractPath(serial uint64) string { return s.coldPath(serial, extractSuffix) }

func (s *Store) coldPath(serial uint64, suffix string) string {
	return s.fs.PathJoin(s.segmentDir(), fmt.Sprintf("%010d%s", serial, suffix))
}

// localFiles returns the paths that a segment with a file has in the data directory, indexes aside.
func (g *storedSegment) localFiles() []string {
	if g.cold == nil {
		return []string{g.Path()}
	}
	return []string{g.store.stubPath(g.serial), g.store.extractPath(g.serial)}
}

// keeping says which columns the cold segments of a table keep in their extracts, besides the row id.
type keeping struct {
	def *catalog.Table
	// The indexed columns are always kept. Those that dynamic tables follow are kept if they are narrow, since a refresh
	// reads the old values of every row that is updated or deleted.
	indexed, followed []catalog.ColumnID
}

func keepingOf(cat *catalog.Catalog, def *catalog.Table) *keeping {
	k := &keeping{def: def, indexed: slices.Clone(def.Key)}
	for _, index := range def.Indexes {
		if index.Method != catalog.Fulltext { // whose searches read no text
			k.indexed = append(k.indexed, index.Columns...)
		}
	}
	for _, dependent := range cat.Dependents(def.ID) {
		if !feedsRefresh(cat, dependent) {
			continue
		}
		for _, use := range dependent.Query.Uses {
			for _, c := range use.Columns {
				if c.Read && use.Table == def.ID {
					k.followed = append(k.followed, c.ID)
				}
			}
		}
	}
	return k
}

func feedsRefresh(cat *catalog.Catalog, t *catalog.Table) bool {
	return t.Kind == catalog.Dynamic || slices.ContainsFunc(cat.Dependents(t.ID), func(d *catalog.Table) bool { return feedsRefresh(cat, d) })
}

// columns returns those that a segment is to keep.
func (k *keeping) columns(data *segment.Segment) []catalog.ColumnID {
	ids := slices.Clone(k.indexed)
	for _, id := range k.followed {
		if id != catalog.RowID && data.Stores(id) && data.ColumnBytes(id) <= widestFollowed*data.Rows() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id catalog.ColumnID) bool { return id == catalog.RowID || !data.Stores(id) })
}

// complete reports whether a cold segment has all in the data directory that it should.
func (g *storedSegment) complete(k *keeping) bool {
	lacks := func(id catalog.ColumnID) bool { return !g.Keeps(id) }
	return g.cold.stub != nil && (g.cold.extracted || g.Damaged()) && !slices.ContainsFunc(append(k.columns(g.Segment), catalog.RowID), lacks)
}

// coldSource gives a segment the bytes of its object.
type coldSource struct {
	*remote.File
	outline []segment.Range
	stub    *segment.Sidecar
}

func (c *coldSource) Bytes(ctx context.Context, offset int64, length int, scratch []byte) ([]byte, error) {
	for _, r := range c.outline {
		if at := offset - r.Offset; at >= 0 && at+int64(length) <= int64(len(r.Data)) {
			return r.Data[at:][:length:length], nil
		}
	}
	return scratch[:length], c.ReadAt(ctx, scratch[:length], offset)
}

func (c *coldSource) Close() error {
	if c.stub == nil {
		return nil
	}
	return c.stub.Close()
}

// writeLocalFiles writes and syncs a cold segment's stub and extract. The columns are read from data.
func (s *Store) writeLocalFiles(serial uint64, k *keeping, data *segment.Segment, outline []segment.Range, sums []uint32) error {
	var w field.Writer
	w.Int(stubFormat)
	w.Int(len(sums))
	for _, sum := range sums {
		w.Bytes(binary.LittleEndian.AppendUint32(nil, sum))
	}
	for _, r := range outline {
		// The bytes are to be aligned in the mapped stub as they are in the file.
		w.Uint(uint64(r.Offset))
		length := len(binary.AppendUvarint(nil, uint64(len(r.Data))))
		w.Bytes(make([]byte, (r.Offset-int64(len(w.Data)+1+length))&7))
		w.Bytes(r.Data)
	}
	if err := segment.NewSidecar(s.fs, s.stubPath(serial)).Write(w.Data); err != nil {
		return err
	}
	file, err := s.fs.OpenReadWrite(s.stubPath(serial), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return data.Extract(s.fs, s.extractPath(serial), k.def, k.columns(data))
}

// readStub gives a cold file its stub and sums, and returns its outline.
func (s *Store) readStub(serial uint64, c *coldFile) (outline []segment.Range, _ error) {
	stub := segment.NewSidecar(s.fs, s.stubPath(serial))
	data, err := stub.Load()
	if err != nil {
		return nil, err
	}
	r := field.NewReader(data)
	r.Check(r.Uint() == stubFormat)
	sums := make([]uint32, r.Count())
	for i := range sums {
		if sum := r.Bytes(); r.Check(len(sum) == 4) {
			sums[i] = binary.LittleEndian.Uint32(sum)
		}
	}
	for r.More() {
		offset, _ := int64(r.Int(int(c.size))), r.Bytes()
		outline = append(outline, segment.Range{Offset: offset, Data: r.Bytes()})
	}
	if err := r.Err(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s.stubPath(serial), err), stub.Close())
	}
	if c.stub = stub; len(sums) > 0 {
		c.sums = sums
	}
	return outline, nil
}

// openCold opens a cold segment, and holds its object. Only a replica, or a writer that may have been one, makes a request for
// that: otherwise a segment with no stub cannot be read until it has been mended. As with segment.Open, damage comes with a segment.
func (s *Store) openCold(ctx context.Context, serial uint64, c *coldFile, form segment.Form, rows int) (data *segment.Segment, err error) {
	if c.space = s.tablespaces.find(c.tablespace); c.space == nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "segment %d is in a tablespace that the catalog lacks", serial)
	}
	outline, lost := s.readStub(serial, c)
	object := remote.Object{Location: c.space.locate(c.name), Size: c.size, Sums: c.sums}
	c.file = s.coldCache.Open(c.space.origin, object)
	if lost == nil || s.follows || s.outbox != nil {
		data, err = segment.OpenSource(ctx, &coldSource{c.file, outline, c.stub}, object.Location, form, rows)
	}
	if data == nil && lost != nil && !s.follows {
		err = sqlerr.New(sqlerr.IOError, "%s cannot be read until its stub has been made again from %s: %v", object.Location, c.space.origin.Name(), lost)
		data = segment.Unreadable(object.Location, form, rows, c.nonce, err)
	} else if data == nil {
		return nil, err
	}
	if !data.Damaged() && !s.follows {
		if extract, err := segment.Open(s.fs, s.extractPath(serial), segment.Form{}, rows); err == nil {
			data.Keep(extract)
			c.extracted = true
		}
	}
	c.space.hold(c.name)
	return data, err
}

// removeFiles removes the files of a segment that nothing holds. Its object is left to the tablespace's mover.
func (s *Store) removeFiles(g *storedSegment) (err error) {
	for _, path := range g.localFiles() {
		if failure := s.fs.Remove(path); !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	if c := g.cold; c != nil && c.space.release(c.name) {
		c.file.Forget()
	}
	return err
}
