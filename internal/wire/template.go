package wire

import (
	"bytes"
	"slices"
)

// A template is a well-formed document with holes cut where some of its values were. Any well-formed values
// in the holes make a well-formed document with the same fields. There is a hole for each value that is
// wanted, and for each other one that has been seen to change.

const (
	maxTemplates    = 8
	maxTemplateSize = 1 << 20
	// overread is the capacity that vector loads need after a text.
	overread = 32

	// Each scan earns one credit, and learning spends many, so that a stream with no steady layout is not
	// slowed by templates that never match again.
	learningCost = 32
	maxCredit    = 64 * learningCost
)

// leaf is a value that the walk did not look into.
type leaf struct {
	start, end int
	depth      int
	field      *node // or nil, if the value is not wanted
	changes    bool
}

type template struct {
	sample []byte
	leaves []leaf // of sample
	holes  []hole
	tail   []byte
	tokens []Token // found.Tokens, and one more for values that are not wanted
	found  Document
}

type hole struct {
	before []byte // the text since the last hole
	guess  []byte // a Steady field's latest value
	slot   int
	depth  int
}

// match returns the length of the document that doc starts with, or -1 if it does not fit the template.
func (t *template) match(doc []byte) int {
	for holes, at := t.holes, 0; ; holes = holes[1:] {
		var matched int
		matched, at = matchCommon(doc, at, holes, t.tokens)
		if holes = holes[matched:]; len(holes) == 0 {
			if !bytes.HasPrefix(doc[at:], t.tail) {
				return -1
			}
			return at + len(t.tail)
		}
		if at = holes[0].match(doc, at, t.tokens); at < 0 {
			return -1
		}
	}
}

// match returns the index after the hole's value, or a negative one.
func (h *hole) match(doc []byte, at int, tokens []Token) int {
	start := at + len(h.before)
	if start >= len(doc) || string(doc[at:start]) != string(h.before) {
		return -1
	}
	kind, end := Object, start+len(h.guess)
	if h.guess == nil || !bytes.HasPrefix(doc[start:], h.guess) {
		if kind, end = scanValue(doc, start, h.depth); h.guess != nil && kind == Object && end > 0 {
			h.guess = bytes.Clone(doc[start:end])
		}
	}
	tokens[h.slot] = Token{uint32(start), uint32(end), kind}
	return end
}

// learn makes a template of the document just walked, or cuts more holes in one with its layout.
func (s *Scanner) learn(doc []byte) {
	if s.credit = min(s.credit+1, maxCredit); s.credit < learningCost || s.walked.Kind != Object || len(doc) > maxTemplateSize {
		return
	}
	s.credit -= learningCost
	i := slices.IndexFunc(s.templates, func(t *template) bool { return t.sameLayout(doc, s.leaves) })
	if i < 0 {
		t := &template{sample: append(make([]byte, 0, len(doc)+overread), doc...), leaves: slices.Clone(s.leaves), found: s.walked}
		t.tokens = append(slices.Clone(s.walked.Tokens), Token{})
		t.found.Tokens, t.found.Layout, t.found.Matched = t.tokens[:len(s.walked.Tokens)], t.sample, true
		i = min(len(s.templates), maxTemplates-1)
		s.templates = append(s.templates[:i], t)
	}
	t := s.templates[i]
	for k, now := range s.leaves {
		was := &t.leaves[k]
		was.changes = was.changes || !bytes.Equal(t.sample[was.start:was.end], doc[now.start:now.end])
	}
	t.cut()
}

// sameLayout reports whether a document is the sample in all but its leaves.
func (t *template) sameLayout(doc []byte, leaves []leaf) bool {
	if len(leaves) != len(t.leaves) {
		return false
	}
	sampleAt, docAt := 0, 0
	for i, now := range leaves {
		was := t.leaves[i]
		if !bytes.Equal(t.sample[sampleAt:was.start], doc[docAt:now.start]) {
			return false
		}
		sampleAt, docAt = was.end, now.end
	}
	return bytes.Equal(t.sample[sampleAt:], doc[docAt:])
}

func (t *template) cut() {
	t.holes = t.holes[:0]
	at := 0
	for _, l := range t.leaves {
		if l.field == nil && !l.changes {
			continue
		}
		h := hole{before: t.sample[at:l.start], slot: len(t.tokens) - 1, depth: l.depth}
		if l.field != nil {
			h.slot = l.field.slot
			if l.field.steady && t.sample[l.start] == '{' {
				h.guess = t.sample[l.start:l.end]
			}
		}
		t.holes, at = append(t.holes, h), l.end
	}
	t.tail = t.sample[at:]
}
