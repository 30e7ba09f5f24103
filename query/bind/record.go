package bind

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// record is a row: ROW(...), a relation's whole row, or the result of a function with several columns. No type
// holds one, so it can only be compared, tested for NULL, taken apart, counted or made into JSON.
type record struct {
	fields []*field
	// present is nil, or is NULL where an outer join has made the row itself NULL.
	present plan.Expr
	// constructed says that the row is written out, as ROW(...), in the place where it is used.
	constructed bool
}

func (*record) Type() types.Type { return types.Unknown.Type() }

func refuseRecord(e plan.Expr, at int32) {
	if _, isRow := e.(*record); isRow {
		raise(sqlerr.Unsupported("a value of type record").WithHint("Name the row's columns, or convert it with to_json.").At(at))
	}
}

// scalar returns e, unless it is a row.
func scalar(e plan.Expr, node *pg.Node) plan.Expr {
	if _, isRow := e.(*record); isRow {
		refuseRecord(e, location(node))
	}
	return e
}

// mapValues applies f to each expression in the row, and in the rows that it holds.
func (r *record) mapValues(f func(plan.Expr) plan.Expr) *record {
	result := &record{constructed: r.constructed, fields: mapped(r.fields, func(old *field) *field {
		if inner, ok := old.expr.(*record); ok {
			return &field{name: old.name, expr: inner.mapValues(f)}
		}
		return &field{name: old.name, expr: f(old.expr)}
	})}
	if r.present != nil {
		result.present = f(r.present)
	}
	return result
}

// flatten returns the expressions in a row, or else e.
func flatten(e plan.Expr) (values []plan.Expr) {
	row, ok := e.(*record)
	if !ok {
		return []plan.Expr{e}
	}
	row.mapValues(func(e plan.Expr) plan.Expr {
		values = append(values, e)
		return e
	})
	return values
}

func (r *record) isAbsent() plan.Expr {
	if r.present == nil {
		return plan.Bool(false)
	}
	return &plan.IsNull{Arg: r.present}
}

func (s *scope) row(n *pg.RowExpr) *record {
	row := &record{constructed: true}
	add := func(e plan.Expr) {
		row.fields = append(row.fields, &field{name: "f" + strconv.Itoa(len(row.fields)+1), expr: e})
		checkTargetCount(len(row.fields))
	}
	for _, arg := range n.Args {
		fields, expanded := s.star(arg)
		if !expanded {
			add(s.value(arg))
		}
		for _, f := range fields {
			add(f.expr)
		}
	}
	return row
}

func (s *scope) wholeRow(r *relation, level *scope, at int32) plan.Expr {
	for _, f := range r.fields {
		s.mention(level, f.use(), at)
	}
	if r.scalar {
		return r.fields[0].expr
	}
	row := &record{fields: r.fields}
	if r.row != nil {
		row.fields = r.row
	}
	if r.side != nil {
		r.side.present = cmp.Or(r.side.present, plan.NewColumn("present", types.Bool.Type()))
		row.present = r.side.present
	}
	return row
}

func asRecord(e plan.Expr, name string, at int32) *record {
	row, ok := e.(*record)
	if !ok {
		fail(at, sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, e.Type().Base())
	}
	return row
}

func selectField(e plan.Expr, name string, at int32) plan.Expr {
	f := findField(asRecord(e, name, at).fields, name, at)
	if f == nil {
		fail(at, sqlerr.UndefinedColumn, `could not identify column "%s" in record data type`, name)
	}
	return f.expr
}

// pairUp matches the values of two rows. It returns false unless both are rows.
func pairUp(left, right plan.Expr, at int32) (pairs [][2]plan.Expr, ok bool) {
	l, leftIsRow := left.(*record)
	r, rightIsRow := right.(*record)
	if !leftIsRow || !rightIsRow {
		return nil, false
	}
	if len(l.fields) != len(r.fields) {
		fail(at, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	for i := range l.fields {
		pairs = append(pairs, [2]plan.Expr{l.fields[i].expr, r.fields[i].expr})
	}
	return pairs, true
}

// compareRows compares value by value. An ordering is settled by the first pair that is unequal or has a NULL.
func (s *scope) compareRows(operator string, at int32, pairs [][2]plan.Expr) plan.Expr {
	test := func(pair [2]plan.Expr) plan.Expr { return s.apply(operator, at, pair[0], pair[1]) }
	switch {
	case len(pairs) == 0:
		fail(at, sqlerr.FeatureNotSupported, "cannot compare rows of zero length")
	case len(pairs) == 1:
		return s.compare(operator, at, scalar(pairs[0][0], nil), pairs[0][1])
	case operator == "=":
		return plan.AllOf(mapped(pairs, test)...)
	case operator == "<>":
		return plan.AnyOf(mapped(pairs, test)...)
	case negations[operator] == "":
		fail(at, sqlerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", operator)
	}
	left, right := s.once(pairs[0][0], at), s.once(pairs[0][1], at)
	settled := s.apply(operator[:1], at, left, right)
	tied := s.apply("=", at, s.again(left), s.again(right))
	return plan.AnyOf(settled, plan.AllOf(tied, s.compareRows(operator, at, pairs[1:])))
}

// compareRecords compares rows as values of type record, within which NULL equals NULL.
func (s *scope) compareRecords(operator string, at int32, left, right *record) plan.Expr {
	if operator != "=" && operator != "<>" {
		unsupported(at, "operator %s on a whole row", operator)
	}
	test := negateIf(operator == "<>", s.same(left, right, at))
	return plan.If(plan.AnyOf(left.isAbsent(), right.isAbsent()), plan.Null(test.Type()), test)
}

// jsonOfRows lists the functions that take a row as an object, and the type in which they take it.
var jsonOfRows = map[string]types.Kind{
	"to_json": types.JSON, "json_agg": types.JSON, "json_object_agg": types.JSON, "json_build_object": types.JSON, "json_build_array": types.JSON,
	"to_jsonb": types.JSONB, "jsonb_agg": types.JSONB, "jsonb_object_agg": types.JSONB, "jsonb_build_object": types.JSONB, "jsonb_build_array": types.JSONB,
	"row_to_json": types.JSON,
}

// rowArgument returns what stands for a row among the arguments of a function.
func (s *scope) rowArgument(name string, n *pg.FuncCall, row *record, node *pg.Node) plan.Expr {
	kind, takesObject := jsonOfRows[name]
	switch {
	case name == "count" && !n.AggDistinct:
		return cmp.Or(row.present, plan.Expr(plan.Bool(true)))
	case name == "count":
		kind = types.JSONB
	case !takesObject:
		return scalar(row, node)
	}
	return s.cast(s.objectText(row, n.Location), kind.Type(), function.Explicit)
}

// objectText spells a row as a JSON object.
func (s *scope) objectText(row *record, at int32) plan.Expr {
	var pieces []plan.Expr
	var key bytes.Buffer
	encoder := json.NewEncoder(&key)
	encoder.SetEscapeHTML(false)
	for i, f := range row.fields {
		if key.Reset(); i > 0 {
			key.WriteByte(',')
		}
		check(encoder.Encode(f.name), at)
		var value plan.Expr
		if inner, ok := f.expr.(*record); ok {
			value = s.objectText(inner, at)
		} else {
			value = s.cast(s.apply("to_json", at, s.typed(f.expr)), types.Text.Type(), function.Explicit)
		}
		pieces = append(pieces, textConstant(strings.TrimSpace(key.String())+":"), plan.OrElse(value, textConstant("null")))
	}
	object := s.apply("concat", at, slices.Concat([]plan.Expr{textConstant("{")}, pieces, []plan.Expr{textConstant("}")})...)
	if row.present == nil {
		return object
	}
	return plan.If(row.isAbsent(), plan.Null(object.Type()), object)
}
