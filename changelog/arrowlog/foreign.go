package arrowlog

// What reads Arrow from elsewhere than a topic needs the same checks and conversions.

import (
	"github.com/apache/arrow-go/v18/arrow"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Append converts the values of an array to a column's type. It panics if the array's buffers are malformed.
func Append(dst *column.Vector, src arrow.Array) error { return appendArray(dst, src, 0, src.Len()) }

// NewVerifier returns a check of the messages of one stream, in order. One that passes is safe to give to Arrow's
// reader, which may still panic on it.
func NewVerifier() func(header, body []byte) error {
	var v verifier
	return func(header, body []byte) (err error) {
		sound := false
		defer func() {
			if recover() != nil || !sound {
				err = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "an Arrow message is damaged, or asks for compression or a union")
			}
		}()
		v.items, v.rows = int64(len(header)), 8*int64(len(body))+frameRows
		sound = v.message(flatbuffers.Table{Bytes: header, Pos: flatbuffers.GetUOffsetT(header)})
		return nil
	}
}
