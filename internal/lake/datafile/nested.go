package datafile

import (
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
)

// Nested values become jsonb here alone. A list is an array. A row is an object with every member, NULL or not. A map
// is an object whose keys are the texts of its keys. A scalar is what PostgreSQL's to_jsonb makes of it in UTC.

// TypeOf returns the type of a nested field: an array for a list of scalars, and otherwise jsonb.
func TypeOf(shape Shape, members []Field) types.Type {
	if shape == List && members[0].Shape == Scalar && !members[0].Type.IsArray {
		return members[0].Type.ArrayOf()
	}
	return types.JSONB.Type()
}

// Nested holds some values of a field, by column, as Arrow does.
type Nested struct {
	// Values holds a scalar field, with its NULLs, and is nil for any other.
	Values *column.Vector
	// Nulls is empty, or has a flag for each list, map or row.
	Nulls []bool
	// Offsets says that list or map i is the entries from Offsets[i] up to Offsets[i+1] of the members.
	Offsets []uint32
	// Members match the field's. Those of a row have an entry for every row, NULL ones too.
	Members []*Nested
}

// NewNested returns no values of a field.
func NewNested(field Field) *Nested {
	if field.Shape == Scalar {
		return &Nested{Values: column.New(field.Type)}
	}
	n := &Nested{Offsets: []uint32{0}}
	for _, member := range field.Members {
		n.Members = append(n.Members, NewNested(member))
	}
	return n
}

// Reset removes the values of a Nested that NewNested made, and keeps its buffers.
func (n *Nested) Reset() {
	if n.Values != nil {
		n.Values.Reset()
		return
	}
	n.Nulls, n.Offsets = n.Nulls[:0], n.Offsets[:1]
	for _, member := range n.Members {
		member.Reset()
	}
}

func (n *Nested) isNull(i int) bool {
	if n.Values != nil {
		return n.Values.IsNull(i)
	}
	return len(n.Nulls) != 0 && n.Nulls[i]
}

// AppendJSON appends the first rows of a field's values to a jsonb vector.
func AppendJSON(dst *column.Vector, field Field, values *Nested, rows int) error {
	write := writerOf(field, values)
	var text []byte
	for row := range rows {
		if values.isNull(row) {
			dst.AppendNull()
			continue
		}
		text = write(text[:0], row)
		if err := appendNormalized(dst, text); err != nil {
			return err
		}
	}
	return nil
}

func appendNormalized(dst *column.Vector, text []byte) (err error) {
	if dst.Data, err = jsonb.Normalize(dst.Data, text); err == nil {
		dst.EndValue()
	}
	return err
}

// writer appends a value as JSON.
type writer func(dst []byte, i int) []byte

func writerOf(field Field, values *Nested) writer {
	members := make([]writer, len(field.Members))
	for m, member := range field.Members {
		members[m] = writerOf(member, values.Members[m])
	}
	var write writer
	switch field.Shape {
	case Scalar:
		encode := codec.TextEncoder(field.Type, time.UTC)
		write = func(dst []byte, i int) []byte { return appendJSONScalar(dst, values.Values, i, encode) }
	case List:
		write = sequenceWriter(values, '[', ']', members[0])
	case Map:
		write = sequenceWriter(values, '{', '}', func(dst []byte, i int) []byte {
			return members[1](append(asKey(members[0](dst, i), len(dst)), ':'), i)
		})
	default:
		write = func(dst []byte, i int) []byte {
			dst = append(dst, '{')
			for m, member := range members {
				dst = append(member(appendKey(dst, field.Members[m].Name), i), ',')
			}
			return closeWith(dst, '}')
		}
	}
	return func(dst []byte, i int) []byte {
		if values.isNull(i) {
			return append(dst, "null"...)
		}
		return write(dst, i)
	}
}

func sequenceWriter(values *Nested, opener, closer byte, item writer) writer {
	return func(dst []byte, i int) []byte {
		dst = append(dst, opener)
		for entry := values.Offsets[i]; entry < values.Offsets[i+1]; entry++ {
			dst = append(item(dst, int(entry)), ',')
		}
		return closeWith(dst, closer)
	}
}

// closeWith ends an array or object whose items are each followed by a comma.
func closeWith(dst []byte, closer byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closer)
}

func appendKey(dst []byte, name string) []byte {
	return append(jsonb.AppendQuoted(dst, []byte(name)), ':')
}

// asKey makes a string of the JSON value that dst holds from start.
func asKey(dst []byte, start int) []byte {
	if dst[start] == '"' {
		return dst
	}
	return quoteFrom(dst, start)
}

// quoteFrom replaces the end of dst with a JSON string that says it.
func quoteFrom(dst []byte, start int) []byte {
	end := len(dst)
	dst = jsonb.AppendQuoted(dst, dst[start:])
	return append(dst[:start], dst[end:]...)
}

func appendJSONScalar(dst []byte, v *column.Vector, row int, encode codec.Encoder) []byte {
	start := len(dst)
	switch t := v.Type; {
	case t.Is(types.Bool) && v.Data[row] != 0:
		return append(dst, "true"...)
	case t.Is(types.Bool):
		return append(dst, "false"...)
	case t.Is(types.JSON) || t.Is(types.JSONB):
		return append(dst, v.Bytes(row)...)
	case isText(t):
		return jsonb.AppendQuoted(dst, v.Bytes(row))
	case t.Is(types.Timestamp):
		dst = datetime.AppendISOTimestamp(dst, column.Values[int64](v)[row], nil)
	case t.Is(types.TimestampTZ):
		dst = datetime.AppendISOTimestamp(dst, column.Values[int64](v)[row], time.UTC)
	default:
		dst = encode(dst, v, row)
		// The text of NaN or an infinity ends in a letter, and is no JSON number.
		if (isInteger(t) || isFloat(t) || t.Is(types.Numeric)) && dst[len(dst)-1] <= '9' {
			return dst
		}
	}
	return quoteFrom(dst, start)
}
