// Package jsonb works on JSON as text, without building trees.
//
// A json value is any valid text. A jsonb value is text in PostgreSQL's normal form: one space after each
// colon and comma, the keys of an object unique and ordered by length and then bytes, numbers as numeric
// prints them, and only the escapes that JSON requires. The functions that navigate take either; those
// that compare or edit take and give the normal form.
package jsonb

import (
	"bytes"
	"iter"

	"github.com/tarndb/tarn/internal/decimal"
)

// Value is valid JSON with no space around it. Nil means that there is no value.
type Value []byte

// Kind is one of JSON's types.
type Kind uint8

// The kinds, in sort order.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// Of returns the value in a valid text.
func Of(text []byte) Value {
	end := len(text)
	for end > 0 && text[end-1] <= ' ' {
		end--
	}
	return text[skipSpace(text[:end], 0):end]
}

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch v[0] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	}
	return Number
}

// IsScalar reports whether v is neither an array nor an object.
func (v Value) IsScalar() bool { return v.Kind() < Array }

// Decimal returns a number of a jsonb value.
func (v Value) Decimal() decimal.Decimal {
	d, _ := decimal.Parse(string(v)) // the normal form has only numbers in range
	return d
}

// Items yields the keys and values of an object, or nil keys and the elements of an array. A key is a
// string, with its quotes. A scalar has no items.
func (v Value) Items() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		for c := v.Cursor(); c.Next() && yield(c.Key, c.Value); {
		}
	}
}

// Cursor is Items for callers that pause.
type Cursor struct {
	Key, Value Value
	container  Value
	at         int // the bracket or comma before the next item, or the closing bracket
}

// Cursor returns a cursor before the first item of v.
func (v Value) Cursor() Cursor { return Cursor{container: v} }

// Next moves to the next item, if there is one.
func (c *Cursor) Next() bool {
	v := c.container
	start := skipSpace(v, c.at+1)
	if start >= len(v)-1 || v.IsScalar() {
		return false
	}
	if v[0] == '{' {
		end := skipString(v, start)
		c.Key, start = v[start:end], skipSpace(v, skipSpace(v, end)+1)
	}
	end := skipValue(v, start)
	c.Value, c.at = v[start:end], skipSpace(v, end)
	return true
}

// Len returns the number of items.
func (v Value) Len() int {
	n := 0
	for range v.Items() {
		n++
	}
	return n
}

// Field returns the value that an object has for a key. Only a json value can repeat a key; if it may,
// the search goes on to the end, since the last one counts.
func (v Value) Field(name []byte, mayRepeat bool) (found Value) {
	if v.Kind() != Object {
		return nil
	}
	for key, value := range v.Items() {
		if key.Is(name) {
			if found = value; !mayRepeat {
				break
			}
		}
	}
	return found
}

// Element returns an element of an array, counting from 0, or back from -1.
func (v Value) Element(index int) Value {
	if v.Kind() != Array {
		return nil
	}
	if index < 0 {
		index += v.Len()
	}
	for _, element := range v.Items() {
		if index--; index == -1 {
			return element
		}
	}
	return nil
}

// spaces has a bit for each byte that is white space.
const spaces uint64 = 1<<' ' | 1<<'\n' | 1<<'\t' | 1<<'\r'

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && spaces>>text[i]&1 != 0 {
		i++
	}
	return i
}

// skipString returns the end of the string that starts at i.
func skipString(v Value, i int) int {
	for {
		i += 1 + bytes.IndexByte(v[i+1:], '"')
		escapes := 0
		for v[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i + 1
		}
	}
}

// skipValue returns the end of the item that starts at i.
func skipValue(v Value, i int) int {
	switch v[i] {
	case '"':
		return skipString(v, i)
	case '{', '[':
	default:
		for v[i] > ' ' && v[i] != ',' && v[i] != '}' && v[i] != ']' {
			i++
		}
		return i
	}
	for depth := 0; ; i++ {
		switch v[i] {
		case '"':
			i = skipString(v, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
}
