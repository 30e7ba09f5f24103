package paimon

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
)

// sourceRows is how many keys a source holds at a time.
const sourceRows = 1024

// sortedFile is a file of a bucket. A key is encoded so that its bytes order as it does, and is its row's locator.
type sortedFile struct {
	*file
	first, last []byte
}

func (f *file) sorted() (sortedFile, error) {
	first, hasFirst := decodeRow(f.MinKey, f.view.schema.key)
	last, hasLast := decodeRow(f.MaxKey, f.view.schema.key)
	if !hasFirst || !hasLast {
		return sortedFile{}, corrupt("a manifest holds a malformed key for %s", f.Name)
	}
	return sortedFile{f, appendKey(nil, first, 0), appendKey(nil, last, 0)}, nil
}

// keyOrder is Paimon's. A key has NULLs only with the option primary-key.nullable.
var keyOrder = column.Order{NullsFirst: true}

func appendKey(dst []byte, columns []*column.Vector, row int) []byte {
	for _, values := range columns {
		dst = values.AppendKey(dst, row, keyOrder)
	}
	return dst
}

// source walks forward through the keys of a file, and reads other columns for the rows that it is told to take.
type source struct {
	sortedFile
	ctx     context.Context
	deleted *lake.Positions
	// key is that of the row at position, or nil at the end.
	key      []byte
	position int64

	cursors []datafile.Cursor
	// chunk has the key columns of the rows from chunkFirst up to chunkEnd.
	chunk                []*column.Vector
	chunkFirst, chunkEnd int64
	// zones has those of each key column, if they are of use. wanted says which of them a filter leaves.
	zones  []*datafile.Zones
	wanted [][]uint32
	need   scan.Need
	// streams says that the rest of the file is to be read in order.
	streams bool

	// taken has the positions of the file's versions in the window, and base the number of the first.
	taken   []int64
	base    int32
	columns map[*field]datafile.Cursor
}

func openSource(ctx context.Context, f sortedFile, need scan.Need) (s *source, err error) {
	s = &source{sortedFile: f, ctx: ctx, need: need, columns: map[*field]datafile.Cursor{}}
	if s.deleted, err = f.deleted(ctx); err != nil {
		return nil, err
	}
	for _, part := range f.view.schema.key {
		cursor, err := f.column(ctx, part)
		if err != nil {
			s.close()
			return nil, err
		}
		s.cursors, s.chunk = append(s.cursors, cursor), append(s.chunk, column.New(part.Type.sql()))
	}
	return s, nil
}

// stream lets the file's cursors read ahead.
func (s *source) stream() {
	s.streams = true
	for _, cursor := range s.cursors {
		datafile.Prefetch(cursor, s.chunkEnd, s.Rows)
	}
}

func (s *source) close() {
	for _, cursor := range s.cursors {
		cursor.Close()
	}
	for _, cursor := range s.columns {
		cursor.Close()
	}
}

func (s *source) loadZones() error {
	for _, part := range s.view.schema.key[len(s.zones):] {
		zones, err := s.file.zones(s.ctx, part, true)
		if zones == nil && err == nil {
			zones, err = s.file.zones(s.ctx, part, false)
		}
		if err != nil {
			return err
		}
		var wanted []uint32
		if zones != nil && s.need.Prune != nil {
			wanted = s.need.Prune(len(zones.Starts), func(id catalog.ColumnID) *scan.Bounds {
				if id != part.column() {
					return nil
				}
				return &zones.Bounds
			})
		}
		s.zones, s.wanted = append(s.zones, zones), append(s.wanted, wanted)
	}
	return nil
}

// zoneAt describes the rows from a position up to end: no key is less than least or greater than greatest.
func (s *source) zoneAt(position int64) (end int64, least, greatest []byte, wanted bool) {
	end, wanted = s.Rows, true
	bounded := true
	for i, zones := range s.zones {
		if zones == nil || len(zones.Starts) == 0 {
			bounded = false
			continue
		}
		next, _ := slices.BinarySearch(zones.Starts, position+1)
		if next < len(zones.Starts) {
			end = min(end, zones.Starts[next])
		}
		zone, b := max(next-1, 0), zones.Bounds
		if _, ok := slices.BinarySearch(s.wanted[i], uint32(zone)); !ok && s.need.Prune != nil {
			wanted = false
		}
		if bounded = bounded && !b.Min.IsNull(zone) && !b.Max.IsNull(zone); !bounded {
			continue
		}
		if greatest = b.Max.AppendKey(greatest, zone, keyOrder); b.HasNulls[zone] && !s.view.schema.key[i].Type.notNull {
			least = column.Null(b.Min.Type).AppendKey(least, 0, keyOrder)
		} else {
			least = b.Min.AppendKey(least, zone, keyOrder)
		}
	}
	return end, least, append(greatest, 0xff), wanted
}

// load reads the next chunk that may hold a wanted key of at least target. With exact, it reads nothing and returns
// false if the file's zones show that it lacks the target itself.
func (s *source) load(target []byte, exact bool) (bool, error) {
	if target != nil && s.Rows > sourceRows || s.need.Prune != nil {
		if err := s.loadZones(); err != nil {
			return false, err
		}
	}
	for s.position < s.Rows {
		end, least, greatest, wanted := s.zoneAt(s.position)
		if !wanted || bytes.Compare(greatest, target) < 0 {
			s.position = end
			continue
		}
		if exact && bytes.Compare(target, least) < 0 {
			break
		}
		s.chunkFirst, s.chunkEnd = s.position, min(end, s.position+sourceRows)
		for i, cursor := range s.cursors {
			s.chunk[i].Reset()
			if err := cursor.Read(s.chunk[i], s.chunkFirst, int(s.chunkEnd-s.chunkFirst)); err != nil {
				return false, err
			}
		}
		return true, nil
	}
	return false, nil
}

func (s *source) keyAt(position int64) []byte {
	s.key = appendKey(s.key[:0], s.chunk, int(position-s.chunkFirst))
	return s.key
}

// seek moves to the first row, at or after the present one, that is not deleted and whose key is at least target.
// Where there is none, or with exact where the target is seen to be absent, it leaves key nil.
func (s *source) seek(target []byte, exact bool) error {
	for {
		if s.position >= s.chunkEnd {
			if ok, err := s.load(target, exact); !ok {
				s.key = nil
				return err
			}
		}
		switch {
		case bytes.Compare(s.keyAt(s.position), target) >= 0:
			if s.deleted == nil || !s.deleted.Contains(uint64(s.position)) {
				return nil
			}
			s.position++
		case bytes.Compare(s.keyAt(s.chunkEnd-1), target) < 0:
			s.position = s.chunkEnd
		default:
			s.position += int64(sort.Search(int(s.chunkEnd-s.position), func(i int) bool {
				return bytes.Compare(s.keyAt(s.position+int64(i)), target) >= 0
			}))
		}
	}
}

// read appends a column of the rows taken.
func (s *source) read(dst *column.Vector, f *field) (err error) {
	cursor := s.columns[f]
	if cursor == nil {
		if cursor, err = s.column(s.ctx, f); err != nil {
			return err
		}
		if s.columns[f] = cursor; s.streams {
			datafile.Prefetch(cursor, s.taken[0], s.Rows)
		}
	}
	if n := len(s.taken); s.taken[n-1]-s.taken[0] == int64(n-1) {
		return cursor.Read(dst, s.taken[0], n)
	}
	return cursor.Gather(dst, s.taken)
}
