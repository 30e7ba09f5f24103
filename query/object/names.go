package object

import (
	"strconv"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/function/text"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/settings"
)

// noObject is how the OID 0 is spelt.
const noObject = "-"

// Names is a directory as it looks along a search path.
type Names struct {
	*Directory
	path []string
	// Temporary is the schema of the session's temporary tables.
	Temporary string
}

// Along returns the directory's names for a session's search path and temporary schema.
func (d *Directory) Along(path []string, temporary string) Names { return Names{d, path, temporary} }

// OfOtherSession reports whether a schema holds the temporary tables of another session.
func (n Names) OfOtherSession(schema string) bool {
	return bind.IsTemporary(schema) && schema != n.Temporary
}

// Relation returns the relation with a name, or nil. An empty schema stands for the search path.
func (n Names) Relation(schema, name string) *Relation {
	for _, schema := range bind.Path(schema, n.path, n.Temporary) {
		if r := n.byName[[2]string{schema, name}]; r != nil {
			return r
		}
	}
	return nil
}

// Visible reports whether a relation can be named without its schema.
func (n Names) Visible(r *Relation) bool { return n.Relation("", r.Name) == r }

// Quote spells an identifier as SQL must.
func Quote(name string) string { return string(text.AppendIdentifier(nil, name)) }

// Qualified spells a relation with its schema.
func (r *Relation) Qualified() string {
	return Quote(r.Table.Schema) + "." + Quote(r.Name)
}

// Spell returns the shortest name that SQL knows a relation by.
func (n Names) Spell(r *Relation) string {
	if n.Visible(r) {
		return Quote(r.Name)
	}
	return r.Qualified()
}

// Encoder returns the encoder of the text format of t, whose kind names objects.
func (n Names) Encoder(t types.Type) codec.Encoder {
	if t.IsArray {
		return codec.TextArrayEncoder(n.Encoder(t.Elem()))
	}
	return func(buf []byte, v *column.Vector, row int) []byte {
		return append(buf, n.name(t.Kind, column.Values[int64](v)[row])...)
	}
}

func (n Names) name(kind types.Kind, oid int64) string {
	if oid == 0 {
		return noObject
	}
	switch kind {
	case types.RegClass:
		if r := Find[Relation](n.Directory, oid); r != nil {
			return n.Spell(r)
		}
	case types.RegNamespace:
		if schema := Find[catalog.Schema](n.Directory, oid); schema != nil {
			return Quote(schema.Name)
		}
	case types.RegType:
		if t, known := types.ByOID(uint32(oid)); known {
			return t.String()
		} else if oid == BitOID {
			return "bit"
		}
	default:
		if r := FindRoutine(oid); r != nil && len(routinesNamed(r.Name)) > 1 {
			return CatalogSchema + "." + Quote(r.Name)
		} else if r != nil {
			return Quote(r.Name)
		}
	}
	return strconv.FormatInt(oid, 10)
}

// ParseText appends a value in the text format to dst, whose kind names objects.
func (n Names) ParseText(dst *column.Vector, text string) error {
	if !dst.Type.IsArray {
		oid, err := n.LookUp(dst.Type.Kind, text)
		if err == nil {
			column.Append(dst, oid)
		}
		return err
	}
	list := column.New(types.Text.Array())
	if err := codec.ParseText(list, text, time.UTC); err != nil {
		return err
	}
	for i := range list.Elems.Len() {
		if list.Elems.IsNull(i) {
			dst.Elems.AppendNull()
		} else if err := n.ParseText(dst.Elems, list.Elems.Str(i)); err != nil {
			return err
		}
	}
	dst.EndList()
	return nil
}

// LookUp returns the OID that a text of a kind such as regclass stands for.
func (n Names) LookUp(kind types.Kind, text string) (int64, error) {
	if text == noObject {
		return 0, nil
	}
	if oid, err := strconv.ParseUint(text, 10, 32); err == nil {
		return int64(oid), nil
	}
	if kind == types.RegType && text == "bit" {
		return BitOID, nil
	} else if kind == types.RegType {
		t, err := parseType(text)
		return int64(t.OID()), err
	}
	schema, name, err := splitName(text)
	if err != nil {
		return 0, err
	}
	spelling := strings.TrimPrefix(schema+"."+name, ".")
	switch kind {
	case types.RegClass:
		if r := n.Relation(schema, name); r != nil {
			return int64(r.OID), nil
		}
		return 0, sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, spelling)
	case types.RegNamespace:
		if oid := n.SchemaID(name); oid != 0 && schema == "" {
			return int64(oid), nil
		}
		return 0, sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, spelling)
	}
	switch overloads := routinesNamed(name); {
	case overloads == nil || schema != "" && schema != CatalogSchema:
		return 0, sqlerr.New(sqlerr.UndefinedFunction, `function "%s" does not exist`, text)
	case len(overloads) > 1:
		return 0, sqlerr.New(sqlerr.AmbiguousFunction, `more than one function named "%s"`, text)
	default:
		return int64(overloads[0].OID), nil
	}
}

// splitName reads a name as SQL spells it, with or without its schema and database.
func splitName(text string) (schema, name string, err error) {
	parts, ok := settings.SplitNames(text, ".")
	switch {
	case !ok || len(parts) == 0:
		return "", "", sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	case len(parts) > 3:
		return "", "", sqlerr.New(sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", text)
	case len(parts) == 3 && parts[0] != settings.Database:
		return "", "", sqlerr.New(sqlerr.FeatureNotSupported, "cross-database references are not implemented: %s", text)
	case len(parts) == 1:
		return "", parts[0], nil
	}
	return parts[len(parts)-2], parts[len(parts)-1], nil
}

// parseType reads the name of a type. Its errors have no position, since the text is not the statement's.
func parseType(text string) (t types.Type, err error) {
	var expr *pg.Node
	if expr, err = parse.Expr("NULL::" + text); err != nil || expr.GetTypeCast().GetArg().GetAConst() == nil {
		return t, sqlerr.New(sqlerr.SyntaxError, `invalid type name "%s"`, text)
	}
	if t, err = bind.Type(expr.GetTypeCast().TypeName); err != nil {
		cause := sqlerr.From(err)
		return t, sqlerr.New(cause.Code, "%s", cause.Message)
	}
	return t, nil
}
