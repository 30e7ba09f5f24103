package mirror

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

const (
	// sparseRows is the mean number of live rows in a granule below which a part is read by gathering them.
	sparseRows = column.BatchRows / 64
	// widestGathered is the mean size of a column's values up to which a batch of them is small enough to copy.
	widestGathered = 1 << 10
)

// sparse reports whether gathering the part's rows costs less than a batch for each of its granules.
func (s *scanner) sparse() bool {
	_, widest := s.segment.Size()
	return s.live.Len() < s.Granules()*sparseRows && widest <= widestGathered*s.segment.Rows()
}

// sparseScanner reads a few scattered rows of some segments, such as those that a change removed, as full batches.
type sparseScanner struct {
	def      *catalog.Table
	granules []gatheredGranule
	ctx      context.Context // nil unless the snapshot has a cold segment
}

type gatheredGranule struct {
	fetchPlan
	rows int
}

func newSparseScanner(run []scanner) *sparseScanner {
	s := &sparseScanner{def: run[0].def}
	for _, p := range run {
		for rows := p.live.Rows(); len(rows) > 0; {
			if len(s.granules) == 0 || s.granules[len(s.granules)-1].rows == column.BatchRows {
				s.granules = append(s.granules, gatheredGranule{})
			}
			g := &s.granules[len(s.granules)-1]
			n := min(len(rows), column.BatchRows-g.rows)
			g.groups, g.rows, rows = append(g.groups, fetchGroup{p.segment, rows[:n]}), g.rows+n, rows[n:]
		}
	}
	return s
}

func (s *sparseScanner) Granules() int { return len(s.granules) }

func (s *sparseScanner) Live(granule int, _ []uint32) (rows int, live []uint32) {
	return s.granules[granule].rows, nil
}

func (*sparseScanner) Bounds(catalog.ColumnID) *scan.Bounds { return nil }

func (s *sparseScanner) Read(granule int, id catalog.ColumnID, scratch *column.Vector) (*column.Vector, error) {
	scratch.Reset()
	g := &s.granules[granule]
	if scratch.Reserve(g.rows, 0); s.ctx != nil && g.waits(id) {
		return scratch, g.gatherAtOnce(s.ctx, []*column.Vector{scratch}, s.def, []catalog.ColumnID{id})
	} else if id != catalog.Position {
		return scratch, g.gather(scratch, s.def, id)
	}
	for _, group := range g.groups {
		positions := column.Extend[int64](scratch, len(group.rows))
		for i, row := range group.rows {
			positions[i] = positionOf(group.segment.serial, row)
		}
	}
	return scratch, nil
}
