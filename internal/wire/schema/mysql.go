package schema

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/types"
)

// mySQLKinds gives the kind for a type, and for the same type unsigned. A MySQL time can be negative, or more than a day.
var mySQLKinds = map[string][2]types.Kind{
	"tinyint": {types.Int2, types.Int2}, "smallint": {types.Int2, types.Int4}, "mediumint": {types.Int4, types.Int4},
	"int": {types.Int4, types.Int8}, "integer": {types.Int4, types.Int8}, "bigint": {types.Int8, types.Numeric},
	"bool": {types.Int2}, "boolean": {types.Int2}, "year": {types.Int2}, "bit": {types.Numeric}, "serial": {types.Numeric},
	"float": {types.Float4, types.Float4}, "double": {types.Float8, types.Float8}, "real": {types.Float8, types.Float8},
	"date": {types.Date}, "time": {types.Interval}, "datetime": {types.Timestamp}, "timestamp": {types.TimestampTZ},
	"json": {types.JSONB}, "binary": {types.Bytea}, "varbinary": {types.Bytea},
	"tinyblob": {types.Bytea}, "blob": {types.Bytea}, "mediumblob": {types.Bytea}, "longblob": {types.Bytea},
}

var (
	mySQLType   = regexp.MustCompile(`(?s)^(\w*)\s*(?:\((.*)\))?(.*)`)
	mySQLSymbol = regexp.MustCompile(`'(?:[^']|'')*'`)
)

// ParseMySQL returns the schema of a string that holds a value of a MySQL type, such as "decimal(12,2) unsigned".
func ParseMySQL(declared string) *Node {
	parts := mySQLType.FindStringSubmatch(declared)
	name, arguments, n := strings.ToLower(parts[1]), parts[2], &Node{Type: String, Name: declared}
	switch name {
	case "decimal", "numeric":
		precision, scale, _ := strings.Cut(strings.ReplaceAll(arguments, " ", ""), ",")
		p, _ := strconv.Atoi(precision)
		s, _ := strconv.Atoi(scale)
		n.Declared = numeric(p, s)
	case "enum", "set":
		if n.Meaning = Choice; name == "set" {
			n.Meaning = Choices
		}
		for _, symbol := range mySQLSymbol.FindAllString(arguments, -1) {
			n.Symbols = append(n.Symbols, strings.ReplaceAll(symbol[1:len(symbol)-1], "''", "'"))
		}
	default:
		if n.Declared = mySQLKinds[name][0].Type(); strings.Contains(strings.ToLower(parts[3]), "unsigned") {
			n.Declared = mySQLKinds[name][1].Type()
		}
	}
	return n
}
