package text

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("quote_ident(text) text total", function.Append1(func(dst []byte, s string) ([]byte, error) {
		return AppendIdentifier(dst, s), nil
	}))
	literal := function.OnText(function.Rows(func(out *column.Vector, r *function.Row) error {
		if r.IsNull(0) {
			out.AppendString("NULL")
		} else {
			out.Data = appendLiteral(out.Data, r.Str(0))
			out.EndValue()
		}
		return nil
	}))
	for _, t := range []string{"text", "anyelement"} {
		function.Register("quote_literal("+t+") text prints total", literal)
		function.Register("quote_nullable("+t+") text prints total lax", literal)
	}
}

// AppendIdentifier appends a name, in double quotes if SQL would otherwise read it differently.
func AppendIdentifier(dst []byte, name string) []byte {
	_, isKeyword := slices.BinarySearch(keywords, name)
	if name != "" && name[0] > '9' && !isKeyword && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == "" {
		return append(dst, name...)
	}
	return appendQuoted(dst, name, '"', '"')
}

func appendLiteral(dst []byte, s string) []byte {
	if strings.Contains(s, `\`) {
		dst = append(dst, 'E')
	}
	return appendQuoted(dst, s, '\'', '\\')
}

// appendQuoted doubles each quote, and each of one more character.
func appendQuoted(dst []byte, s string, quote, also byte) []byte {
	dst = append(dst, quote)
	for _, c := range []byte(s) {
		if c == quote || c == also {
			dst = append(dst, c)
		}
		dst = append(dst, c)
	}
	return append(dst, quote)
}

// keywords are those that PostgreSQL 17 reserves in any way, sorted.
var keywords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case
	cast char character check coalesce collate collation column concurrently constraint create cross
	current_catalog current_date current_role current_schema current_time current_timestamp current_user dec
	decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign
	freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect
	interval into is isnull join json json_array json_arrayagg json_exists json_object json_objectagg json_query
	json_scalar json_serialize json_table json_value lateral leading least left like limit localtime
	localtimestamp merge_action national natural nchar none normalize not notnull null nullif numeric offset on
	only or order out outer overlaps overlay placing position precision primary real references returning right
	row select session_user setof similar smallint some substring symmetric system_user table tablesample then
	time timestamp to trailing treat trim true union unique user using values varchar variadic verbose when where
	window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
	xmlserialize xmltable`)
