package segment

import (
	"math"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

// WriteInline stores a segment that is in memory, as a commit record holds it.
func (s *Segment) WriteInline(w *field.Writer) {
	batch := column.Batch{Rows: s.rows, Columns: make([]*column.Vector, len(s.stripes))}
	w.Int(len(s.stripes))
	for i := range s.stripes {
		c := &s.stripes[i]
		writeColumnID(w, c.id)
		writeType(w, c.vector.Type)
		batch.Columns[i] = c.vector
	}
	size, _ := s.Size()
	w.Bytes(batch.Marshal(make([]byte, 0, size+16*len(s.stripes))))
}

// ReadInline is the inverse of WriteInline.
func ReadInline(r *field.Reader) *Segment {
	ids := make([]catalog.ColumnID, r.Count())
	columnTypes := make([]types.Type, len(ids))
	for i := range ids {
		ids[i], columnTypes[i] = readColumnID(r), readType(r)
	}
	batch := column.NewBatch(columnTypes)
	readBatch(r, batch)
	return InMemory(ids, batch)
}

func readBatch(r *field.Reader, batch *column.Batch) {
	_, err := batch.Unmarshal(r.Bytes())
	r.Check(err == nil)
}

// Column IDs are stored plus one, which makes catalog.RowID 0.
func writeColumnID(w *field.Writer, id catalog.ColumnID) { w.Int(int(id) + 1) }

func readColumnID(r *field.Reader) catalog.ColumnID {
	return catalog.ColumnID(r.Int(math.MaxInt32) - 1)
}

func writeType(w *field.Writer, t types.Type) {
	w.Int(int(t.Kind))
	w.Flag(t.IsArray)
	if w.Flag(t.HasMod) {
		w.Int(int(t.Precision))
		w.Int(int(uint16(t.Scale)))
	}
}

func readType(r *field.Reader) types.Type {
	t := types.Type{Kind: types.Kind(r.Int(math.MaxUint8)), IsArray: r.Flag()}
	if r.Flag() {
		t = t.WithMod(r.Int(math.MaxInt32), r.Int(math.MaxUint16))
	}
	if !r.Check(t.Kind.Valid()) {
		return types.Type{}
	}
	return t
}
