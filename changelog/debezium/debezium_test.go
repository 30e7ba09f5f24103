package debezium

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/formattest"
	"github.com/tarndb/tarn/internal/types"
)

func TestValuesArriveExactly(t *testing.T) {
	const (
		decimalAt = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":`
		timeNamed = `"type":"int64","name":"io.debezium.time.`
	)
	numeric, money := types.Numeric.Type(), types.Numeric.Type().WithMod(12, 2)
	for _, c := range []struct {
		column types.Type
		// told is an option, the members of the field's schema, or nothing.
		told, value, want string
	}{
		{numeric, decimalAt + `"4"}`, `"BAg="`, "0.1032"},
		{money, decimalAt + `"2"}`, `"/2o="`, "-1.50"},
		{types.Vector.Type(), `"type":"array","name":"io.debezium.data.DoubleVector","items":{"type":"double"}`, `[1.0, -2.5E-1]`, "[1,-0.25]"},
		{types.Vector.Type(), ``, `"[1,2]"`, "[1,2]"},
		{types.Vector.Type().WithMod(3, 0), ``, `[1,2]`, "error 22000"},
		{money, decimalAt + `"2"}`, `-1.5`, "-1.50"},
		{numeric, decimalAt + `"-2"}`, `"AQ=="`, "100"},
		{numeric, decimalAt + `"0"}`, `"/wAAAAAAAAAA"`, "-18446744073709551616"},
		{types.Text.Type(), decimalAt + `"2"}`, `"/2o="`, "-1.50"},
		{types.Bytea.Type(), decimalAt + `"2"}`, `"/2o="`, "error 42804"},
		{numeric, "", `{"scale":1,"value":"ALk="}`, "18.5"},
		{numeric, `"type":"string"`, `"NAN"`, "NaN"},
		{numeric, "", `0.1234567890123456789012345`, "0.1234567890123456789012345"},
		{numeric, "", `1e999999999`, "error 22003"},
		{money, "", `"1234"`, "error 22P02"},
		{types.Int8.Type(), "", `"1234"`, "error 22P02"},
		{money, "decimal_mode=precise", `"\/2o="`, "-1.50"},
		{numeric, "decimal_mode=precise", `"/2o="`, "error 22P02"},
		{money, "decimal_mode=string", `"1.005"`, "1.01"},
		{money, "decimal_mode=string", `"10000000000"`, "error 22003"},
		{money.ArrayOf(), `"type":"array","items":{` + decimalAt + `"2"}}`, `["fQ==",null]`, "{1.25,NULL}"},

		{types.Int8.Type(), "", `9007199254740993`, "9007199254740993"},
		{types.Int8.Type(), "", `9223372036854775808`, "error 22003"},
		{types.Int2.Type(), "", `32768`, "error 22003"},
		{types.Int4.Type(), "", `1.0e2`, "100"},
		{types.Int4.Type(), "", `true`, "error 22P02"},
		{types.Float8.Type(), "", `1.0E-300`, "1e-300"},
		{types.Float8.Type(), "", `"-Infinity"`, "-Infinity"},
		{types.Float4.Type(), "", `"NaN"`, "NaN"},
		{types.Float4.Type(), "", `1e39`, "error 22003"},
		{types.Bool.Type(), "", `1`, "t"},
		{types.Bool.Type(), "", `2`, "error 22P02"},

		{types.Date.Type(), "", `-1`, "1969-12-31"},
		{types.Date.Type(), "", `2146033979`, "infinity"},
		{types.Date.Type(), "", `1709168523456`, "error 22008"},
		{types.Time.Type(), timeNamed + `MicroTime"`, `47655123456`, "13:14:15.123456"},
		{types.Time.Type(), timeNamed + `Time"`, `-1`, "error 22008"},
		{types.Timestamp.Type(), "", `1709168523456`, "error 22007"},
		{types.Timestamp.Type(), timeNamed + `Timestamp"`, `1709168523456`, "2024-02-29 01:02:03.456"},
		{types.Timestamp.Type(), timeNamed + `MicroTimestamp"`, `1709168523456789`, "2024-02-29 01:02:03.456789"},
		{types.Timestamp.Type(), timeNamed + `NanoTimestamp"`, `-1000`, "1969-12-31 23:59:59.999999"},
		{types.Timestamp.Type(), timeNamed + `MicroTimestamp"`, `9223372036854775807`, "infinity"},
		{types.Timestamp.Type(), timeNamed + `Timestamp"`, `-9223372036832400000`, "-infinity"},
		{types.Timestamp.Type(), timeNamed + `Date"`, `1`, "1970-01-02 00:00:00"},
		{types.Date.Type(), timeNamed + `Timestamp"`, `1`, "error 42804"},
		{types.Timestamp.Type().WithMod(0, 0), "time_unit=ms", `1500`, "1970-01-01 00:00:01"},
		{types.Timestamp.Type(), "time_unit=s", `1709168523456789`, "error 22008"},
		{types.TimestampTZ.Type(), "", `"2024-02-28T23:02:03.400000Z"`, "2024-02-28 23:02:03.4+00"},
		{types.TimestampTZ.Type(), "", `"-infinity"`, "-infinity"},
		{types.TimestampTZ.Type(), "", `"now"`, "error 22007"},
		{types.Interval.Type(), timeNamed + `MicroDuration"`, `3600000001`, "01:00:00.000001"},
		{types.Interval.Type(), "", `"P1Y2M3DT4H5M6.7S"`, "1 year 2 mons 3 days 04:05:06.7"},

		{types.Text.Type(), "", `"héllo \"x\" \ud83d\ude00"`, `héllo "x" 😀`},
		{types.Text.Type(), "", `12.50`, "12.50"},
		{types.Char.Type().WithMod(5, 0), "", `"ab   "`, "ab   "},
		{types.Varchar.Type().WithMod(2, 0), "", `"éé"`, "éé"},
		{types.Bytea.Type(), "", `"AP8="`, `\x00ff`},
		{types.Bytea.Type(), "binary_mode=hex", `"00ff"`, `\x00ff`},
		{types.Bytea.Type(), `"type":"string"`, `"00ff"`, "error 22P02"},
		{types.UUID.Type(), "", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{types.JSON.Type(), "", `"{\"b\": 1,  \"a\":2}"`, `{"b": 1,  "a":2}`},
		{types.JSONB.Type(), "", `"{\"b\":1,\"a\":[1.0]}"`, `{"a": [1.0], "b": 1}`},
		{types.Int4.Array(), "", `[1,null,3]`, "{1,NULL,3}"},
		{types.Int4.Array(), "", `[]`, "{}"},
		{types.Int4.Array(), "", `[[1]]`, "error 22P02"},
		{types.Text.Array(), "", `["a","b c",null]`, `{a,"b c",NULL}`},
		{types.Vector.Type(), "", `{"dimensions":3,"vector":[[1,0.5],[3,2]]}`, "[0.5,0,2]"},
		{types.Text.Type(), `"type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"10"}`, `"AQE="`, "0100000001"},
		{types.Date.Type(), "", `"-0043-03-15Z"`, "0044-03-15 BC"},
		{types.Date.Type(), "", `"2024-02-29Z"`, "2024-02-29"},
		{types.Timestamp.Type(), "", `"+10000-01-01T00:00:00Z"`, "10000-01-01 00:00:00"},
		{types.TimestampTZ.Type(), "", `{"year":2024,"month":2,"day":29,"hour":1,"minute":2,"second":3,"nanos":4000,"offsetSeconds":-3600}`, "2024-02-29 02:02:03.000004+00"},
		{types.Interval.Type(), "", `{"years":1,"months":0,"days":-3,"hours":4,"minutes":0,"seconds":6,"nanos":7000}`, "1 year -3 days +04:00:06.000007"},
		{types.Interval.Type(), timeNamed + `MicroDuration"`, `2629800000000`, "error 42804"},
		{types.Timestamp.Type().WithMod(3, 0), timeNamed + `MicroTimestamp"`, `1001`, "error 42804"},
		{types.Int4.Type(), `"type":"int32","default":7`, `null`, "NULL"},
	} {
		event, options := `{"before":null,"after":{"v":`+c.value+`},"op":"c"}`, map[string]string{}
		if name, value, isOption := strings.Cut(c.told, "="); isOption {
			options[name] = value
		} else if c.told != "" {
			event = `{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"field":"v",` + c.told + `}]}]},"payload":` + event + `}`
		}
		if got := formattest.Value(NewDecoder, formattest.Table(c.column, options), []byte(event)); got != c.want {
			t.Errorf("%s into %s, told %s: got %s, want %s", c.value, c.column, c.told, got, c.want)
		}
	}
}

func TestEachMessageIsReadByItsOwnSchema(t *testing.T) {
	table := formattest.Table(types.Numeric.Type(), nil)
	decoder, _ := NewDecoder(table, new(format.Env))
	for _, scale := range "1121312" {
		event := `{"schema":{"fields":[{"field":"after","fields":[{"field":"v","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"` +
			string(scale) + `"}}]}]},"payload":{"after":{"v":"AQ=="},"op":"c"}}`
		changes := format.NewChanges(table)
		if err := decoder.Decode(&format.Record{Value: []byte(event)}, changes); err != nil || changes.Rows.Columns[0].Decimal(0).Scale() != scale-'0' {
			t.Fatalf("scale %c: error %v", scale, err)
		}
	}
}

func TestDamagedEventsNeverLeaveARaggedBatch(t *testing.T) {
	random, table := rand.New(rand.NewPCG(3, 4)), ordersTable()
	decoder, _ := NewDecoder(table, new(format.Env))
	changes := format.NewChanges(table)
	for offset := range int64(20000) {
		event := []byte(orderEvent(random, int(offset)))
		event[random.IntN(200)] = `{}[]",:\0-.enud`[random.IntN(15)]
		if decoder.Decode(&format.Record{Offset: offset, Value: event}, changes) != nil {
			changes.Cut(offset)
		}
		for i, v := range changes.Rows.Columns {
			if v.Len() != changes.Rows.Rows {
				t.Fatalf("%s: column %d has %d of %d rows", event, i, v.Len(), changes.Rows.Rows)
			}
		}
	}
}
