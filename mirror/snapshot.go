package mirror

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// Snapshot is the rows of one table in one version. It implements scan.Table.
type Snapshot struct {
	def *catalog.Table
	// parts are oldest first, and each has some live rows.
	parts []part
	// stamp changes when the rows do, which compaction does not count as.
	stamp uint64
	stats sync.Map // catalog.ColumnID to scan.Stats

	divide  sync.Once
	scanned []scan.Part
	// latest is the difference that was last asked for, which other dependents are likely to want too.
	latest atomic.Pointer[difference]
}

// part is the rows that a snapshot has in one segment.
type part struct {
	segment *storedSegment
	live    rowset.Set
}

// A position is the serial of a segment above the number of a row in it.
func positionOf(serial uint64, row uint32) int64 { return int64(serial<<segment.RowBits) | int64(row) }

func splitPosition(position int64) (serial uint64, row uint32) {
	return uint64(position) >> segment.RowBits, uint32(position) & (segment.MaxRows - 1)
}

// findPart returns the place in parts of a segment, or -1. It looks from hint onwards first.
func findPart(parts []part, serial uint64, hint int) int {
	hint = min(max(hint, 0), len(parts))
	for i := hint; i < len(parts); i++ {
		if parts[i].segment.serial == serial {
			return i
		}
	}
	for i := hint - 1; i >= 0; i-- {
		if parts[i].segment.serial == serial {
			return i
		}
	}
	return -1
}

// appendPart appends p unless it is empty.
func appendPart(parts []part, p part) []part {
	if p.live.Len() == 0 {
		return parts
	}
	return append(parts, p)
}

// under returns the same rows as a table with another definition has them.
func (s *Snapshot) under(def *catalog.Table) *Snapshot {
	if s.def == def {
		return s
	}
	return &Snapshot{def: def, parts: s.parts, stamp: s.stamp}
}

// Rows returns the number of rows.
func (s *Snapshot) Rows() int64 {
	var rows int64
	for _, p := range s.parts {
		rows += int64(p.live.Len())
	}
	return rows
}

// StoredBytes returns the size of the segments that hold the rows, in their files or in memory, with any deleted rows.
func (s *Snapshot) StoredBytes() (bytes int64) {
	for _, p := range s.parts {
		inMemory, _ := p.segment.Size()
		bytes += cmp.Or(p.segment.FileBytes(), int64(inMemory))
	}
	return bytes
}

// Parts returns a part for each segment, or for each run of segments that have few rows here.
func (s *Snapshot) Parts(ctx context.Context) ([]scan.Part, error) {
	s.divide.Do(func() {
		scanners := make([]scanner, len(s.parts))
		for i, p := range s.parts {
			scanners[i] = scanner{part: p, def: s.def, granules: occupiedGranules(p)}
		}
		for len(scanners) > 0 {
			n, granules := 0, 0
			for ; n < len(scanners) && scanners[n].sparse(); n++ {
				granules += scanners[n].Granules()
			}
			var next scan.Part = &scanners[0]
			if granules > 1 {
				next = newSparseScanner(scanners[:n])
			}
			s.scanned, scanners = append(s.scanned, next), scanners[max(n, 1):]
		}
	})
	return s.within(ctx, slices.Clone(s.scanned)), nil
}

// occupiedGranules lists the granules that have live rows, or returns nil if they all do.
func occupiedGranules(p part) []uint32 {
	all, occupied := p.segment.Granules(), 0
	for g := range all {
		occupied += min(p.live.LenIn(g), 1)
	}
	if occupied == all {
		return nil
	}
	granules := make([]uint32, 0, occupied)
	for g := range all {
		if p.live.LenIn(g) > 0 {
			granules = append(granules, uint32(g))
		}
	}
	return granules
}

// scanner is a part as the executor reads it. It hides granules with no live rows, so that scanning a small
// change to a large segment costs little.
type scanner struct {
	part
	def      *catalog.Table
	granules []uint32        // nil for all
	ctx      context.Context // nil unless the snapshot has a cold segment
}

func (s *scanner) Granules() int {
	if s.granules != nil {
		return len(s.granules)
	}
	return s.segment.Granules()
}

func (s *scanner) stored(granule int) int {
	if s.granules != nil {
		return int(s.granules[granule])
	}
	return granule
}

func (s *scanner) Live(granule int, buffer []uint32) (rows int, live []uint32) {
	granule = s.stored(granule)
	lo, hi := s.segment.Span(granule)
	if s.live.LenIn(granule) == hi-lo {
		return hi - lo, nil
	}
	return hi - lo, s.live.AppendIn(buffer[:0], granule, 0)
}

func (s *scanner) Bounds(id catalog.ColumnID) *scan.Bounds {
	summary := s.segment.Summary(s.def, id)
	switch {
	case summary == nil:
		return nil
	case s.granules == nil:
		return &summary.Bounds
	}
	bounds := &scan.Bounds{Min: column.New(summary.Min.Type), Max: column.New(summary.Max.Type)}
	bounds.Min.AppendRows(summary.Min, s.granules)
	bounds.Max.AppendRows(summary.Max, s.granules)
	for _, g := range s.granules {
		bounds.HasNulls = append(bounds.HasNulls, summary.HasNulls[g])
	}
	return bounds
}

func (s *scanner) Read(granule int, id catalog.ColumnID, scratch *column.Vector) (*column.Vector, error) {
	granule = s.stored(granule)
	if id != catalog.Position {
		return s.segment.Within(s.ctx).Read(s.def, id, granule, scratch)
	}
	lo, hi := s.segment.Span(granule)
	scratch.Reset()
	positions, first := column.Extend[int64](scratch, hi-lo), positionOf(s.segment.serial, uint32(lo))
	for i := range positions {
		positions[i] = first + int64(i)
	}
	return scratch, nil
}

// Pick reads only some rows of a granule, where that is quicker than Read.
func (s *scanner) Pick(granule int, id catalog.ColumnID, rows []uint32, dst *column.Vector) (bool, error) {
	return s.segment.Pick(s.def, id, s.stored(granule), rows, dst)
}

// eachBatch passes some columns of the live rows to visit, a granule at a time.
func (s *Snapshot) eachBatch(columns []catalog.ColumnID, visit func(*column.Batch) error) error {
	batch := &column.Batch{}
	for _, id := range columns {
		batch.Columns = append(batch.Columns, column.New(s.def.Column(id).Type))
	}
	var rows []uint32
	for _, p := range s.parts {
		for g := range p.segment.Granules() {
			if rows = p.live.AppendIn(rows[:0], g, uint32(g*column.BatchRows)); len(rows) == 0 {
				continue
			}
			batch.Reset()
			batch.Rows = len(rows)
			for i, id := range columns {
				if id == catalog.Position {
					for _, row := range rows {
						column.Append(batch.Columns[i], positionOf(p.segment.serial, row))
					}
				} else if err := p.segment.Gather(batch.Columns[i], s.def, id, rows); err != nil {
					return err
				}
			}
			if err := visit(batch); err != nil {
				return err
			}
		}
	}
	return nil
}
