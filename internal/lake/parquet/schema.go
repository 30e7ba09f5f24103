package parquet

import (
	"cmp"
	"strings"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

// levels are a definition level and a repetition level.
type levels struct{ definition, repetition uint8 }

// node is a field and how its values are found. Where a leaf beneath it has an entry with a definition level of at
// least slot's and a repetition level of at most slot's, the field has a value, NULL below the level defined.
type node struct {
	field   datafile.Field
	slot    levels
	defined uint8
	members []*node
	leaf    *leaf // of a scalar
}

// leaf is a column of the file.
type leaf struct {
	element
	number int
	// deepest are the greatest levels, and slot is the least definition level at which an entry has a value or a NULL.
	deepest levels
	slot    uint8
	// width is the bytes in a physical value, a boolean taking one, or 0 if that varies.
	width   int
	sqlType types.Type
	convert converter
	// isOrdered says that its statistics, other than those of the older kind, follow the order of its type.
	isOrdered bool
}

// tree is an element with its children.
type tree struct {
	element
	children []*tree
	number   int // among the leaves
}

type schemaBuilder struct {
	footer *footer
	rest   []element
	leaves int
}

// buildSchema returns the top-level fields and the number of leaves.
func buildSchema(f *footer) ([]*node, int, error) {
	b := schemaBuilder{footer: f, rest: f.elements}
	root := b.parse(0)
	if root == nil || len(b.rest) > 0 {
		return nil, 0, damaged("its schema is damaged, or is nested more than %d deep", maxDepth)
	}
	columns := make([]*node, len(root.children))
	for i, child := range root.children {
		columns[i] = b.member(child, levels{}, 0)
	}
	return columns, b.leaves, nil
}

func (b *schemaBuilder) parse(depth int) *tree {
	if len(b.rest) == 0 || depth > maxDepth || codec.CheckText(b.rest[0].name) != nil {
		return nil
	}
	t := &tree{element: b.rest[0], number: b.leaves}
	b.rest = b.rest[1:]
	if t.element.children > 0 || depth == 0 {
		t.physical = -1
	} else if t.physical >= 0 {
		b.leaves++
	}
	for range t.element.children {
		child := b.parse(depth + 1)
		if child == nil {
			return nil
		}
		t.children = append(t.children, child)
	}
	return t
}

// member builds a field of a group that is present at the level parent. One that repeats is a list of its values.
func (b *schemaBuilder) member(t *tree, slot levels, parent uint8) *node {
	switch t.repetition {
	case required:
		return b.value(t, slot, parent)
	case repeated:
		entry := levels{parent + 1, slot.repetition + 1}
		return nest(t, datafile.List, slot, parent, b.value(t, entry, entry.definition))
	}
	return b.value(t, slot, parent+1)
}

// value builds a field whose own repetition has been accounted for.
func (b *schemaBuilder) value(t *tree, slot levels, defined uint8) *node {
	if t.physical >= 0 {
		return b.scalar(t, slot, defined)
	}
	entry := levels{defined + 1, slot.repetition + 1}
	wrapsEntries := len(t.children) == 1 && t.children[0].repetition == repeated
	switch {
	case t.logical == logicalVariant:
		return unsupported(t, "variant")
	case len(t.children) == 0:
		return unsupported(t, "a row with no members")
	case wrapsEntries && t.logical == logicalMap && len(t.children[0].children) == 2:
		key, value := t.children[0].children[0], t.children[0].children[1]
		return nest(t, datafile.Map, slot, defined, b.member(key, entry, entry.definition), b.member(value, entry, entry.definition))
	case wrapsEntries && (t.logical == logicalList || t.logical == logicalMap):
		// In the older layouts, the repeated field is itself the element.
		inner := t.children[0]
		if len(inner.children) != 1 || inner.children[0].repetition == repeated || inner.name == "array" || inner.name == t.name+"_tuple" {
			return nest(t, datafile.List, slot, defined, b.value(inner, entry, entry.definition))
		}
		return nest(t, datafile.List, slot, defined, b.member(inner.children[0], entry, entry.definition))
	}
	members := make([]*node, len(t.children))
	for i, child := range t.children {
		members[i] = b.member(child, slot, defined)
	}
	return nest(t, datafile.Row, slot, defined, members...)
}

func nest(t *tree, shape datafile.Shape, slot levels, defined uint8, members ...*node) *node {
	n := &node{field: datafile.Field{Name: t.name, ID: t.id, Shape: shape}, slot: slot, defined: defined, members: members}
	for _, member := range members {
		n.field.Members = append(n.field.Members, member.field)
		n.field.Unsupported = cmp.Or(n.field.Unsupported, member.field.Unsupported)
	}
	n.field.Type = datafile.TypeOf(shape, n.field.Members)
	return n
}

func unsupported(t *tree, what string) *node {
	return &node{field: datafile.Field{Name: t.name, ID: t.id, Type: types.Bytea.Type(), Unsupported: what}}
}

func (b *schemaBuilder) scalar(t *tree, slot levels, defined uint8) *node {
	l := &leaf{element: t.element, number: t.number, deepest: levels{defined, slot.repetition}, slot: slot.definition}
	if what := l.chooseType(); what != "" {
		return unsupported(t, what)
	}
	// Before it became part of Arrow, the C++ writer compared the bytes of decimals wrongly.
	misorders := l.logical == logicalDecimal && l.physical == physicalFixed && strings.HasPrefix(b.footer.writer, "parquet-cpp version")
	l.isOrdered = l.number < len(b.footer.isOrdered) && b.footer.isOrdered[l.number] && !misorders
	return &node{field: datafile.Field{Name: t.name, ID: t.id, Type: l.sqlType}, slot: slot, defined: defined, leaf: l}
}

// leaves appends the leaves beneath a node.
func (n *node) leaves(dst []*leaf) []*leaf {
	if n.leaf != nil {
		return append(dst, n.leaf)
	}
	for _, member := range n.members {
		dst = member.leaves(dst)
	}
	return dst
}
