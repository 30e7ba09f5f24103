package bind

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/distribution"
	"github.com/tarndb/tarn/query/plan"
)

// Every stored table has the system column gp_segment_id, which no star yields. It is computed from the distribution
// key, or from the row id in a table that is distributed randomly.

// storedRow is the row of a stored table that a relation names.
type storedRow struct {
	// columns has one for each of the table's, in order. Scan yields them, unless the row is one that is being written.
	columns []*plan.Column
	scan    *plan.Scan
	// segmentID is made at its first use.
	segmentID *plan.Call
}

// systemField returns the system column with a name that one of some relations of a level has, or nil.
func (s *scope) systemField(level *scope, relations []*relation, name string, at int32) *field {
	if name != distribution.SegmentIDName {
		return nil
	}
	var fields []*field
	for _, r := range relations {
		if r.table != nil && r.table.Kind.Stored() {
			fields = append(fields, &field{name: name, expr: s.segmentID(level, r, at)})
		}
	}
	return findField(fields, name, at)
}

func (s *scope) segmentID(level *scope, r *relation, at int32) plan.Expr {
	if r.stored.segmentID == nil {
		r.stored.segmentID = distribution.SegmentID(r.bucketKey(at), max(r.table.Storage.Buckets, 1))
	}
	for _, c := range r.stored.segmentID.Args {
		s.mention(level, c, at)
	}
	if r.side == nil {
		return r.stored.segmentID
	}
	r.side.present = cmp.Or(r.side.present, plan.NewColumn("present", types.Bool.Type()))
	t := types.Int4.Type()
	return &plan.Case{When: []plan.Expr{r.side.present}, Then: []plan.Expr{r.stored.segmentID}, Else: plan.Null(t), DataType: t}
}

// bucketKey returns the columns whose hash is the row's bucket.
func (r *relation) bucketKey(at int32) (key []plan.Expr) {
	storage, scan := &r.table.Storage, r.stored.scan
	for _, id := range storage.Distribution {
		key = append(key, r.stored.columns[r.table.Ordinal(id)])
		if i := slices.IndexFunc(r.fields, func(f *field) bool { return f.origin.Column == id }); i >= 0 {
			r.fields[i].use()
		}
	}
	if storage.Distributed() || storage.Buckets < 2 {
		return key
	}
	if scan == nil {
		unsupported(at, "%s of a row that is being written to a randomly distributed table", distribution.SegmentIDName)
	}
	// A write finds the position in the last column of its scan.
	rowID, place := plan.NewColumn("row_id", types.Int8.Type()), len(scan.IDs)
	if slices.Contains(scan.IDs, catalog.Position) {
		place--
	}
	scan.IDs, scan.Cols = slices.Insert(slices.Clone(scan.IDs), place, catalog.RowID), slices.Insert(slices.Clone(scan.Cols), place, rowID)
	return []plan.Expr{rowID}
}
