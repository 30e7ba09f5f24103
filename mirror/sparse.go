package mirror

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

// sparseRows is the mean number of live rows in a granule below which a part is read by gathering them.
const sparseRows = column.BatchRows / 64

// sparseScanner reads a few scattered rows of a segment, such as those that a change removed, as full batches.
type sparseScanner struct {
	segment *storedSegment
	def     *catalog.Table
	rows    []uint32
}

func (s *sparseScanner) Granules() int {
	return (len(s.rows) + column.BatchRows - 1) / column.BatchRows
}

func (s *sparseScanner) rowsOf(granule int) []uint32 {
	return s.rows[granule*column.BatchRows : min((granule+1)*column.BatchRows, len(s.rows))]
}

func (s *sparseScanner) Live(granule int, _ []uint32) (rows int, live []uint32) {
	return len(s.rowsOf(granule)), nil
}

func (*sparseScanner) Bounds(catalog.ColumnID) *scan.Bounds { return nil }

func (s *sparseScanner) Read(granule int, id catalog.ColumnID, scratch *column.Vector) (*column.Vector, error) {
	scratch.Reset()
	rows := s.rowsOf(granule)
	if id != catalog.Position {
		return scratch, s.segment.Gather(scratch, s.def, id, rows)
	}
	positions := column.Extend[int64](scratch, len(rows))
	for i, row := range rows {
		positions[i] = positionOf(s.segment.serial, row)
	}
	return scratch, nil
}

// narrow reports whether a batch of the segment's rows is small enough to copy.
func (g *storedSegment) narrow() bool {
	const widestValue = 1 << 10
	_, widest := g.Size()
	return widest <= widestValue*g.Rows()
}
