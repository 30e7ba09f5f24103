package sqlgen

import (
	"fmt"
	"strings"
)

// kind is a SQL type, together with what is known of its values.
type kind struct {
	name, sqlType string
	// values are few, so that they tie and join. Bars part them.
	values string
	// canonical is a format that makes equal values identical. It is empty if they already are.
	canonical string
	// Kinds of one family can be compared with each other.
	family string
	// narrower names a kind that a set operation turns into this one.
	narrower string
	// distance is an offset for a RANGE frame.
	distance string
}

var kinds = []*kind{
	{name: "bool", sqlType: "boolean", values: "true|false"},
	{name: "small", sqlType: "smallint", values: "0|1|2|3|-2", family: "number", distance: "1"},
	{name: "int", sqlType: "int", values: "0|1|1|2|2|3|4|-1", family: "number", narrower: "small", distance: "1"},
	{name: "bigint", sqlType: "bigint", values: "0|1|2|3|5|-1|100", family: "number", narrower: "int", distance: "2"},
	// A decimal always has two digits after the point.
	{name: "decimal", sqlType: "numeric(14,2)", values: "0|1|2|1.5|2.25|-0.75|99.99", family: "number", distance: "0.75"},
	{name: "numeric", sqlType: "numeric", values: "0|1|1.0|1.00|2|2.0|1.5|-0.001|12345.678", family: "number", canonical: "trim_scale(%s)", distance: "1"},
	// A float is a small multiple of a power of two, so sums do not round. A ratio is any other.
	{name: "float", sqlType: "float8", values: "0|-0|1|2|1.5|-0.25|8|2|1|NaN", family: "number", canonical: "(%s + 0)", distance: "0.5"},
	{name: "ratio", sqlType: "float8", values: "0|0.1|0.5|1", canonical: "(%s + 0)"},
	{name: "text", sqlType: "text", values: "a|a|b|ab|B||a |é|a,b|1", family: "string", narrower: "varchar"},
	{name: "varchar", sqlType: "varchar(5)", values: "a|b|ab|abc||b ", family: "string"},
	{name: "char", sqlType: "char(3)", values: "a|b|ab|abc|", family: "string"},
	{name: "date", sqlType: "date", values: "2024-01-31|2024-02-01|2024-02-29|2024-03-01|1999-12-31", family: "moment", distance: "interval '1 day'"},
	{
		name: "timestamp", sqlType: "timestamp", family: "moment", narrower: "date", distance: "interval '12 hours'",
		values: "2024-01-31 00:00|2024-01-31 12:00|2024-02-01 00:00|2024-02-29 23:59:59.5|1999-12-31 06:30",
	},
	{name: "instant", sqlType: "timestamptz", values: "2024-01-31 00:00Z|2024-01-31 14:00+02|2024-03-10 07:30Z", family: "moment", distance: "interval '1 month'"},
	{name: "time", sqlType: "time", values: "00:00|06:30|12:00|23:59:59.5"},
	{name: "interval", sqlType: "interval", values: "0|1 day|24 hours|1 month|30 days|-90 minutes|1 year 2 days", canonical: "justify_interval(make_interval(secs => extract(epoch FROM justify_interval(%s))))", distance: "interval '1 day'"},
	{name: "uuid", sqlType: "uuid", values: "00000000-0000-0000-0000-000000000001|80000000-0000-0000-0000-000000000000|0000000a-0000-0000-0000-000000000000"},
	{name: "ints", sqlType: "int[]", values: "{}|{1}|{1,2}|{2,1}|{1,NULL}|{3,3,0}"},
	{name: "texts", sqlType: "text[]", values: "{}|{a}|{a,b}|{NULL,ab}|{b,b}"},
	{name: "jsonb", sqlType: "jsonb", values: `{}|{"a": 1}|{"a": 2, "b": "a"}|{"a": [1, 2], "b": null}|[1, "a"]|null|1|"a"`},
}

func kindNamed(name string) *kind {
	for _, k := range kinds {
		if k.name == name {
			return k
		}
	}
	panic("no kind is named " + name)
}

var boolKind, intKind, bigintKind = kindNamed("bool"), kindNamed("int"), kindNamed("bigint")

func (k *kind) comparesWith(other *kind) bool {
	return k == other || k.family != "" && k.family == other.family
}

// value is an expression and its kind.
type value struct {
	sql  string
	kind *kind
	// private keeps it out of subqueries, where it would mean something else.
	private bool
}

func (v value) text() string { return v.sql }

// canonical returns a value that is the same for all that equal v.
func (v value) canonical() value {
	if v.kind.canonical != "" {
		v.sql = fmt.Sprintf(v.kind.canonical, v.sql)
	}
	return v
}

func kindsOf(values []value) []*kind { return each(values, func(v value) *kind { return v.kind }) }

func (g *Generator) literal(k *kind, nullPercent int) string {
	text := pick(g, strings.Split(k.values, "|"))
	switch {
	case g.chance(nullPercent):
		return "NULL::" + k.sqlType
	case k == boolKind, k == intKind && text[0] != '-':
		return text
	}
	return "'" + text + "'::" + k.sqlType
}
