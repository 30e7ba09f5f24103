package pgcatalog

import (
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

var sequenceTables = []system.Table{
	{ID: 2224, Name: "pg_sequence", Fill: fillSequences, Columns: `seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8,
		seqmax int8, seqmin int8, seqcache int8 = 1, seqcycle bool = f`},
}

var identityCodes = map[catalog.Generation]string{catalog.Always: "a", catalog.ByDefault: "d"}

func init() {
	register("pg_get_serial_sequence(text, text) text", func(c call) (any, error) {
		r, err := c.relation(0)
		if r == nil {
			return nil, err
		}
		for column := range attributes(r) {
			switch {
			case column.Name != c.Str(1):
			case column.Sequence == nil:
				return nil, nil
			default:
				return object.Find[object.Relation](c.Directory, int64(column.Sequence.ID)).Qualified(), nil
			}
		}
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", c.Str(1), r.Name)
	})
}

func serialDefault(names object.Names, q *catalog.Sequence) string {
	name := names.Spell(object.Find[object.Relation](names.Directory, int64(q.ID)))
	return "nextval('" + strings.ReplaceAll(name, "'", "''") + "'::regclass)"
}

func fillSequences(scope *query.Scope, rows *system.Rows) error {
	for _, r := range scope.Objects().Relations {
		if c := r.Numbered; c != nil {
			rows.Add(r.OID, c.Type.OID(), c.Sequence.Start, c.Sequence.Increment, c.Sequence.Max, c.Sequence.Min)
		}
	}
	return nil
}

// fillStandardSequences leaves out those of identity columns, as PostgreSQL does.
func fillStandardSequences(scope *query.Scope, rows *system.Rows) error {
	for _, r := range scope.Objects().Relations {
		if c := r.Numbered; c != nil && !c.IsIdentity() {
			q := c.Sequence
			rows.Add(r.Table.Schema, r.Name, c.Type.String(), 8*c.Type.Size(), q.Start, q.Min, q.Max, q.Increment)
		}
	}
	return nil
}

// identityValues returns those of information_schema.columns from is_identity to identity_minimum.
func identityValues(c catalog.Column) []any {
	if !c.IsIdentity() {
		return []any{"NO", nil, nil, nil, nil, nil}
	}
	q := c.Sequence
	return []any{"YES", string(q.Generation), q.Start, q.Increment, q.Max, q.Min}
}
