package fuzz

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/arrowlog"
	"github.com/tarndb/tarn/changelog/debezium"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

const avroSchema = `{"type": "record", "name": "r", "fields": [{"name": "c0", "type": "long"}, {"name": "c7", "type": ["null", "string"]},
	{"name": "c5", "type": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}}, {"name": "c13", "type": {"type": "array", "items": "int"}},
	{"name": "doc", "type": {"type": "map", "values": ["null", "r", "double"]}}]}`

const connectRow = `{"schema": {"type": "struct", "fields": [{"field": "c0", "type": "int64"}, {"field": "c10", "type": "int32", "name": "io.debezium.time.Date"},
	{"field": "c5", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
	{"field": "c6", "type": "struct", "name": "io.debezium.data.VariableScaleDecimal", "fields": [{"field": "scale", "type": "int32"}, {"field": "value", "type": "bytes"}]},
	{"field": "c11", "type": "int64", "name": "io.debezium.time.NanoTimestamp", "optional": true, "default": 1}, {"field": "c13", "type": "array", "items": {"type": "int32"}}]},
	"payload": {"c0": 1, "c10": 19000, "c5": "BNI=", "c6": {"scale": 1, "value": "AQ=="}, "c11": 1700000000000000000, "c13": [1, null]}}`

// FuzzChangeFormats gives each decoder a sound record, from which it learns a layout, and then any bytes.
func FuzzChangeFormats(f *testing.F) {
	table, rows := sample(2)
	event := debezium.NewEncoder(debezium.Origin{Table: table}, nil).AppendEvent(nil, rows, rows, 1)
	recorded := func(name string) []byte {
		lines := bytes.Split(must(os.ReadFile("../mariadb/testdata/"+name+".jsonl")), []byte("\n"))
		return lines[len(lines)/2]
	}
	seeds := []struct {
		format string
		value  []byte
	}{
		{"debezium", event}, {"debezium", []byte(connectRow)}, {"json", []byte(connectRow)}, {"json", []byte(`{"c0": 1, "c7": "\u00e9", "c13": [1], "doc": {"a": 1e3}}`)},
		{"avro", []byte("\x02\x02\x02a\x04\x04\xd2\x04\x02\x04\x00\x02\x02k\x00\x00")}, {"tarn", arrowCommit()},
		{"canal", recorded("canal")}, {"maxwell", recorded("maxwell")},
	}
	for i, seed := range seeds {
		f.Add(uint8(i), []byte(`{"c0": 1}`), seed.value)
	}
	for name, t := range map[string]types.Kind{"doc": types.JSONB, "clock": types.Interval, "choices": types.Text, "lob": types.Bytea, "wide": types.Numeric} {
		table.AddColumn(catalog.Column{Name: name, Type: t.Type()})
	}
	for i := range table.Columns {
		table.Columns[i].Default = "NULL"
	}
	f.Fuzz(func(t *testing.T, which uint8, key, value []byte) {
		seed, own := seeds[int(which)%len(seeds)], *table
		if own.Options = map[string]string{changelog.FormatOption: seed.format}; seed.format == "avro" {
			own.Options[format.AvroSchemaOption] = avroSchema
		}
		if which >= 128 || seed.format == "canal" || seed.format == "maxwell" {
			own.Key = nil
		}
		decoder, changes := must(must(changelog.FormatOf(&own)).NewDecoder(&own)), format.NewChanges(&own)
		for offset, value := range [][]byte{seed.value, seed.value, value} {
			err := decoder.Decode(&format.Record{Offset: int64(offset), Key: key, Value: value}, changes)
			if errors.Is(err, format.ErrSeal) || refused(t, offset == 0 && string(key) == `{"c0": 1}`, err) {
				changes.Cut(int64(offset))
			}
		}
		for _, v := range changes.Rows.Columns {
			use(t, v, changes.Rows.Rows)
		}
	})
}

func arrowCommit() []byte {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "c0", Type: arrow.PrimitiveTypes.Int64}, {Name: "c5", Type: &arrow.Decimal128Type{Precision: 12, Scale: 2}},
		{Name: "c7", Type: arrow.BinaryTypes.String}, {Name: "c14", Type: arrow.ListOf(arrow.BinaryTypes.StringView)},
	}, nil)
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"c0": 1, "c5": "1.5", "c7": "a", "c14": ["too long to be held in a view"]}, {"c0": 2}]`))
	check(err)
	w := arrowlog.NewWriter(nil)
	check(w.Write(rows, false))
	return must(w.Finish(nil))
}

// FuzzValues checks that what a type reads, from either form, it writes in both forms and reads back the same.
func FuzzValues(f *testing.F) {
	all := types.Kinds()
	for i, kind := range all {
		for _, text := range []string{"1", "1.5e3", `{"a": [1, "\n"]}`, `{1,NULL,"a b"}`, "[1,2]", `\x00`, "Jan 8 99 4:05 pm america/new_york bc", "P1Y2M3DT4H", "1 year -2 mons 3:04:05.6"} {
			for array, v := range []*column.Vector{column.New(kind.Type()), column.New(kind.Array())} {
				if codec.ParseText(v, text, time.UTC) == nil {
					f.Add(uint8(2*i+array), []byte(text))
					f.Add(uint8(2*i+array), codec.BinaryEncoder(v.Type)(nil, v, 0))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		v := column.New(all[int(which/2)%len(all)].Type())
		if which%2 == 1 {
			v = column.New(v.Type.ArrayOf())
		}
		refused(t, false, codec.ParseText(v, string(data), time.UTC))
		refused(t, false, codec.ParseBinary(v, data))
		for row := range v.Len() {
			text, again := codec.TextEncoder(v.Type, time.UTC)(nil, v, row), column.New(v.Type)
			err := errors.Join(codec.ParseText(again, string(text), time.UTC), codec.ParseBinary(again, codec.BinaryEncoder(v.Type)(nil, v, row)))
			if err != nil || column.Compare(v, row, again, 0) != 0 || column.Compare(v, row, again, 1) != 0 {
				t.Fatalf("the %s %q, from %q, does not read back: %v", v.Type, text, data, err)
			}
		}
	})
}
