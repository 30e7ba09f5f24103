package console

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

// Tables declares tarn.lineage, from which the page draws its graph.
func Tables() []system.Table {
	return []system.Table{{
		Schema: "tarn", Name: "lineage", Fill: fillLineage,
		Columns: "id int8, database_name text, schema_name text, table_name text, qualified_name text, kind text, inputs int8[], rows int8, " +
			"dead_letters text, owner text, may_refresh bool, may_alter bool",
	}}
}

var kindNames = map[catalog.Kind]string{
	catalog.Plain: "table", catalog.Source: "source table", catalog.Dynamic: "dynamic table", catalog.View: "view", catalog.Lake: "lake table",
}

func fillLineage(scope *query.Scope, rows *system.Rows) error {
	cat := scope.Version().Catalog()
	for _, t := range cat.Tables() {
		kind, listed := kindNames[t.Kind]
		if !listed || !scope.Monitors(t) {
			continue
		}
		if t.Mirrors != 0 {
			kind = "mirror"
		}
		var database, count, deadLetters, owner any
		if t.Kind == catalog.Lake {
			database = t.Database
		} else {
			owner = scope.Access().RoleName(scope.Access().Security(t.Object()).Owner)
		}
		if t.Kind.Stored() {
			count = scope.Version().Table(t.ID).Rows()
		}
		if letters := cat.DeadLettersOf(t.ID); letters != nil && scope.MayRead(letters) {
			deadLetters = qualifiedName(letters)
		}
		mayRefresh := t.Kind == catalog.Dynamic && scope.MayMaintain(t) == nil || t.Kind == catalog.Source && scope.MayRead(t)
		rows.Add(t.ID, database, t.Schema, t.Name, qualifiedName(t), kind, inputsOf(scope, t), count, deadLetters, owner,
			mayRefresh, scope.Access().Owns(scope.User(), t.Object()))
	}
	return nil
}

// inputsOf lists the tables that a table's query names, and that the statement may see.
func inputsOf(scope *query.Scope, t *catalog.Table) []catalog.ID {
	inputs := []catalog.ID{}
	if t.Query != nil {
		for _, use := range t.Query.Uses {
			if input := scope.Version().Catalog().Table(use.Table); input != nil && scope.Monitors(input) {
				inputs = append(inputs, input.ID)
			}
		}
	}
	return inputs
}

func qualifiedName(t *catalog.Table) string {
	name := object.Quote(t.Schema) + "." + object.Quote(t.Name)
	if t.Kind == catalog.Lake {
		return object.Quote(t.Database) + "." + name
	}
	return name
}
