package copydata_test

import (
	"strings"
	"testing"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/copydata"
)

func TestHeaderNeverHidesRows(t *testing.T) {
	for _, c := range []struct{ format, data, want string }{
		{"csv", "h\ra\r\"b\nc\rd\"\r", "a|b\nc\rd|"},
		{"csv", "\"h\rh\"\r\na\r\nb", "a|b|"},
		{"text", "h\ra\rb", "a|b|"},
		{"csv", "h\r" + strings.Repeat("a\r", 400_000), strings.Repeat("a|", 400_000)},
		{"csv", "h\ra\nb\r", "unquoted newline found in data"},
		{"text", "h\ra\nb\r", "literal newline found in data"},
		{"csv", "size 5\"\na\nb\n", "unterminated CSV quoted field"},
	} {
		options := []*pg.Node{pg.MakeSimpleDefElemNode("format", pg.MakeStrNode(c.format), 0), pg.MakeSimpleDefElemNode("header", pg.MakeStrNode("on"), 0)}
		format, err := copydata.NewFormat(options, []string{"a"}, true)
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		reader, encode := copydata.Reader{Format: format, Types: columnTypes[:1]}, codec.TextEncoder(columnTypes[0], time.UTC)
		err = reader.Read(t.Context(), strings.NewReader(c.data), func(batch *column.Batch) error {
			for row := range batch.Rows {
				got = append(encode(got, batch.Columns[0], row), '|')
			}
			return nil
		})
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != c.want {
			t.Errorf("%s %.40q gave %.40q, not %.40q", c.format, c.data, got, c.want)
		}
	}
}
