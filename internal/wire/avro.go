package wire

import (
	"encoding/binary"
	"iter"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// Avro's values are found in place, as JSON's are. The functions here return the index after a value, or -1 if the data
// does not fit the schema.

var errAvro = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the message does not fit its Avro schema")

// AvroScanner finds fields in the messages of one schema, for one goroutine.
type AvroScanner struct {
	root  avroStep
	found Document
}

// avroStep says where the token of a value goes, and for a record that is looked into those of its fields.
type avroStep struct {
	node   *schema.Node
	slot   int // or -1
	fields []avroStep
}

// NewAvro returns a scanner for the fields of the outermost record.
func NewAvro(node *schema.Node, fields []Field) *AvroScanner {
	return &AvroScanner{root: newAvroStep(node, fields, -1), found: Document{Tokens: make([]Token, Slots(fields))}}
}

func newAvroStep(node *schema.Node, wanted []Field, slot int) avroStep {
	step, record := avroStep{node: node, slot: slot}, node.Resolved()
	if record.Type != schema.Struct || len(wanted) == 0 && slot >= 0 {
		return step
	}
	step.fields = make([]avroStep, len(record.Fields))
	for i, f := range record.Fields {
		step.fields[i] = avroStep{node: f.Node, slot: -1}
	}
	for _, field := range wanted {
		if i := schema.Find(record.Fields, func(f schema.Field) string { return f.Name }, field.Name); i >= 0 &&
			(step.fields[i].slot < 0 || record.Fields[i].Name == field.Name) {
			step.fields[i] = newAvroStep(record.Fields[i].Node, field.Fields, slot+1)
		}
		slot += 1 + Slots(field.Fields)
	}
	return step
}

// Scan checks a message and finds the fields in it. It also returns the whole, which is an Object if it is a record.
func (s *AvroScanner) Scan(doc []byte) (*Document, Value, error) {
	clear(s.found.Tokens)
	whole, end := s.root.scan(doc, 0, s.found.Tokens)
	if end != len(doc) {
		return nil, Value{}, errAvro
	}
	s.found.Kind, s.found.Layout = whole.Kind, doc
	return &s.found, whole.In(doc), nil
}

func (s *avroStep) scan(doc []byte, at int, tokens []Token) (Token, int) {
	if s.fields == nil {
		return avroValue(s.node, doc, at, 0)
	}
	if s.node.Type == schema.Union {
		var branch *schema.Node
		if branch, at = avroBranch(s.node, doc, at); at < 0 || branch.Type == schema.Null {
			return Token{Kind: Null}, at
		}
	}
	for i := 0; i < len(s.fields) && at >= 0; i++ {
		var token Token
		field := &s.fields[i]
		if field.fields == nil {
			token, at = avroValue(field.node, doc, at, 0)
		} else {
			token, at = field.scan(doc, at, tokens)
		}
		if field.slot >= 0 {
			tokens[field.slot] = token
		}
	}
	return Token{Kind: Object}, at
}

func avroLong(doc []byte, at int) (int64, int) {
	if at < len(doc) && doc[at] < 0x80 {
		return int64(doc[at]>>1) ^ -int64(doc[at]&1), at + 1
	}
	n, size := binary.Varint(doc[at:])
	if size <= 0 {
		return 0, -1
	}
	return n, at + size
}

func avroBranch(union *schema.Node, doc []byte, at int) (*schema.Node, int) {
	i, at := avroLong(doc, at)
	if at < 0 || uint64(i) >= uint64(len(union.Branches)) {
		return nil, -1
	}
	return union.Branches[i], at
}

func avroValue(n *schema.Node, doc []byte, at, depth int) (Token, int) {
	if n.Type == schema.Union && n.Resolved() != n {
		if n, at = avroBranch(n, doc, at); at < 0 {
			return Token{}, -1
		}
	}
	var kind Kind
	var size int64
	switch n.Type {
	case schema.Null:
		kind = Null
	case schema.Boolean:
		kind, size = Flag, 1
	case schema.Int16, schema.Int32, schema.Int64:
		for end := at; end < min(len(doc), at+binary.MaxVarintLen64); end++ {
			if doc[end] < 0x80 {
				return Token{uint32(at), uint32(end + 1), Varint}, end + 1
			}
		}
		return Token{}, -1
	case schema.Float:
		kind, size = Float, 4
	case schema.Double:
		kind, size = Float, 8
	case schema.Fixed:
		kind, size = Bytes, int64(n.Size)
	case schema.String:
		kind = Text
		size, at = avroLong(doc, at)
	case schema.Bytes:
		kind = Bytes
		size, at = avroLong(doc, at)
	default:
		return avroPacked(n, doc, at, depth+1)
	}
	if at < 0 || uint64(size) > uint64(len(doc)-at) {
		return Token{}, -1
	}
	return Token{uint32(at), uint32(at + int(size)), kind}, at + int(size)
}

func avroPacked(n *schema.Node, doc []byte, start, depth int) (Token, int) {
	at := start
	switch {
	case depth > maxDepth:
		at = -1
	case n.Type == schema.Enum:
		var symbol int64
		if symbol, at = avroLong(doc, at); uint64(symbol) >= uint64(len(n.Symbols)) {
			at = -1
		}
	case n.Type == schema.Union:
		if n, at = avroBranch(n, doc, at); at >= 0 && n.Type == schema.Null {
			return Token{Kind: Null}, at
		} else if at >= 0 {
			_, at = avroValue(n, doc, at, depth)
		}
	case n.Type == schema.Struct:
		for i := 0; i < len(n.Fields) && at >= 0; i++ {
			_, at = avroValue(n.Fields[i].Node, doc, at, depth)
		}
	default:
		at = avroBlocks(n, doc, at, depth, func(_, _ Token) bool { return true })
	}
	return Token{uint32(start), uint32(at), Packed}, at
}

// avroBlocks visits the items of an array or the entries of a map. Items can take no bytes, so that a short message
// could hold any number; it may have no more than it has bytes.
func avroBlocks(n *schema.Node, doc []byte, at, depth int, visit func(key, item Token) bool) int {
	for room := int64(len(doc) - at); ; {
		var count int64
		if count, at = avroLong(doc, at); count < 0 {
			count = -count
			_, at = avroLong(doc, at)
		}
		if at < 0 || count == 0 {
			return at
		} else if room -= count; count < 0 || room < 0 {
			return -1
		}
		for range count {
			var key, item Token
			if n.Type == schema.Map {
				key, at = avroValue(mapKey, doc, at, depth)
			}
			if at >= 0 {
				item, at = avroValue(n.Items, doc, at, depth)
			}
			if at < 0 || !visit(key, item) {
				return -1
			}
		}
	}
}

var mapKey = &schema.Node{Type: schema.String}

// Items yields the elements of an Array, or of a Packed array whose schema is n.
func (v Value) Items(n *schema.Node) iter.Seq[Value] {
	if v.Kind == Array {
		return v.Elements()
	}
	return func(yield func(Value) bool) {
		avroBlocks(n, v.Raw, 0, 0, func(_, item Token) bool { return yield(item.In(v.Raw)) })
	}
}

// Symbol returns the text of a Packed enum.
func (v Value) Symbol(enum *schema.Node) string {
	i, _ := avroLong(v.Raw, 0)
	return enum.Symbols[i]
}

// Branch returns the value within a Packed union, and the place of its schema among the branches.
func (v Value) Branch(union *schema.Node) (Value, int) {
	i, at := avroLong(v.Raw, 0)
	token, _ := avroValue(union.Branches[i], v.Raw, at, 0)
	return token.In(v.Raw), int(i)
}
