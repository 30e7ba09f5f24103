package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/parse"
)

// An index is an entry in its table's definition. The store builds it for each segment when it is first needed, or in
// the background, so every CREATE INDEX is concurrent. Only a unique one reads the rows at once.

// maxIndexColumns is PostgreSQL's limit on the columns of an index.
const maxIndexColumns = 32

// methodAliases are PostgreSQL's and pgvector's names for methods.
var methodAliases = map[string]catalog.IndexMethod{"btree": catalog.BTree, "gin": catalog.Multivalue, "hnsw": catalog.HGraph, "ivfflat": catalog.IVFPQ}

// indexUsing returns an index of the method that SQL calls by the name.
func indexUsing(name string) catalog.Index {
	method, aliased := methodAliases[name]
	switch {
	case !aliased:
		return catalog.Index{Method: catalog.IndexMethod(name)}
	case method == catalog.BTree:
		return catalog.Index{}
	}
	return catalog.Index{Method: method, Alias: name}
}

func (e *Env) createIndex(stmt *pg.IndexStmt) error {
	err := only(stmt, "CREATE INDEX", "idxname", "relation", "access_method", "index_params", "options", "unique", "concurrent", "if_not_exists")
	if err != nil {
		return err
	}
	old, err := e.indexable(stmt.Relation)
	if err != nil {
		return err
	}
	index := indexUsing(strings.ToLower(stmt.AccessMethod))
	index.Name, index.Unique = stmt.Idxname, stmt.Unique
	if index.Options, err = optionValues(stmt.Options); err != nil {
		return err
	}
	if err := readElements(old, &index, stmt.IndexParams); err != nil {
		return err
	}
	if err := e.checkFreeBeside(old, index.Name); index.Name != "" && err != nil {
		return e.skip(stmt.IfNotExists, err)
	}
	table := old.Clone()
	if err := e.addIndex(table, index); err != nil {
		return err
	}
	if err := e.annotate(table); err != nil {
		return err
	}
	return e.validateUniques(old)
}

// indexable returns the stored table with a name.
func (e *Env) indexable(name *pg.RangeVar) (*catalog.Table, error) {
	if err := checkDatabase(name); err != nil {
		return nil, err
	}
	table, err := e.existing(name, false)
	if err == nil && !table.Kind.Stored() {
		err = sqlerr.New(sqlerr.WrongObjectType, "cannot create index on relation %q", table.Name).WithDetail("This operation is not supported for views.")
	}
	return table, err
}

// readElements gives an index its columns, with their orders and operator class.
func readElements(table *catalog.Table, index *catalog.Index, elements []*pg.Node) (err error) {
	names, orders := make([]string, len(elements)), make([]string, len(elements))
	for i, node := range elements {
		element := node.GetIndexElem()
		if err := only(element, "CREATE INDEX", "name", "ordering", "nulls_ordering", "opclass"); err != nil {
			return err
		}
		if names[i], orders[i] = element.Name, orderText(element); orders[i] != "" {
			index.Orders = orders
		}
		if class := option.Names(element.Opclass); len(class) > 0 {
			if len(elements) > 1 {
				return sqlerr.Unsupported("an operator class in an index of several columns")
			}
			index.Class = class[len(class)-1]
		}
	}
	index.Columns, err = indexColumns(table, names, "")
	return err
}

// addIndex checks an index and adds it to a table, under a name that is chosen if it has none.
func (e *Env) addIndex(table *catalog.Table, index catalog.Index) error {
	if index.Name == "" {
		names := make([]string, len(index.Columns))
		for i, id := range index.Columns {
			names[i] = table.Column(id).Name
		}
		index.Name = e.chooseRelationName(table, strings.Join(names, "_"), "idx")
	}
	index = withDimension(table, index)
	if err := mirror.CheckIndex(table, index); err != nil {
		return err
	}
	if table.Indexes = append(table.Indexes, index); index.Method.OfVectors() {
		return e.admitVectors(table, index)
	}
	return nil
}

// orderText spells the order of an index's column, as far as it is not the default.
func orderText(element *pg.IndexElem) string {
	switch descending := element.Ordering == pg.SortByDir_SORTBY_DESC; {
	case descending && element.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_LAST:
		return " DESC NULLS LAST"
	case descending:
		return " DESC"
	case element.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST:
		return " NULLS FIRST"
	}
	return ""
}

// indexColumns finds the columns of an index, which may be that of a kind of constraint.
func indexColumns(table *catalog.Table, names []string, constraint string) (columns []catalog.ColumnID, _ error) {
	if len(names) > maxIndexColumns {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	for _, name := range names {
		i := table.OrdinalOf(name)
		if i < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q named in key does not exist", name)
		}
		switch repeated := slices.Contains(columns, table.Columns[i].ID); {
		case repeated && constraint == "":
			return nil, sqlerr.Unsupported("an index that has column %q twice", name)
		case repeated:
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice in %s constraint", name, constraint)
		case table.Columns[i].Type.Kind == types.JSON:
			return nil, sqlerr.New(sqlerr.UndefinedObject, "data type json has no equality, so it cannot be in a key or an index").WithHint("Use jsonb.")
		}
		columns = append(columns, table.Columns[i].ID)
	}
	return columns, nil
}

// validateUniques holds the stored rows to the unique indexes that a table has gained since it was old.
func (e *Env) validateUniques(old *catalog.Table) error {
	rows := e.Txn.View().Table(old.ID)
	for _, index := range e.catalog().Table(old.ID).Uniques() {
		if slices.ContainsFunc(old.Uniques(), func(was catalog.Index) bool { return slices.Equal(was.Columns, index.Columns) }) {
			continue
		}
		err := rows.CheckUnique(e.Functions.Context, nil, []catalog.Index{index})
		if sqlerr.Is(err, sqlerr.UniqueViolation) {
			failure := sqlerr.From(err)
			failure.Message = "could not create unique index " + `"` + index.Name + `"`
			return failure.WithDetail("%s is duplicated.", strings.TrimSuffix(failure.Detail, " already exists."))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// indexNamed returns the place of a user's index in its table's list, or -1.
func indexNamed(table *catalog.Table, name string) int {
	return slices.IndexFunc(table.Indexes, func(index catalog.Index) bool { return index.Name == name && index.Owner == 0 })
}

// tableOfIndex returns a copy of the table that has an index or key, or nil if there is none and that may be skipped.
func (e *Env) tableOfIndex(name *pg.RangeVar, missingOK bool) (*catalog.Table, error) {
	if err := checkDatabase(name); err != nil {
		return nil, err
	}
	if name.Schemaname != "" && !e.isTemporary(name.Schemaname) {
		if err := e.checkSchema(name.Schemaname); err != nil {
			return nil, e.skip(missingOK && err.Code == sqlerr.InvalidSchemaName, err)
		}
	}
	for _, schema := range e.path(name) {
		switch table := e.holder(schema, name.Relname); {
		case table == nil:
		case table.KeyName == name.Relname || indexNamed(table, name.Relname) >= 0:
			if err := e.checkOwner(table); err != nil {
				return nil, err
			}
			return table.Clone(), nil
		default:
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not an index", name.Relname)
		}
	}
	return nil, e.skip(missingOK, sqlerr.New(sqlerr.UndefinedObject, "index %q does not exist", name.Relname))
}

func (e *Env) dropIndexes(stmt *pg.DropStmt) error {
	for _, object := range stmt.Objects {
		name, err := relationName(object.GetList().Items)
		if err != nil {
			return err
		}
		table, err := e.tableOfIndex(name, stmt.MissingOk)
		if err != nil {
			return err
		} else if table == nil {
			continue
		}
		i, quoted := indexNamed(table, name.Relname), parse.QuoteName(name.Relname)
		if i < 0 || table.Indexes[i].Constraint {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop index %s because constraint %[1]s on %s requires it", quoted, e.describe(table)).
				WithHint("You can drop constraint %s on %s instead.", quoted, e.describe(table))
		}
		if err := e.removeIndex(table, i); err != nil {
			return err
		}
	}
	return nil
}

// removeIndex drops the index at a place in a table's list.
func (e *Env) removeIndex(table *catalog.Table, i int) error {
	property := table.Indexes[i].Property
	table.Indexes = slices.Delete(table.Indexes, i, i+1)
	if err := respell(table, property); err != nil {
		return err
	}
	return e.annotate(table)
}

func (e *Env) alterIndexName(stmt *pg.RenameStmt) error {
	table, err := e.tableOfIndex(stmt.Relation, stmt.MissingOk)
	if table == nil {
		return err
	}
	if err := e.renameIndex(table, stmt.Relation.Relname, stmt.Newname); err != nil {
		return err
	}
	return e.annotate(table)
}

// renameIndex renames an index or key that the table has, and with it any constraint that it serves.
func (e *Env) renameIndex(table *catalog.Table, from, to string) error {
	if err := e.checkFreeBeside(table, to); err != nil {
		return err
	}
	i := indexNamed(table, from)
	if err := checkConstraintFree(table, to); err != nil && (i < 0 || table.Indexes[i].Constraint) {
		return err
	}
	if i < 0 {
		table.KeyName = to
	} else {
		table.Indexes[i].Name = to
	}
	return nil
}
