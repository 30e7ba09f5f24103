package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
)

// A column's type changes in the catalog alone, since the store converts older rows as it reads them. The stored queries
// that read the column take on the types that they now yield, and a dynamic table is rebuilt by its next refresh.

func (a *alterer) alterType(cmd *pg.AlterTableCmd) error {
	i, missing := ordinalOf(a.table, cmd.Name)
	if missing != nil {
		return missing
	}
	def, c := cmd.Def.GetColumnDef(), &a.table.Columns[i]
	to, err := bind.Type(def.TypeName)
	switch {
	case err != nil:
		return err
	case def.RawDefault != nil || def.CollClause != nil:
		return sqlerr.Unsupported("USING or COLLATE in ALTER COLUMN TYPE")
	case c.Sequence != nil:
		return sqlerr.Unsupported("changing the type of a serial or identity column")
	case c.Type.Is(types.TimestampTZ) && to.Is(types.Text):
		return sqlerr.Unsupported("changing a column from type %s to text", c.Type)
	}
	for _, index := range a.table.Indexes {
		if index.Owner == 0 && to.Is(types.Text) && !types.Widens(c.Type, to) && slices.Contains(index.Columns, c.ID) {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change column %q to text because index %q is on it", c.Name, index.Name)
		}
	}
	if err := SetType(c, to); err != nil {
		return err
	}
	_, err = bind.Default(a.names(), *c, nil)
	return err
}

// SetType changes the type of a column, and with it the value of the rows that are older than the column.
func SetType(c *catalog.Column, to types.Type) error {
	if len(c.Missing) > 0 && types.Converts(c.Type, to) {
		was, is := column.NewBatch([]types.Type{c.Type}), column.New(to)
		if _, err := was.Unmarshal(c.Missing); err != nil {
			return err
		}
		if err := datafile.Convert(is, was.Columns[0]); err != nil {
			return err
		}
		c.Missing = column.BatchOf(is).Marshal(nil)
	}
	c.Type = to
	return nil
}

// RetypeDependents follows the changes of type between an earlier definition of a table and the one in the transaction.
func RetypeDependents(txn *mirror.Txn, old *catalog.Table) error {
	cat := txn.View().Catalog()
	table := cat.Table(old.ID)
	if !slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return old.Ordinal(c.ID) >= 0 && old.Column(c.ID).Type != c.Type }) {
		return nil
	}
	next, err := retypeReaders(cat, table)
	if err != nil {
		return err
	}
	for _, t := range next.Tables() {
		was := cat.Table(t.ID)
		if t.ID == old.ID {
			was = old
		}
		if err := checkVectorIndexes(was, t); err != nil {
			return err
		}
	}
	return txn.SetCatalog(next)
}

// checkVectorIndexes refuses another type for an indexed column of vectors.
func checkVectorIndexes(old, table *catalog.Table) error {
	for _, index := range table.Indexes {
		for _, id := range index.Columns {
			if i := old.Ordinal(id); i >= 0 && old.Columns[i].Type != table.Column(id).Type &&
				(old.Columns[i].Type.Is(types.Vector) || old.Columns[i].Type == types.Float4.Array()) {
				return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change the type of column %q because index %q is on it", table.Column(id).Name, index.Name)
			}
		}
	}
	return nil
}

// retypeReaders binds each stored query downstream of a table, after all that it reads.
func retypeReaders(cat *catalog.Catalog, table *catalog.Table) (*catalog.Catalog, error) {
	for waiting := withDependents(cat, cat.Dependents(table.ID)); len(waiting) > 0; {
		next := slices.IndexFunc(waiting, func(t *catalog.Table) bool {
			return !slices.ContainsFunc(waiting, func(other *catalog.Table) bool { return t.Uses(other.ID) })
		})
		reader := waiting[next].Clone()
		waiting = slices.Delete(waiting, next, next+1)
		bound, err := bind.Stored(cat, reader)
		if err != nil {
			failure := sqlerr.Prefix(err, "%s %s cannot read the new type", nounOfTable(reader), reader.Name)
			failure.Offset = 0
			return nil, failure
		}
		for i := range reader.Visible() {
			reader.Columns[i].Type = bound.Query.Output[i].Type()
		}
		cat = cat.Put(reader)
	}
	return cat, nil
}
