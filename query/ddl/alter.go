package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// alterer changes a copy of a table, which then replaces it.
type alterer struct {
	*Env
	table *catalog.Table
	// volatile lists the new columns whose default must be written into each row.
	volatile []catalog.ColumnID
}

// alteration returns the command and the function of an ALTER of a table or view, if noun names one.
func alteration(noun string, name *pg.RangeVar, missingOK bool, change func(*alterer) error) (string, func(*Env) error) {
	if noun == "" {
		return "", nil
	}
	return "ALTER " + strings.ToUpper(noun), func(e *Env) error {
		old, err := e.existing(name, missingOK)
		if old == nil {
			return err
		}
		if noun != tableNoun && noun != nounOfTable(old) {
			return wrongKind(old, noun)
		}
		a := &alterer{Env: e, table: old.Clone()}
		if err := change(a); err != nil {
			return err
		}
		if err := a.fillVolatile(); err != nil {
			return err
		}
		if err := e.put(a.table); err != nil {
			return err
		}
		if err := RetypeDependents(e.Txn, old); err != nil {
			return err
		}
		return a.validate(old)
	}
}

// missingAlterations names the forms of ALTER TABLE that are asked for most, among those that tarn lacks.
var missingAlterations = map[pg.AlterTableType]string{
	pg.AlterTableType_AT_SetIdentity: "SET GENERATED, RESTART or a sequence option",
}

func (a *alterer) commands(list []*pg.Node) error {
	for _, node := range list {
		if err := a.command(node.GetAlterTableCmd()); err != nil {
			return err
		}
	}
	return nil
}

func (a *alterer) command(cmd *pg.AlterTableCmd) error {
	table, kind := a.table, cmd.Subtype
	ofOptions := kind == pg.AlterTableType_AT_SetRelOptions || kind == pg.AlterTableType_AT_ResetRelOptions
	switch {
	case kind == pg.AlterTableType_AT_ChangeOwner:
		return a.changeOwner(table, cmd.Newowner)
	case kind == pg.AlterTableType_AT_SetTableSpace && table.Kind != catalog.View:
		return a.setPlace(table, map[string]string{tablespaceOption: cmd.Name})
	case table.Kind == catalog.View, table.Kind == catalog.Dynamic && !ofOptions:
		return sqlerr.Unsupported("%s on a %s", alterationName(kind), nounOfTable(table))
	}
	switch kind {
	case pg.AlterTableType_AT_AddColumn:
		return a.addColumn(cmd.Def.GetColumnDef(), cmd.MissingOk)
	case pg.AlterTableType_AT_DropColumn:
		return a.dropColumn(cmd)
	case pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull:
		return a.alterColumn(cmd)
	case pg.AlterTableType_AT_AlterColumnType:
		return a.alterType(cmd)
	case pg.AlterTableType_AT_AddIdentity, pg.AlterTableType_AT_DropIdentity:
		return a.alterIdentity(cmd)
	case pg.AlterTableType_AT_AddConstraint:
		return a.addConstraints(table, []columnConstraint{{Constraint: cmd.Def.GetConstraint()}})
	case pg.AlterTableType_AT_DropConstraint:
		return a.dropConstraint(cmd.Name, cmd.MissingOk)
	case pg.AlterTableType_AT_SetRelOptions:
		storage, err := a.setOptions(table, cmd.Def.GetList().Items)
		if err != nil {
			return err
		}
		return a.setStorage(table, storage)
	case pg.AlterTableType_AT_ResetRelOptions:
		return a.resetOptions(cmd.Def.GetList().Items)
	}
	return sqlerr.Unsupported("ALTER TABLE ... %s", alterationName(kind))
}

// alterationName spells a form of ALTER TABLE, such as SET ACCESS METHOD for AT_SetAccessMethod.
func alterationName(kind pg.AlterTableType) string {
	var words []rune
	for _, r := range strings.TrimPrefix(kind.String(), "AT_") {
		if r <= 'Z' && words != nil {
			words = append(words, ' ')
		}
		words = append(words, r)
	}
	return cmp.Or(missingAlterations[kind], strings.ToUpper(string(words)))
}

var errResetWithValue = sqlerr.New(sqlerr.SyntaxError, "RESET must not include values for parameters")

func (a *alterer) resetOptions(list []*pg.Node) error {
	storage := map[string]string{}
	for _, node := range list {
		o := node.GetDefElem()
		switch name := optionName(o); {
		case o.Arg != nil:
			return errResetWithValue
		case name == "topic" && a.table.Kind == catalog.Source:
			return sqlerr.Unsupported("taking the topic from a source table")
		case storageProperties[name].set != nil:
			storage[name] = storageProperties[name].byDefault
		default:
			delete(a.table.Options, name)
		}
	}
	return a.setStorage(a.table, storage)
}

func (a *alterer) dropConstraint(name string, missingOK bool) error {
	table := a.table
	switch i := checkNamed(table, name); {
	case i >= 0:
		table.Checks = slices.Delete(table.Checks, i, i+1)
	case isUniqueConstraint(table, name):
		i = indexNamed(table, name)
		table.Indexes = slices.Delete(table.Indexes, i, i+1)
	case table.KeyName == name:
		return a.dropKey()
	default:
		return a.skip(missingOK, sqlerr.New(sqlerr.UndefinedObject, "constraint %q of relation %q does not exist", name, table.Name))
	}
	return nil
}

// dropKey is refused while a stored query reads the table, since its grouping or upkeep may rest on the key.
func (a *alterer) dropKey() error {
	if dependents := a.catalog().Dependents(a.table.ID); len(dependents) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop the primary key of %s because %s depends on the table",
			a.describe(a.table), a.describe(dependents[0]))
	}
	a.table.Key, a.table.KeyName = nil, ""
	return nil
}

// renamedObject returns the kind of object that is renamed, or whose column or constraint is.
func renamedObject(stmt *pg.RenameStmt) pg.ObjectType {
	switch stmt.RenameType {
	case pg.ObjectType_OBJECT_COLUMN:
		return stmt.RelationType
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return pg.ObjectType_OBJECT_TABLE
	}
	return stmt.RenameType
}

func (a *alterer) rename(stmt *pg.RenameStmt) error {
	switch stmt.RenameType {
	case pg.ObjectType_OBJECT_COLUMN:
		return a.renameColumn(stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return a.renameConstraint(stmt.Subname, stmt.Newname)
	}
	if err := a.checkFree(a.table.Schema, stmt.Newname); err != nil {
		return err
	}
	a.table.Name = stmt.Newname
	return nil
}

func (a *alterer) renameColumn(from, to string) error {
	table := a.table
	i := table.OrdinalOf(from)
	switch {
	case i < 0:
		return sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", from)
	case table.OrdinalOf(to) >= 0:
		return columnExists(table, to)
	}
	table.Columns[i].Name = to
	for i, check := range table.Checks {
		expr, places, err := mentions(check.Expr, from)
		if err != nil {
			return err
		}
		for _, place := range places {
			place.Sval = to
		}
		if table.Checks[i].Expr, err = parse.DeparseExpr(expr); err != nil {
			return err
		}
	}
	return nil
}

func (a *alterer) renameConstraint(from, to string) error {
	table := a.table
	if table.KeyName == from || isUniqueConstraint(table, from) {
		return a.renameIndex(table, from, to)
	}
	i := checkNamed(table, from)
	if i < 0 {
		return sqlerr.New(sqlerr.UndefinedObject, "constraint %q for table %q does not exist", from, table.Name)
	}
	err := checkConstraintFree(table, to)
	table.Checks[i].Name = to
	sortChecks(table)
	return err
}

func (a *alterer) move(schema string) error {
	table := a.table
	if a.isTemporary(table.Schema) || a.isTemporary(schema) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	}
	if schema == table.Schema {
		return nil
	}
	for _, name := range table.RelationNames() {
		if err := cmp.Or(a.checkSchema(schema), a.checkFree(schema, name)); err != nil {
			return err
		}
	}
	table.Schema = schema
	return a.checkOnSchema(schema, catalog.Create)
}
