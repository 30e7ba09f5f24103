package debezium

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

func ordersTable() *catalog.Table {
	table := &catalog.Table{Key: []catalog.ColumnID{1}, Options: map[string]string{"decimal_mode": "string", "time_unit": "us"}}
	for _, c := range []catalog.Column{
		{Name: "id", Type: types.Int8.Type()}, {Name: "customer_id", Type: types.Int4.Type()}, {Name: "city", Type: types.Text.Type()},
		{Name: "status", Type: types.Text.Type()}, {Name: "quantity", Type: types.Int4.Type()}, {Name: "total", Type: types.Numeric.Type().WithMod(12, 2)},
		{Name: "paid", Type: types.Bool.Type()}, {Name: "note", Type: types.Text.Type()}, {Name: "updated_at", Type: types.Timestamp.Type()},
	} {
		table.AddColumn(c)
	}
	return table
}

func orderEvent(random *rand.Rand, n int) string {
	micros, lsn := 1_798_883_822_000_000+n*37, 22_217_400+n*136
	return fmt.Sprintf(`{"before":null,"after":{"id":%d,"customer_id":%d,"city":%q,"status":%q,"quantity":%d,"total":"%d.%02d","paid":%t,"note":%q,"updated_at":%d},`+
		`"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":%d,"snapshot":"false","db":"postgres","sequence":"[\"%d\",\"%d\"]",`+
		`"ts_us":%d,"ts_ns":%d000,"schema":"public","table":"orders","txId":%d,"lsn":%d,"xmin":null},"transaction":null,"op":%q,"ts_ms":%d,"ts_us":%d,"ts_ns":%d123}`,
		random.IntN(5e6), random.IntN(1e5), []string{"Oslo", "Lisbon", "Buenos Aires"}[random.IntN(3)], []string{"new", "shipped"}[random.IntN(2)],
		random.IntN(20), random.IntN(2000), random.IntN(100), random.IntN(2) == 0, strings.Repeat("n", random.IntN(40)), micros,
		micros/1000, lsn-136, lsn, micros, micros, 750+n, lsn, []string{"c", "u"}[random.IntN(2)], micros/1000, micros, micros)
}

func BenchmarkDecode(b *testing.B) {
	schema := `{"type":"struct","fields":[` + strings.Repeat(`{"type":"string","optional":true,"field":"other"},`, 50) + `{"type":"struct","field":"after"}]}`
	for _, wrapper := range []struct{ name, text string }{{"bare", "%s"}, {"schema", `{"schema":` + schema + `,"payload":%s}`}} {
		b.Run(wrapper.name, func(b *testing.B) {
			random, records := rand.New(rand.NewPCG(1, 2)), make([]format.Record, column.BatchRows)
			for i := range records {
				records[i].Value = fmt.Appendf(nil, wrapper.text, orderEvent(random, i))
				records[i].Value = slices.Grow(records[i].Value, 64) // as in a batch, where more follows
			}
			decoder, err := NewDecoder(ordersTable(), new(format.Env))
			changes := format.NewChanges(ordersTable())
			b.SetBytes(int64(len(records[0].Value)))
			for i := 0; b.Loop() && err == nil; i++ {
				if i == len(records) {
					changes.Reset()
					i = 0
				}
				err = decoder.Decode(&records[i], changes)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
