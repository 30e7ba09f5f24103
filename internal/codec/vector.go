package codec

import (
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// An int2vector or oidvector is held as its text: numbers with one space between them. Its binary format is that of
// an array whose first index is 0.

func parseVector(dst *column.Vector, text string) error {
	elems := column.New(dst.Type.Kind.VectorOf().Type())
	for word := range strings.FieldsSeq(text) {
		if err := parseScalar(elems, word, nil, 0); err != nil {
			return err
		}
	}
	appendVector(dst, elems)
	return nil
}

func parseBinaryVector(dst *column.Vector, data []byte) error {
	const lowerBoundAt = 4 * wordSize
	if len(data) < lowerBoundAt+wordSize || wire.Uint32(data[lowerBoundAt:]) != 0 {
		return binaryError("invalid %s data", dst.Type)
	}
	data = append([]byte(nil), data...)
	wire.PutUint32(data[lowerBoundAt:], 1)
	elems := column.New(dst.Type.Kind.VectorOf().Type())
	if err := parseBinaryArray(elems, data); err != nil {
		return err
	}
	if elems.HasNulls() {
		return binaryError("invalid %s data", dst.Type)
	}
	appendVector(dst, elems)
	return nil
}

func appendVector(dst, elems *column.Vector) {
	encode := TextEncoder(elems.Type, nil)
	for i := range elems.Len() {
		if i > 0 {
			dst.Data = append(dst.Data, ' ')
		}
		dst.Data = encode(dst.Data, elems, i)
	}
	dst.EndValue()
}

func binaryVectorEncoder(element types.Type) Encoder {
	return func(buf []byte, v *column.Vector, row int) []byte {
		words := strings.Fields(v.Str(row))
		for _, header := range []uint32{1, 0, element.OID(), uint32(len(words)), 0} {
			buf = wire.AppendUint32(buf, header)
		}
		for _, word := range words {
			n, _ := strconv.ParseInt(word, 10, 64) // parseVector has checked it
			if buf = wire.AppendUint32(buf, uint32(element.Size())); element.Is(types.Int2) {
				buf = wire.AppendUint16(buf, uint16(n))
			} else {
				buf = wire.AppendUint32(buf, uint32(n))
			}
		}
		return buf
	}
}
