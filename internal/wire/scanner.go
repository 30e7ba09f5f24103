// Package wire finds chosen fields in a stream of JSON or Avro messages, and checks that each is well-formed.
//
// The JSON messages of one topic differ in little but their values. A Scanner therefore keeps a template of each
// layout that it meets, and first tries to match a document to one, which costs a comparison of bytes for
// everything that has never changed. Only when none fits does it walk the grammar. Both ways give the same
// tokens, and refuse the same documents.
package wire

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Field names a member to look for. A member binds by its exact name, or else ignoring case.
type Field struct {
	Name string
	// Fields lists what to look for inside the member, if it is an object.
	Fields []Field
	// Steady says that the value is a large object that seldom changes.
	Steady bool
	// Fixed makes the value part of the layout, so that it costs nothing for as long as it stays the same. Its token is
	// then one of Document.Layout.
	Fixed bool
}

// Slots returns how many tokens the fields have: one for each, followed by those of its own Fields.
func Slots(fields []Field) int {
	n := len(fields)
	for _, f := range fields {
		n += Slots(f.Fields)
	}
	return n
}

// Document is what a scan found. It is valid until the next scan.
type Document struct {
	// Kind is that of the whole document, and Members counts its members if it is an object.
	Kind    Kind
	Members int
	// Tokens has the Slots of the scanner's fields.
	Tokens []Token
	// Layout is the text that the tokens of Fixed fields are in. If Matched, they are the same whenever a scan returns
	// this Document.
	Layout  []byte
	Matched bool
}

// Scanner scans documents for one goroutine.
type Scanner struct {
	root      *node
	walked    Document
	exact     []bool // by slot: the member that was found has the field's very name
	leaves    []leaf // of the latest walk
	repeated  string // the field at which the walk failed, if that is why
	name      []byte
	templates []*template // the latest to match comes first
	credit    int
}

// node is a Field with its slot.
type node struct {
	name     string
	slot     int
	steady   bool
	fixed    bool
	children []*node
	byName   map[string]int
	byFolded map[string]int
}

// New returns a scanner for the members of the outermost object.
func New(fields []Field) *Scanner {
	slots := Slots(fields)
	return &Scanner{
		root: newNode(Field{Fields: fields}, -1), walked: Document{Tokens: make([]Token, slots)},
		exact: make([]bool, slots), credit: maxCredit,
	}
}

func newNode(field Field, slot int) *node {
	n := &node{name: field.Name, slot: slot, steady: field.Steady, fixed: field.Fixed}
	if len(field.Fields) > 0 {
		n.byName, n.byFolded = map[string]int{}, map[string]int{}
	}
	for i, child := range field.Fields {
		n.children = append(n.children, newNode(child, slot+1))
		slot += 1 + Slots(child.Fields)
		n.byName[child.Name] = i
	}
	for i, child := range slices.Backward(field.Fields) {
		n.byFolded[strings.ToLower(child.Name)] = i
	}
	return n
}

// Scan checks a document and finds the fields in it. Strings are not checked for invalid UTF-8.
func (s *Scanner) Scan(doc []byte) (*Document, error) {
	for i, t := range s.templates {
		if t.match(doc) == len(doc) {
			if i > 0 {
				s.templates[i], s.templates[i-1] = s.templates[i-1], t
			}
			s.credit++
			return &t.found, nil
		}
	}
	if err := s.walk(doc); err != nil {
		return nil, err
	}
	s.learn(doc)
	return &s.walked, nil
}

// Next scans the next element of a well-formed JSON array, given the text from its bracket or from the end of the last
// element. It returns the element's text, and what follows. At the end there is no Document.
func (s *Scanner) Next(array []byte) (found *Document, element, rest []byte, err error) {
	at := skipSpace(array, 0)
	if at == len(array) || array[at] == ']' {
		return nil, nil, nil, nil
	} else if array = array[skipSpace(array, at+1):]; array[0] == ']' {
		return nil, nil, nil, nil
	}
	if len(s.templates) > 0 {
		if end := s.templates[0].match(array); end > 0 {
			return &s.templates[0].found, array[:end], array[end:], nil
		}
	}
	_, end := scanValue(array, 0, 0)
	found, err = s.Scan(array[:end])
	return found, array[:end], array[end:], err
}

func (s *Scanner) walk(doc []byte) error {
	clear(s.walked.Tokens)
	clear(s.exact)
	s.leaves, s.repeated, s.walked.Members, s.walked.Layout = s.leaves[:0], "", 0, doc
	at := skipSpace(doc, 0)
	if at < len(doc) && doc[at] == '{' {
		s.walked.Kind, at = Object, s.walkObject(doc, at, s.root, 1)
	} else {
		s.walked.Kind, at = scanValue(doc, at, 0)
	}
	if at >= 0 {
		if at = skipSpace(doc, at); at == len(doc) {
			return nil
		}
		at = ^at
	}
	switch at = ^at; {
	case s.repeated != "":
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "field %q occurs twice", s.repeated)
	case at >= len(doc):
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON: the text ends too soon")
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON at byte %d: %q", at+1, doc[at:min(at+20, len(doc))])
}

// walkObject walks the object that parent describes. A nil parent wants nothing from it.
func (s *Scanner) walkObject(doc []byte, at int, parent *node, depth int) int {
	if depth > maxDepth {
		return ^at
	}
	at, more := scanOpener(doc, at, '}')
	for expected := 0; more; {
		var name Value
		if name, at = scanName(doc, at); at < 0 {
			return at
		}
		var field *node
		if parent != nil {
			field, expected = s.bind(parent, name, expected)
		}
		if depth == 1 {
			s.walked.Members++
		}
		if at = s.walkMember(doc, at, field, depth); at < 0 {
			return at
		}
		at, more = scanSeparator(doc, at, '}')
	}
	return at
}

// bind returns the field that a member belongs to, or nil, and the index of the field likely to come next.
func (s *Scanner) bind(parent *node, quoted Value, expected int) (*node, int) {
	name, err := quoted.Text(&s.name)
	if err != nil {
		return nil, expected
	}
	i, exact := expected, expected < len(parent.children) && parent.children[expected].name == string(name)
	if !exact {
		i, exact = parent.byName[string(name)]
	}
	if !exact {
		if quoted.Kind != PlainString || slices.ContainsFunc(name, isUpper) {
			name = bytes.ToLower(name)
		}
		var found bool
		if i, found = parent.byFolded[string(name)]; !found || s.exact[parent.children[i].slot] {
			return nil, expected
		}
	}
	s.exact[parent.children[i].slot] = exact
	return parent.children[i], i + 1
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func (s *Scanner) walkMember(doc []byte, at int, field *node, depth int) int {
	hasFields := field != nil && len(field.children) > 0
	if hasFields && s.walked.Tokens[field.slot].Kind != Absent {
		s.repeated = field.name
		return ^at
	}
	if (hasFields || field == nil) && at < len(doc) && doc[at] == '{' {
		if hasFields {
			s.walked.Tokens[field.slot].Kind = Object
		}
		return s.walkObject(doc, at, field, depth+1)
	}
	kind, end := scanValue(doc, at, depth)
	switch {
	case end < 0:
	case hasFields:
		s.walked.Tokens[field.slot].Kind = kind
	case field != nil && field.fixed:
		s.walked.Tokens[field.slot] = Token{uint32(at), uint32(end), kind}
	default:
		s.leaves = append(s.leaves, leaf{start: at, end: end, depth: depth, field: field})
		if field != nil {
			s.walked.Tokens[field.slot] = Token{uint32(at), uint32(end), kind}
		}
	}
	return end
}
