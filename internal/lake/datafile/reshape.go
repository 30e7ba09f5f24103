package datafile

import (
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Reshaped returns a cursor that yields the values of c, which from describes, as to describes them. Scalars are cast,
// at any depth, as Convert casts them. The members of rows are matched by ID where both have one and otherwise by
// name; they are renamed or dropped, and those that from lacks are null.
func Reshaped(c Cursor, from, to Field) Cursor {
	if !from.Type.Is(types.JSONB) || !to.Type.Is(types.JSONB) || from.Shape == Scalar || to.Shape == Scalar {
		return Converted(c, from.Type, to.Type)
	}
	reshape := reshaperOf(from, to)
	if reshape == nil {
		return c
	}
	var text []byte
	return Mapped(c, from.Type, func(dst, src *column.Vector) error {
		return eachValue(dst, src, func(row int) (err error) {
			if text, err = reshape(text[:0], src.Bytes(row)); err != nil {
				return err
			}
			return appendNormalized(dst, text)
		})
	})
}

// reshaper appends a value in its new shape. A nil reshaper changes nothing.
type reshaper func(dst []byte, value jsonb.Value) ([]byte, error)

func (r reshaper) apply(dst []byte, value jsonb.Value) ([]byte, error) {
	switch {
	case value == nil:
		return append(dst, "null"...), nil
	case r == nil || value.Kind() == jsonb.Null:
		return append(dst, value...), nil
	}
	return r(dst, value)
}

func reshaperOf(from, to Field) reshaper {
	switch {
	case from.Shape != to.Shape:
		return func([]byte, jsonb.Value) ([]byte, error) {
			return nil, sqlerr.New(sqlerr.CannotCoerce, "member %q is nested in another way than its table says", to.Name)
		}
	case from.Shape == Scalar:
		return scalarReshaper(from.Type, to.Type)
	case from.Shape == Row:
		return rowReshaper(from, to)
	case from.Shape == List:
		return sequenceReshaper('[', ']', nil, reshaperOf(from.Members[0], to.Members[0]))
	}
	var key reshaper
	if from.Members[0].Shape == Scalar {
		key = reshaperOf(from.Members[0], to.Members[0])
	}
	return sequenceReshaper('{', '}', key, reshaperOf(from.Members[1], to.Members[1]))
}

func sequenceReshaper(opener, closer byte, reshapeKey, reshapeItem reshaper) reshaper {
	if reshapeKey == nil && reshapeItem == nil {
		return nil
	}
	return func(dst []byte, value jsonb.Value) (_ []byte, err error) {
		dst = append(dst, opener)
		for key, item := range value.Items() {
			if start := len(dst); key != nil {
				if dst, err = reshapeKey.apply(dst, key); err != nil {
					return nil, err
				}
				dst = append(asKey(dst, start), ':')
			}
			if dst, err = reshapeItem.apply(dst, item); err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		return closeWith(dst, closer), nil
	}
}

func rowReshaper(from, to Field) reshaper {
	oldNames, members := make([][]byte, len(to.Members)), make([]reshaper, len(to.Members))
	isSame := len(from.Members) == len(to.Members)
	for m, member := range to.Members {
		old := slices.IndexFunc(from.Members, func(old Field) bool {
			if old.ID >= 0 && member.ID >= 0 {
				return old.ID == member.ID
			}
			return old.Name == member.Name
		})
		if old >= 0 {
			oldNames[m], members[m] = []byte(from.Members[old].Name), reshaperOf(from.Members[old], member)
		}
		isSame = isSame && old >= 0 && from.Members[old].Name == member.Name && members[m] == nil
	}
	if isSame {
		return nil
	}
	return func(dst []byte, value jsonb.Value) (_ []byte, err error) {
		dst = append(dst, '{')
		for m, member := range members {
			var old jsonb.Value
			if oldNames[m] != nil {
				old = value.Field(oldNames[m], false)
			}
			if dst, err = member.apply(appendKey(dst, to.Members[m].Name), old); err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		return closeWith(dst, '}'), nil
	}
}

func scalarReshaper(from, to types.Type) reshaper {
	if from == to || isInteger(from) && to.Is(types.Int8) || relabels(from, to) && (from.Kind == to.Kind || isText(to) || isInteger(to)) {
		return nil
	}
	old, cast, encode := column.New(from), column.New(to), codec.TextEncoder(to, time.UTC)
	return func(dst []byte, value jsonb.Value) ([]byte, error) {
		old.Reset()
		cast.Reset()
		text, err := value.Text()
		if err == nil {
			err = codec.ParseText(old, string(text), time.UTC)
		}
		if err == nil {
			err = Convert(cast, old)
		}
		if err != nil {
			return nil, err
		}
		return appendJSONScalar(dst, cast, 0, encode), nil
	}
}
