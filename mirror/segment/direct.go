package segment

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
)

// Direct reports whether Gather finds each row in constant time, and Read gives arrays and vectors as views that last
// as long as the segment. Other segments decompress or download a block for a row.
func (s *Segment) Direct() bool {
	return s.file == nil || s.file.view != nil && s.file.form.Model == catalog.Columnar
}

// Pick replaces the content of dst with the listed rows of a granule, numbered from its start, and reports true. It does
// nothing if taking them from the result of Read is as quick.
func (s *Segment) Pick(table *catalog.Table, id catalog.ColumnID, granule int, rows []uint32, dst *column.Vector) (bool, error) {
	c, err := s.stripe(id)
	if c == nil || err != nil || c.stored != dst.Type {
		return false, err
	}
	if reader, ok := c.reader.(*columnarReader); ok && !c.isOutdated(table) {
		return reader.pick(granule, rows, dst)
	}
	return false, nil
}
