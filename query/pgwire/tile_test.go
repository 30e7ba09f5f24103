package pgwire

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
)

func TestTilesGiveTheBytesThatRowByRowEncodingDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []int64{0, math.MinInt64, math.MaxInt64, math.MinInt32, math.MaxInt32}
	for power := int64(1); power < 1e18; power *= 10 {
		numbers = append(numbers, power, power-1, -power)
	}
	for range 20000 {
		numbers = append(numbers, int64(random.Uint64())>>random.IntN(64))
	}
	var fields []query.Field
	batch := &column.Batch{Rows: len(numbers)}
	for _, kind := range []types.Kind{types.Int8, types.Text, types.Int4, types.Int2, types.Float8, types.Float4, types.Bytea} {
		v := column.New(kind.Type())
		for i, n := range numbers {
			switch {
			case i > 100 && random.IntN(10) == 0:
				v.AppendNull()
			case kind == types.Int8:
				column.Append(v, n)
			case kind == types.Int4:
				column.Append(v, int32(n))
			case kind == types.Int2:
				column.Append(v, int32(int16(n)))
			case kind == types.Float8:
				column.Append(v, float64(n)/8)
			case kind == types.Float4:
				column.Append(v, float32(n))
			default:
				v.AppendString(strings.Repeat("x", random.IntN(50)))
			}
		}
		fields, batch.Columns = append(fields, query.Field{Type: v.Type}), append(batch.Columns, v)
	}
	for format := range int16(2) {
		var e rowEncoder
		e.reset(fields, []int16{format}, func(t types.Type) codec.Encoder { return codec.TextEncoder(t, time.UTC) })
		want, _ := e.appendRows(nil, batch, 0, batch.Rows, math.MaxInt)
		for i, field := range fields {
			e.loops = append(e.loops, loopFor(field.Type, format, e.values[i]))
		}
		var got []byte
		for row, tile := 0, new(tile); row < batch.Rows; {
			row = tile.encode(e.loops, batch.Columns, row, min(row+1+random.IntN(300), batch.Rows), random.IntN(20000))
			got = append(got, tile.messages...)
		}
		if !bytes.Equal(got, want) {
			t.Errorf("format %d differs", format)
		}
	}
}
