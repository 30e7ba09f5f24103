package copydata_test

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/copydata"
)

var columnTypes = []types.Type{types.Text.Type(), types.Int8.Type(), types.Text.Type()}

// awkwardRows returns rows whose text is made of the bytes that some format treats specially.
func awkwardRows(rows int) *column.Batch {
	pieces := []string{"\n", "\r\n", `\`, `"`, "'", ",", "\t", `\N`, `\.`, "é", "plain text"}
	random, batch := rand.New(rand.NewPCG(1, 2)), column.NewBatch(columnTypes)
	for batch.Rows = 0; batch.Rows < rows; batch.Rows++ {
		column.Append(batch.Columns[1], int64(batch.Rows))
		for _, v := range []*column.Vector{batch.Columns[0], batch.Columns[2]} {
			length := random.IntN(12) - 1
			if length < 0 {
				v.AppendNull()
				continue
			}
			for range length {
				v.Data = append(v.Data, pieces[random.IntN(len(pieces))]...)
			}
			v.EndValue()
		}
	}
	return batch
}

func TestRowsSurviveEveryFormatWhereverChunksEnd(t *testing.T) {
	want := awkwardRows(60000)
	for name, options := range map[string]map[string]string{
		"text":        {"header": "on"},
		"csv":         {"format": "csv"},
		"escaped csv": {"format": "csv", "quote": "'", "escape": `\`},
		"binary":      {"format": "binary"},
	} {
		t.Run(name, func(t *testing.T) {
			var list []*pg.Node
			for option, value := range options {
				list = append(list, pg.MakeSimpleDefElemNode(option, pg.MakeStrNode(value), 0))
			}
			format, err := copydata.NewFormat(list, []string{"a", "n", "b"}, true)
			if err != nil {
				t.Fatal(err)
			}
			encoder := copydata.NewEncoder(format, columnTypes, func(t types.Type) codec.Encoder { return codec.TextEncoder(t, time.UTC) })
			data := encoder.Header()
			for row := range want.Rows {
				data = encoder.AppendRow(data, want, row)
			}
			reader, seen := &copydata.Reader{Format: format, Types: columnTypes, Zone: time.UTC}, 0
			err = reader.Read(t.Context(), bytes.NewReader(append(data, encoder.Trailer()...)), func(got *column.Batch) error {
				for row := range got.Rows {
					for i, v := range got.Columns {
						if column.Compare(v, row, want.Columns[i], seen) != 0 {
							t.Fatalf("row %d differs in column %d", seen, i)
						}
					}
					seen++
				}
				return nil
			})
			if err != nil || seen != want.Rows {
				t.Fatalf("read %d rows: %v", seen, err)
			}
		})
	}
}
