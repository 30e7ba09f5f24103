package vector

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// Table is one snapshot of an indexed table.
type Table struct {
	Def   *catalog.Table
	Parts []Part
}

// Part is the rows that a snapshot has in one segment.
type Part struct {
	Segment *segment.Segment
	Serial  uint64
	// Live is the snapshot's rows, and Visible every row that any snapshot may have.
	Live, Visible rowset.Set
	// Holders counts the versions and transactions that hold the segment. At 0, nothing searches it again.
	Holders *atomic.Int64
}

func positionOf(serial uint64, row uint32) int64 { return int64(serial<<scan.RowBits) | int64(row) }

func splitPosition(position int64) (serial uint64, row uint32) {
	return uint64(position) >> scan.RowBits, uint32(position) & (1<<scan.RowBits - 1)
}

// rowReader reads the full vectors of rows, where the segments have them.
type rowReader struct {
	def    *catalog.Table
	config *Config
	// granule is a view of the last granule read.
	granule column.Vector
	segment *segment.Segment
	number  int
	// missing has the one value of the rows that were written before the column was added.
	missing *column.Vector
	strays  streak
}

// leastRowsOfGranule is how many rows of a granule are read one by one before all of it is, where that takes a copy.
const leastRowsOfGranule = 32

// streak counts the reads in a row that fell in one granule.
type streak struct {
	segment        *segment.Segment
	granule, reads int
}

func (s *streak) within(g *segment.Segment, granule int) int {
	if s.segment != g || s.granule != granule {
		*s = streak{segment: g, granule: granule}
	}
	s.reads++
	return s.reads
}

// read returns a row's vector, which lasts as long as its segment. It returns nil for NULL, and for an array that has
// a NULL or the wrong length.
func (r *rowReader) read(g *segment.Segment, row uint32) ([]float32, error) {
	v, i := &r.granule, int(row%column.BatchRows)
	switch number := int(row / column.BatchRows); {
	case g == r.segment && number == r.number:
	case g.Stores(r.config.Column) && !g.Direct() && r.strays.within(g, number) < leastRowsOfGranule:
		v, i = column.New(r.def.Column(r.config.Column).Type), 0
		if err := g.Gather(v, r.def, r.config.Column, []uint32{row}); err != nil {
			return nil, err
		}
	case g.Stores(r.config.Column) || g.Damaged():
		*v, r.segment = column.Vector{}, nil // vectors that were returned may lie in its memory
		if _, err := g.Read(r.def, r.config.Column, number, v); err != nil {
			return nil, err
		}
		r.segment, r.number = g, number
	default:
		if r.missing == nil {
			missing := column.New(r.def.Column(r.config.Column).Type)
			if err := g.Gather(missing, r.def, r.config.Column, []uint32{row}); err != nil {
				return nil, err
			}
			r.missing = missing
		}
		v, i = r.missing, 0
	}
	if v.IsNull(i) {
		return nil, nil
	}
	if v.Elems != nil && v.Elems.HasNulls() && slices.Contains(v.Elems.Nulls[v.Offsets[i]:v.Offsets[i+1]], true) {
		return nil, nil
	}
	if x := v.Floats(i); len(x) == r.config.Dimensions {
		return x, nil
	}
	return nil, nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
