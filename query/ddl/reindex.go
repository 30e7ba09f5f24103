package ddl

import (
	"cmp"
	"maps"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/option"
)

// alterIndex runs ALTER INDEX ... SET and RESET. The index is built again in the background.
func (e *Env) alterIndex(stmt *pg.AlterTableStmt) error {
	table, err := e.tableOfIndex(stmt.Relation, stmt.MissingOk)
	if table == nil {
		return err
	}
	index := &catalog.Index{Columns: table.Key}
	if i := indexNamed(table, stmt.Relation.Relname); i >= 0 {
		index = &table.Indexes[i]
	}
	if index.Property != "" {
		return sqlerr.New(sqlerr.WrongObjectType, "index %q comes from the option %s of %s", index.Name, index.Property, e.describe(table)).
			WithHint("Change that option with ALTER TABLE ... SET.")
	}
	options := map[string]string{}
	maps.Copy(options, index.Options)
	for _, node := range stmt.Cmds {
		if err := changeIndexOptions(options, node.GetAlterTableCmd()); err != nil {
			return err
		}
	}
	if index.Options = nil; len(options) > 0 {
		index.Options = options
	}
	if err := mirror.CheckIndex(table, *index); err != nil {
		return err
	}
	return e.annotate(table)
}

func changeIndexOptions(options map[string]string, cmd *pg.AlterTableCmd) error {
	list := cmd.Def.GetList().GetItems()
	switch cmd.Subtype {
	case pg.AlterTableType_AT_SetRelOptions:
		given, err := optionValues(list)
		maps.Copy(options, given)
		return err
	case pg.AlterTableType_AT_ResetRelOptions:
		for _, node := range list {
			if node.GetDefElem().Arg != nil {
				return errResetWithValue
			}
			delete(options, optionName(node.GetDefElem()))
		}
		return nil
	}
	return sqlerr.Unsupported("ALTER INDEX ... %s", alterationName(cmd.Subtype))
}

func (e *Env) reindex(stmt *pg.ReindexStmt) error {
	verbose := false
	for _, node := range stmt.Params {
		o := node.GetDefElem()
		if o.Defname != "concurrently" && o.Defname != "verbose" {
			return sqlerr.Unsupported("the option %s of REINDEX", o.Defname).At(o.Location)
		}
		on, err := option.Bool(o)
		if err != nil {
			return err
		}
		verbose = verbose || on && o.Defname == "verbose"
	}
	tables, err := e.reindexed(stmt)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = e.rebuildIndexes(tables[i], verbose, func(name string) bool {
			return stmt.Kind != pg.ReindexObjectType_REINDEX_OBJECT_INDEX || name == stmt.Relation.Relname
		})
	}
	return err
}

// reindexed returns the tables that a REINDEX is about.
func (e *Env) reindexed(stmt *pg.ReindexStmt) (tables []*catalog.Table, _ error) {
	switch stmt.Kind {
	case pg.ReindexObjectType_REINDEX_OBJECT_INDEX:
		table, err := e.tableOfIndex(stmt.Relation, false)
		return []*catalog.Table{table}, err
	case pg.ReindexObjectType_REINDEX_OBJECT_TABLE:
		table, err := e.existing(stmt.Relation, false)
		if err == nil && !table.Kind.Stored() {
			err = wrongKind(table, tableNoun)
		}
		return []*catalog.Table{table}, err
	case pg.ReindexObjectType_REINDEX_OBJECT_SCHEMA:
		if err := e.checkSchema(stmt.Name); err != nil {
			return nil, err
		}
		if err := e.checkSchemaOwner(stmt.Name); err != nil {
			return nil, err
		}
	case pg.ReindexObjectType_REINDEX_OBJECT_DATABASE:
		if err := cmp.Or(checkDatabase(&pg.RangeVar{Catalogname: stmt.Name}), e.access().CheckOwner(e.User, catalog.OwnDatabase)); err != nil {
			return nil, err
		}
	default:
		return nil, sqlerr.Unsupported("REINDEX SYSTEM")
	}
	for _, table := range e.catalog().Tables() {
		inScope := stmt.Kind == pg.ReindexObjectType_REINDEX_OBJECT_DATABASE || table.Schema == stmt.Name
		if inScope && table.Kind.Stored() && table.Kind != catalog.State && e.checkOwner(table) == nil {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// rebuildIndexes rebuilds the chosen btrees of a table at once, and has the other indexes built in the background.
func (e *Env) rebuildIndexes(old *catalog.Table, verbose bool, chosen func(name string) bool) error {
	table, renewed := old.Clone(), false
	rebuild := func(index *catalog.Index) error {
		if index.Name == "" || index.Owner != 0 || !chosen(index.Name) {
			return nil
		}
		if verbose {
			e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "rebuilding index %q", index.Name))
		}
		if index.Method == catalog.BTree {
			return e.Txn.View().Table(table.ID).Reindex(e.Functions.Context, index.Columns)
		}
		index.Generation, renewed = index.Generation+1, true
		return nil
	}
	err := rebuild(&catalog.Index{Name: table.KeyName, Columns: table.Key})
	for i := 0; i < len(table.Indexes) && err == nil; i++ {
		err = rebuild(&table.Indexes[i])
	}
	if err != nil || !renewed {
		return err
	}
	return e.annotate(table)
}
