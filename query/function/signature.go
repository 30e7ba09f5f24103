package function

import (
	"fmt"
	"strings"

	"github.com/tarndb/tarn/internal/types"
)

// Signature declares an overload. It is written as
//
//	name(parameter, ...) result attribute...
//
// A parameter is `[name] type [= default]`, and the last may end in "..." to stand for one or more
// arguments. A type is a pg_type name (int4, text[], bpchar) or the name of a Pseudo. The result of a
// set-returning function may be `(name type, ...)`. The attributes are:
//
//	zoned, stable, volatile   the Volatility
//	prints                    the Volatility of printing the arguments as text
//	total                     the function is Total
//	lax                       the function is not Strict
type Signature struct {
	Name     string
	Params   []Param
	Variadic bool
	Result   Param
	// Columns are the named results of a set-returning function.
	Columns    []Param
	ReturnsSet bool
	Volatility Volatility
	Strict     bool

	total, prints bool
}

// Param is a parameter or a result.
type Param struct {
	Name string
	// Type is unused if there is a Pseudo, except that Padded has Char.
	Type       types.Type
	Pseudo     Pseudo
	HasDefault bool
	Default    string
}

// Pseudo names a type that each call settles. Its values are PostgreSQL's names, except for Padded.
type Pseudo string

// The pseudo-types.
const (
	Any                Pseudo = "any"
	AnyElement         Pseudo = "anyelement"
	AnyNonArray        Pseudo = "anynonarray"
	AnyArray           Pseudo = "anyarray"
	AnyCompatible      Pseudo = "anycompatible"
	AnyCompatibleArray Pseudo = "anycompatiblearray"
	// Padded is bpchar for a function that needs the declared length, which the others' Args drop.
	Padded Pseudo = "padded"
)

// String spells the parameter's type as PostgreSQL does.
func (p Param) String() string {
	if p.isConcrete() {
		return p.Type.String()
	}
	return string(p.Pseudo)
}

func (p Param) isConcrete() bool { return p.Pseudo == "" || p.Pseudo == Padded }

func (p Param) isExactly(t types.Type) bool { return p.isConcrete() && p.Type == t.Base() }

// IsOperator reports whether name is an operator's symbol.
func IsOperator(name string) bool {
	return name != "" && strings.Trim(name, "+-*/<>=~!@#%^&|`?") == ""
}

// parseSignature panics on a malformed text, which is a fault in the program.
func parseSignature(text string) *Signature {
	name, rest, _ := strings.Cut(text, "(")
	params, rest, _ := strings.Cut(rest, ") ")
	s := &Signature{Name: name, Strict: true}
	params, s.Variadic = strings.CutSuffix(params, "...")
	s.Params = parseParams(params)
	if columns, ok := strings.CutPrefix(rest, "("); ok {
		columns, rest, _ = strings.Cut(columns, ")")
		s.Columns = parseParams(columns)
		s.Result = s.Columns[0]
	} else {
		var result string
		result, rest, _ = strings.Cut(rest, " ")
		s.Result = parseParam(result)
	}
	for attribute := range strings.FieldsSeq(rest) {
		s.setAttribute(attribute)
	}
	return s
}

func (s *Signature) setAttribute(attribute string) {
	switch attribute {
	case "zoned":
		s.Volatility = Zoned
	case "stable":
		s.Volatility = Stable
	case "volatile":
		s.Volatility = Volatile
	case "prints":
		s.prints = true
	case "total":
		s.total = true
	case "lax":
		s.Strict = false
	default:
		panic(fmt.Sprintf("function %s has the unknown attribute %q", s.Name, attribute))
	}
}

func parseParams(list string) []Param {
	if list == "" {
		return nil
	}
	params := make([]Param, 0, strings.Count(list, ",")+1)
	for text := range strings.SplitSeq(list, ", ") {
		params = append(params, parseParam(text))
	}
	return params
}

func parseParam(text string) Param {
	var p Param
	text, p.Default, p.HasDefault = strings.Cut(text, " = ")
	p.Default = strings.Trim(p.Default, "'")
	if name, typeName, named := strings.Cut(text, " "); named {
		p.Name, text = name, typeName
	}
	switch pseudo := Pseudo(text); pseudo {
	case Any, AnyElement, AnyNonArray, AnyArray, AnyCompatible, AnyCompatibleArray:
		p.Pseudo = pseudo
	case Padded:
		p.Pseudo, p.Type = pseudo, types.Char.Type()
	default:
		element, isArray := strings.CutSuffix(text, "[]")
		kind, ok := types.ByName(element)
		if !ok {
			panic(fmt.Sprintf("a signature has the unknown type %q", text))
		}
		p.Type = types.Type{Kind: kind, IsArray: isArray}
	}
	return p
}
