package orc

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// kind is an ORC type, as the footer numbers it.
type kind uint64

const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
)

var scalarKinds = map[kind]types.Kind{
	kindBoolean: types.Bool, kindByte: types.Int2, kindShort: types.Int2, kindInt: types.Int4, kindLong: types.Int8,
	kindFloat: types.Float4, kindDouble: types.Float8, kindString: types.Text, kindBinary: types.Bytea,
	kindTimestamp: types.Timestamp, kindDecimal: types.Numeric, kindDate: types.Date, kindVarchar: types.Varchar,
	kindChar: types.Char, kindInstant: types.TimestampTZ,
}

const (
	maxDepth     = 100
	maxPrecision = 38
	// maxDeclaredLength is PostgreSQL's limit on the n of varchar(n).
	maxDeclaredLength = 10 << 20
)

// node is a column of the type tree, which the footer lists in preorder.
type node struct {
	column   int
	kind     kind
	field    datafile.Field
	children []*node
}

type schemaReader struct {
	parser
	listed []message
	next   int
}

func (f *file) readSchema(listed []message) error {
	r := schemaReader{listed: listed}
	root := r.node(0, "", 0)
	if r.malformed {
		return f.damaged("its types do not form a tree")
	}
	if root.kind != kindStruct {
		return sqlerr.Unsupported("an ORC file whose rows are not structs, as in %s,", f.object.Location)
	}
	f.columns, f.top, f.fields = r.next, root.children, root.field.Members
	return nil
}

func (r *schemaReader) node(column uint64, name string, depth int) *node {
	n := &node{column: r.next, field: datafile.Field{Name: name, ID: -1}}
	if column != uint64(r.next) || r.next >= len(r.listed) || depth > maxDepth {
		r.malformed = true
		return n
	}
	m := r.listed[r.next]
	r.next++
	n.kind = kind(m.unsigned(1))
	attributes := map[string]string{}
	for pair := range r.each(m, 7) {
		attributes[string(pair.bytes(1))] = string(pair.bytes(2))
	}
	if id, err := strconv.ParseInt(cmp.Or(attributes["iceberg.id"], attributes["paimon.id"]), 10, 32); err == nil {
		n.field.ID = int32(id)
	}
	children := r.integers(m, 2)
	var names []string
	switch n.kind {
	case kindList:
		n.field.Shape, names = datafile.List, []string{"element"}
	case kindMap:
		n.field.Shape, names = datafile.Map, []string{"key", "value"}
	case kindStruct:
		n.field.Shape = datafile.Row
		for _, member := range m.repeated(3) {
			names = append(names, string(member))
		}
	case kindUnion:
		n.field.Unsupported, names = "ORC union", make([]string, len(children))
	default:
		n.field.Type, n.field.Unsupported = scalarType(n.kind, m, attributes)
	}
	if len(children) != len(names) {
		r.malformed = true
		return n
	}
	for i, child := range children {
		n.adopt(r.node(child, names[i], depth+1))
	}
	if n.field.Shape != datafile.Scalar {
		n.field.Type = datafile.TypeOf(n.field.Shape, n.field.Members)
	}
	return n
}

func (n *node) adopt(child *node) {
	n.children, n.field.Members = append(n.children, child), append(n.field.Members, child.field)
	n.field.Unsupported = cmp.Or(n.field.Unsupported, child.field.Unsupported)
}

func scalarType(k kind, m message, attributes map[string]string) (t types.Type, unsupported string) {
	scalar, known := scalarKinds[k]
	length, precision, scale := m.unsigned(4), m.unsigned(5), m.unsigned(6)
	switch {
	case !known:
		return t, fmt.Sprintf("ORC type %d", k)
	case k == kindLong && attributes["iceberg.long-type"] == "TIME":
		return types.Time.Type(), ""
	case k == kindBinary && attributes["iceberg.binary-type"] == "UUID":
		return types.UUID.Type(), ""
	case k == kindDecimal && (precision > maxPrecision || scale > maxPrecision):
		return t, fmt.Sprintf("ORC decimal(%d,%d)", precision, scale)
	case k == kindDecimal && precision > 0:
		return scalar.Type().WithMod(int(precision), int(scale)), ""
	case (k == kindChar || k == kindVarchar) && length > 0 && length <= maxDeclaredLength:
		return scalar.Type().WithMod(int(length), 0), ""
	}
	return scalar.Type(), ""
}
