package pgcatalog

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

// Tools read pg_depend to find the column that owns a sequence, and what a view reads. It has no other rows. As in
// PostgreSQL, it is a view's rule that depends on the tables.

const (
	classTableID, ruleTableID = 1259, 2618
	// firstRuleID, added to a view's OID, gives that of its rule.
	firstRuleID int64 = 1 << 31
)

var dependencyTables = []system.Table{
	{ID: 2608, Name: "pg_depend", Fill: fillDependencies, Columns: `classid oid, objid oid, objsubid int4 = 0,
		refclassid oid = 1259, refobjid oid, refobjsubid int4, deptype char`},
	{ID: ruleTableID, Name: "pg_rewrite", Fill: fillRules, Columns: `oid oid, rulename name = _RETURN, ev_class oid, ev_type char = 1,
		ev_enabled char = O, is_instead bool = t, ev_qual text = <>, ev_action text`},
}

func isView(r *object.Relation) bool { return r.Table.Kind == catalog.View }

func fillRules(scope *query.Scope, rows *system.Rows) error {
	for _, r := range scope.Objects().Relations {
		if isView(r) {
			rows.Add(firstRuleID+int64(r.OID), r.OID, r.Table.Query.SQL)
		}
	}
	return nil
}

func fillDependencies(scope *query.Scope, rows *system.Rows) error {
	objects := scope.Objects()
	for _, r := range objects.Relations {
		if c := r.Numbered; c != nil {
			rows.Add(classTableID, r.OID, r.Table.ID, c.ID, choose(c.IsIdentity(), "i", "a"))
		}
		if !isView(r) {
			continue
		}
		rule := firstRuleID + int64(r.OID)
		rows.Add(ruleTableID, rule, r.OID, 0, "i")
		for table, columns := range columnsRead(r.Table.Query) {
			if object.Find[object.Relation](objects.Directory, int64(table)) == nil {
				continue
			}
			if len(columns) == 0 {
				rows.Add(ruleTableID, rule, table, 0, "n")
			}
			for column := range columns {
				rows.Add(ruleTableID, rule, table, column, "n")
			}
		}
	}
	return nil
}

// columnsRead returns the set of columns that a query reads of each table that it names.
func columnsRead(q *catalog.Query) map[catalog.ID]map[catalog.ColumnID]bool {
	read := map[catalog.ID]map[catalog.ColumnID]bool{}
	for _, use := range q.Uses {
		if read[use.Table] == nil {
			read[use.Table] = map[catalog.ColumnID]bool{}
		}
		for _, c := range use.Columns {
			if c.Read {
				read[use.Table][c.ID] = true
			}
		}
	}
	return read
}
