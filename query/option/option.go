// Package option reads the option lists of statements, such as those of COPY, EXPLAIN and CREATE TABLE.
package option

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/settings"
)

// Text returns an option's value, whether it was written as a string, a number or a word.
func Text(o *pg.DefElem) (string, error) {
	switch arg := o.Arg.GetNode().(type) {
	case *pg.Node_String_:
		return arg.String_.Sval, nil
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival)), nil
	case *pg.Node_Float:
		return arg.Float.Fval, nil
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval), nil
	case *pg.Node_TypeName:
		// The grammar takes a bare word for the name of a type.
		if name := arg.TypeName; len(name.Typmods) == 0 && len(name.ArrayBounds) == 0 {
			return strings.Join(Names(name.Names), "."), nil
		}
	}
	return "", sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", o.Defname).At(o.Location)
}

// Bool returns the value of a boolean option, which is true if it has none.
func Bool(o *pg.DefElem) (bool, error) {
	text, _ := Text(o)
	value, ok := settings.ParseBool(text)
	if o.Arg != nil && !ok {
		return false, sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", o.Defname).At(o.Location)
	}
	return value || o.Arg == nil, nil
}

// Word returns the value of an option that is one of some lower-case words.
func Word(o *pg.DefElem, words ...string) (string, error) {
	text, err := Text(o)
	if word := strings.ToLower(text); err != nil || slices.Contains(words, word) {
		return word, err
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, "%s %q not recognized", o.Defname, text).
		WithHint("Available values: %s.", strings.Join(words, ", ")).At(o.Location)
}

// Names returns the strings of a list of names.
func Names(list []*pg.Node) []string {
	names := make([]string, len(list))
	for i, node := range list {
		names[i] = node.GetString_().GetSval()
	}
	return names
}
