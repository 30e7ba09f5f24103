package jsonb

import (
	"bytes"
	"encoding/binary"
)

// Compare orders two values as PostgreSQL does: by kind, then containers by their number of items and
// their items in turn, and numbers by value, so 1.0 equals 1.
func Compare(a, b Value) int {
	if bytes.Equal(a, b) {
		return 0
	}
	var aKey, bKey [128]byte
	return bytes.Compare(a.AppendKey(aKey[:0]), b.AppendKey(bKey[:0]))
}

// AppendKey appends bytes that compare as Compare does, and are never a prefix of another value's.
func (v Value) AppendKey(dst []byte) []byte {
	if len(v) == 0 || string(v) == "[]" { // at the top, PostgreSQL puts the empty array before all else
		return append(dst, 0)
	}
	return v.appendKey(dst)
}

func (v Value) appendKey(dst []byte) []byte {
	dst = append(dst, byte(v.Kind())+1)
	switch v.Kind() {
	case Null, Boolean:
		return append(dst, v[0])
	case String:
		return append(append(dst, v.text()...), 0)
	case Number:
		return v.Decimal().AppendKey(dst)
	}
	countAt, count := len(dst), uint32(0)
	dst = append(dst, 0, 0, 0, 0)
	for c := v.Cursor(); c.Next(); count++ {
		if c.Key != nil {
			dst = c.Key.appendKey(dst)
		}
		dst = c.Value.appendKey(dst)
	}
	binary.BigEndian.PutUint32(dst[countAt:], count)
	return dst
}

// AppendUnscaled appends bytes to hash, which are the same for equal values: the text without the zeros that end a fraction.
func (v Value) AppendUnscaled(dst []byte) []byte {
	for {
		point := bytes.IndexByte(v, '.')
		if point < 0 {
			return append(dst, v...)
		}
		end := point + 1
		for end < len(v) && v[end]-'0' <= 9 {
			end++
		}
		dst, v = append(dst, bytes.TrimSuffix(bytes.TrimRight(v[:end], "0"), []byte("."))...), v[end:]
	}
}

// Contains is the @> operator.
func (v Value) Contains(part Value) bool {
	if v.Kind() == Array && part.IsScalar() {
		return v.hasElementContaining(part)
	}
	return v.contains(part)
}

func (v Value) contains(part Value) bool {
	switch {
	case v.Kind() != part.Kind():
		return false
	case v.IsScalar():
		return bytes.Equal(v, part) || v.Kind() == Number && v.Decimal().Cmp(part.Decimal()) == 0
	case v.Kind() == Array:
		for _, element := range part.Items() {
			if !v.hasElementContaining(element) {
				return false
			}
		}
		return true
	}
	have := v.Cursor() // both objects have their keys in one order
	for key, value := range part.Items() {
		for !bytes.Equal(have.Key, key) {
			if !have.Next() {
				return false
			}
		}
		if !have.Value.contains(value) {
			return false
		}
	}
	return true
}

func (v Value) hasElementContaining(part Value) bool {
	for _, element := range v.Items() {
		if element.contains(part) {
			return true
		}
	}
	return false
}

// Has is the ? operator: it reports whether name is a key of v, a string element of v, or v itself.
func (v Value) Has(name []byte) bool {
	for key, value := range v.Items() {
		if key.Is(name) || key == nil && value.Is(name) {
			return true
		}
	}
	return v.Is(name)
}
