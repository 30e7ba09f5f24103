package pgcatalog

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

// standardTables are those of information_schema.
var standardTables = []system.Table{
	{Name: "schemata", Fill: fillSchemata, Columns: `catalog_name name = tarn, schema_name name, schema_owner name,
		default_character_set_catalog name = NULL, default_character_set_schema name = NULL,
		default_character_set_name name = NULL, sql_path varchar = NULL`},
	{Name: "tables", Fill: fillTables, Columns: tableName + `table_type varchar, self_referencing_column_name name = NULL,
		reference_generation varchar = NULL, user_defined_type_catalog name = NULL, user_defined_type_schema name = NULL,
		user_defined_type_name name = NULL, is_insertable_into varchar, is_typed varchar = NO, commit_action varchar = NULL`},
	{Name: "views", Fill: fillViews, Columns: tableName + `view_definition varchar, check_option varchar = NONE,
		is_updatable varchar = NO, is_insertable_into varchar = NO, is_trigger_updatable varchar = NO,
		is_trigger_deletable varchar = NO, is_trigger_insertable_into varchar = NO`},
	{Name: "columns", Fill: fillColumns, Columns: tableName + `column_name name, ordinal_position int4, column_default varchar,
		is_nullable varchar, data_type varchar, character_maximum_length int4, character_octet_length int4,
		numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
		interval_type varchar = NULL, interval_precision int4 = NULL, character_set_catalog name = NULL,
		character_set_schema name = NULL, character_set_name name = NULL, collation_catalog name = NULL,
		collation_schema name = NULL, collation_name name = NULL, domain_catalog name = NULL, domain_schema name = NULL,
		domain_name name = NULL, udt_catalog name = tarn, udt_schema name = pg_catalog, udt_name name,
		scope_catalog name = NULL, scope_schema name = NULL, scope_name name = NULL, maximum_cardinality int4 = NULL,
		dtd_identifier name, is_self_referencing varchar = NO, is_identity varchar, identity_generation varchar,
		identity_start varchar, identity_increment varchar, identity_maximum varchar,
		identity_minimum varchar, identity_cycle varchar = NO, is_generated varchar = NEVER,
		generation_expression varchar = NULL, is_updatable varchar`},
	{Name: "table_constraints", Fill: fillTableConstraints, Columns: constraintName + tableName + `constraint_type varchar,
		is_deferrable varchar = NO, initially_deferred varchar = NO, enforced varchar = YES, nulls_distinct varchar`},
	{Name: "check_constraints", Fill: fillCheckConstraints, Columns: constraintName + `check_clause varchar`},
	{Name: "key_column_usage", Fill: fillKeyColumns, Columns: constraintName + tableName + `column_name name,
		ordinal_position int4, position_in_unique_constraint int4 = NULL`},
	{Name: "constraint_column_usage", Fill: fillConstraintColumns, Columns: tableName + `column_name name,
		constraint_catalog name = tarn, constraint_schema name, constraint_name name`},
	{Name: "referential_constraints", Columns: constraintName + `unique_constraint_catalog name, unique_constraint_schema name,
		unique_constraint_name name, match_option varchar, update_rule varchar, delete_rule varchar`},
	{Name: "sequences", Fill: fillStandardSequences, Columns: `sequence_catalog name = tarn, sequence_schema name, sequence_name name, data_type varchar,
		numeric_precision int4, numeric_precision_radix int4 = 2, numeric_scale int4 = 0, start_value varchar, minimum_value varchar,
		maximum_value varchar, increment varchar, cycle_option varchar = NO`},
}

const (
	tableName      = "table_catalog name = tarn, table_schema name, table_name name, "
	constraintName = "constraint_catalog name = tarn, constraint_schema name, constraint_name name, "
)

func yesOrNo(condition bool) string { return choose(condition, "YES", "NO") }

// tablesOf returns the tables and views that the statement's role has any privilege on, as the standard has it.
func tablesOf(scope *query.Scope) (tables []*catalog.Table) {
	objects := scope.Objects()
	for _, r := range objects.Relations {
		if r.IsTable() && !objects.OfOtherSession(r.Table.Schema) && hasAny(scope, r.Table.Object(), catalog.AnyColumn) {
			tables = append(tables, r.Table)
		}
	}
	return tables
}

func fillSchemata(scope *query.Scope, rows *system.Rows) error {
	for _, schema := range scope.Objects().Schemas {
		if o := schema.Object(); hasAny(scope, o, 0) {
			rows.Add(schema.Name, scope.Access().RoleName(ownerOf(scope, o)))
		}
	}
	return nil
}

func fillTables(scope *query.Scope, rows *system.Rows) error {
	for _, t := range tablesOf(scope) {
		computed := t.Kind == catalog.View || t.Kind == catalog.System && t.Schema != "pg_catalog"
		kind := choose(bind.IsTemporary(t.Schema), "LOCAL TEMPORARY", choose(computed, "VIEW", "BASE TABLE"))
		rows.Add(t.Schema, t.Name, kind, yesOrNo(t.Kind == catalog.Plain))
	}
	return nil
}

func fillViews(scope *query.Scope, rows *system.Rows) error {
	for _, t := range tablesOf(scope) {
		if t.Kind == catalog.View {
			rows.Add(t.Schema, t.Name, when(scope.Access().Owns(scope.User(), t.Object()), queryText(t)))
		}
	}
	return nil
}

func fillColumns(scope *query.Scope, rows *system.Rows) error {
	objects := scope.Objects()
	for _, table := range tablesOf(scope) {
		for _, c := range table.Visible() {
			if !hasAny(scope, table.Object(), c.ID) {
				continue
			}
			t := c.Type
			length, octets := textLimits(t)
			precision, radix, scale := numberLimits(t)
			category := t.Kind.Info().Category
			digits := when(!t.IsArray && (category == 'D' || category == 'T'), choose(t.HasMod || t.Kind == types.Date, t.Precision, 6))
			values := []any{
				table.Schema, table.Name, c.Name, c.ID, when(c.HasDefault(), defaultText(objects, c)), yesOrNo(!c.NotNull),
				choose(t.IsArray, "ARRAY", t.Base().String()), length, octets, precision, radix, scale, digits, typeName(t), c.ID,
			}
			rows.Add(append(append(values, identityValues(c)...), yesOrNo(table.Kind == catalog.Plain))...)
		}
	}
	return nil
}

func textLimits(t types.Type) (length, octets any) {
	const longestCharacter, longestValue = 4, 1 << 30
	switch {
	case !t.Is(types.Text) && !t.Is(types.Varchar) && !t.Is(types.Char):
		return nil, nil
	case t.HasMod:
		return t.Precision, longestCharacter * t.Precision
	}
	return nil, longestValue
}

func numberLimits(t types.Type) (precision, radix, scale any) {
	switch {
	case t.Is(types.Int2), t.Is(types.Int4), t.Is(types.Int8):
		return 8 * t.Size(), 2, 0
	case t.Is(types.Float4):
		return 24, 2, nil
	case t.Is(types.Float8):
		return 53, 2, nil
	case t.Is(types.Numeric):
		return when(t.HasMod, t.Precision), 10, when(t.HasMod, t.Scale)
	}
	return nil, nil, nil
}

func fillTableConstraints(scope *query.Scope, rows *system.Rows) error {
	for _, c := range scope.Objects().Constraints {
		rows.Add(c.Table.Schema, c.Name, c.Table.Schema, c.Table.Name, constraintType(c), when(c.Index != nil && !c.Index.Primary, "YES"))
	}
	return nil
}

func fillCheckConstraints(scope *query.Scope, rows *system.Rows) error {
	for _, c := range scope.Objects().Constraints {
		if c.Index == nil {
			rows.Add(c.Table.Schema, c.Name, checkText(c))
		}
	}
	return nil
}

func fillKeyColumns(scope *query.Scope, rows *system.Rows) error {
	for _, c := range scope.Objects().Constraints {
		if c.Index != nil {
			addKeyColumns(rows, c)
		}
	}
	return nil
}

func addKeyColumns(rows *system.Rows, key *object.Constraint) {
	for c := range attributes(key.Index) {
		rows.Add(key.Table.Schema, key.Name, key.Table.Schema, key.Table.Name, c.Name, c.ID)
	}
}

func fillConstraintColumns(scope *query.Scope, rows *system.Rows) error {
	for _, c := range scope.Objects().Constraints {
		columns, err := c.Columns()
		if err != nil {
			return err
		}
		for _, id := range columns {
			rows.Add(c.Table.Schema, c.Table.Name, c.Table.Column(id).Name, c.Table.Schema, c.Name)
		}
	}
	return nil
}
