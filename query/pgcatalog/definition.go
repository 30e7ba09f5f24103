package pgcatalog

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/object"
)

// Definitions are printed from the SQL that the catalog keeps. They mean what PostgreSQL's do, but lack the casts and
// inner parentheses that it adds.

func init() {
	register("format_type(oid, int4) text lax", formatType)
	register("pg_get_expr(text, oid, bool = false) text", func(c call) (any, error) { return c.Str(0), nil })
	register("pg_get_viewdef(oid, bool = false) text", viewDefinition)
	register("pg_get_viewdef(oid, int4) text", viewDefinition)
	register("pg_get_viewdef(text, bool = false) text", viewDefinition)
	register("pg_get_indexdef(oid) text", func(c call) (any, error) { return indexDefinition(c, 0, false), nil })
	register("pg_get_indexdef(oid, int4, bool) text", func(c call) (any, error) {
		return indexDefinition(c, c.Int(1), function.Arg[bool](c.Row, 2)), nil
	})
	register("pg_get_constraintdef(oid, bool = false) text", constraintDefinition)
	register("pg_get_function_result(oid) text", describeRoutine(resultText))
	register("pg_get_function_arguments(oid) text", describeRoutine(parameterText))
	register("pg_get_function_identity_arguments(oid) text", describeRoutine(parameterText))
}

func formatType(c call) (any, error) {
	if c.IsNull(0) {
		return nil, nil
	}
	t, known := types.ByOID(uint32(c.oid(0)))
	switch {
	case !known:
		return choose(c.oid(0) == 0, "-", "???"), nil
	case c.IsNull(1):
		return t.String(), nil
	case t.Kind == types.Char && c.Int(1) < 0: // "character" would mean character(1)
		return "bpchar" + choose(t.IsArray, "[]", ""), nil
	}
	return t.WithTypmod(int32(c.Int(1))).String(), nil
}

var stringLiteral = regexp.MustCompile(`^'([^']|'')*'$`)

// defaultText gives a bare string its type, since tools look for that.
func defaultText(names object.Names, c catalog.Column) string {
	if c.Generation() == catalog.Serial {
		return serialDefault(names, c.Sequence)
	}
	if t := c.Type.Base(); stringLiteral.MatchString(c.Default) {
		return c.Default + "::" + choose(t.Is(types.Char), "bpchar", t.String())
	}
	return c.Default
}

func checkText(c *object.Constraint) string { return "(" + c.Expr + ")" }

func queryText(table *catalog.Table) string { return " " + table.Query.SQL + ";" }

func viewDefinition(c call) (any, error) {
	r, err := c.relation(0)
	if r == nil || !r.IsTable() || r.Table.Query == nil {
		return nil, err
	}
	return queryText(r.Table), nil
}

func columnNames(index *object.Relation) (names []string) {
	for c := range attributes(index) {
		names = append(names, object.Quote(c.Name))
	}
	return names
}

// indexDefinition returns the statement that makes an index, or with a number the name of that column.
func indexDefinition(c call, number int, pretty bool) any {
	index := object.Find[object.Relation](c.Directory, c.oid(0))
	if index == nil || index.Key == nil {
		return nil
	}
	names, table := columnNames(index), object.Find[object.Relation](c.Directory, int64(index.Table.ID))
	switch {
	case number < 0 || number > len(names):
		return ""
	case number > 0:
		return names[number-1]
	}
	return fmt.Sprintf("CREATE %sINDEX %s ON %s %s", choose(index.Unique, "UNIQUE ", ""), object.Quote(index.Name),
		choose(pretty, c.Spell(table), table.Qualified()), object.IndexClause(index.Table, index.Index))
}

func constraintType(c *object.Constraint) string {
	if c.Index == nil {
		return "CHECK"
	}
	return choose(c.Index.Primary, "PRIMARY KEY", "UNIQUE")
}

func constraintDefinition(c call) (any, error) {
	switch constraint := object.Find[object.Constraint](c.Directory, c.oid(0)); {
	case constraint == nil:
		return nil, nil
	case constraint.Index != nil:
		return constraintType(constraint) + " (" + strings.Join(columnNames(constraint.Index), ", ") + ")", nil
	case function.Arg[bool](c.Row, 1):
		return "CHECK " + checkText(constraint), nil
	default:
		return "CHECK (" + checkText(constraint) + ")", nil
	}
}

func describeRoutine(describe func(*function.Signature) string) func(call) (any, error) {
	return func(c call) (any, error) {
		if r := object.FindRoutine(c.oid(0)); r != nil && r.Signature != nil {
			return describe(r.Signature), nil
		}
		return nil, nil
	}
}

func resultText(s *function.Signature) string {
	if s.Columns != nil {
		return "TABLE(" + listText(s.Columns) + ")"
	}
	return choose(s.ReturnsSet, "SETOF ", "") + s.Result.String()
}

func parameterText(s *function.Signature) string {
	return listText(s.Params) + choose(s.Variadic, ", ...", "")
}

func listText(params []function.Param) string {
	texts := make([]string, len(params))
	for i, p := range params {
		texts[i] = strings.TrimSpace(p.Name + " " + p.String())
	}
	return strings.Join(texts, ", ")
}
