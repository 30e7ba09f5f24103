package codec

import (
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// testenv/values compares spellings and bytes with PostgreSQL's. These tests cover what a cast cannot show.

var samples = map[types.Type]string{
	types.Bool.Type(): "t", types.Int4.Type(): "1234567", types.Int8.Type(): "-123456789012", types.Float8.Type(): "12345.678",
	types.Numeric.Type().WithMod(12, 2): "12345.67", types.Text.Type(): "some ordinary words", types.Bytea.Type(): `\x00ff`,
	types.Date.Type(): "2024-02-29", types.Timestamp.Type(): "2024-02-29 12:34:56.789", types.TimestampTZ.Type(): "2024-02-29 12:34:56+00",
	types.UUID.Type(): "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", types.Int4.Array(): "{1,NULL,3}",
	types.JSONB.Type(): `{"id": 12, "name": "some words", "tags": ["a", "b"]}`,
}

func TestAssignmentKeepsOrRefusesTextAsPostgreSQLDoes(t *testing.T) {
	varchar, char := types.Varchar.Type().WithMod(3, 0), types.Char.Type().WithMod(3, 0)
	for _, c := range []struct {
		t          types.Type
		text, want string
	}{
		{varchar, "héé", "héé"},
		{varchar, "ab    ", "ab "},
		{varchar, "abcd", "22001"},
		{char, "é", "é  "},
		{char, "abc  ", "abc"},
		{char, "abcd", "22001"},
		{varchar.ArrayOf(), "{a,abcd}", "22001"},
		{types.Name.Type(), strings.Repeat("é", 40), strings.Repeat("é", 31)},
		{types.Text.Type(), "a\x00", "22021"},
		{types.Text.Type(), "a\xff", "22021"},
		{types.Int4.Type(), "\xff", "22021"},
		{types.JSONB.Type(), "\"\xc3\"", "22021"},
		{types.JSONB.Type(), strings.Repeat("[", 100000), "54001"},
		{types.JSON.Type(), strings.Repeat(`{"a":`, 100000), "54001"},
		{types.Numeric.Type(), strings.Repeat("9", 1<<20), "22003"},
		{types.Int4.Array(), "{{1},{2}}", "0A000"},
		{types.Int4.Array(), "[0:1]={1,2}", "0A000"},
	} {
		v := column.New(c.t)
		var got string
		if err := ParseText(v, c.text, time.UTC); err != nil {
			if got = string(sqlerr.From(err).Code); v.Len() != 0 || len(v.Data) != 0 || v.Elems != nil && v.Elems.Len() != 0 {
				t.Errorf("%s of %.20q failed, but left something in the vector", c.t, c.text)
			}
		} else {
			got = string(TextEncoder(c.t, time.UTC)(nil, v, 0))
		}
		if got != c.want {
			t.Errorf("%s of %.20q = %q, want %q", c.t, c.text, got, c.want)
		}
	}
}

func TestRelativeWordsFollowTheGivenClockAndZone(t *testing.T) {
	zone, now := time.FixedZone("", 3*3600), time.Date(2024, 2, 29, 22, 30, 0, 0, time.UTC).UnixMicro()
	for text, want := range map[string]string{
		"now": "2024-03-01 01:30:00+03", "today": "2024-03-01 00:00:00+03", "Yesterday 10:00": "2024-02-29 10:00:00+03",
	} {
		v := column.New(types.TimestampTZ.Type())
		if err := ParseTextAt(v, text, zone, now); err != nil {
			t.Fatal(err)
		}
		if got := string(TextEncoder(v.Type, zone)(nil, v, 0)); got != want || !DependsOnNow(v.Type, text) {
			t.Errorf("%q = %s, want %s and to depend on the clock", text, got, want)
		}
	}
	if DependsOnNow(types.Date.Type(), "Nov 5 2024") || DependsOnNow(types.Text.Type(), "now") {
		t.Error("a fixed value depends on the clock")
	}
}

// Whatever the bytes, a parser adds one value that can be printed, or none.
func FuzzParsersAddOneValueOrNone(f *testing.F) {
	for t, text := range samples {
		v := column.New(t)
		if err := ParseText(v, text, time.UTC); err != nil {
			f.Fatal(err)
		}
		data := BinaryEncoder(t)(nil, v, 0)
		for end := range len(data) + 1 {
			f.Add(data[:end])
		}
		f.Add([]byte(text))
	}
	f.Add([]byte("1 year -2 mons 3:04:05.6 ago"))
	f.Add([]byte("Jan 8 99 4:05 pm america/new_york bc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range types.Kinds() {
			for _, v := range []*column.Vector{column.New(kind.Type()), column.New(kind.Array())} {
				want := 0
				for _, err := range []error{ParseText(v, string(data), time.UTC), ParseBinary(v, data)} {
					if err == nil {
						TextEncoder(v.Type, time.UTC)(nil, v, want)
						v.AppendKey(nil, want, column.Order{})
						want++
					} else if sqlerr.Is(err, sqlerr.InternalError) {
						t.Errorf("%s of %q: %v", v.Type, data, err)
					}
				}
				if v.Len() != want {
					t.Errorf("%s of %q has %d rows, want %d", v.Type, data, v.Len(), want)
				}
			}
		}
	})
}

// operations returns a call of each parser and encoder for a sample.
func operations(tb testing.TB, t types.Type, text string) map[string]func() {
	v, buf := column.New(t), make([]byte, 0, 256)
	printText, printBinary := TextEncoder(t, time.UTC), BinaryEncoder(t)
	parse := func() {
		v.Reset()
		if err := ParseText(v, text, time.UTC); err != nil {
			tb.Fatal(err)
		}
	}
	parse()
	return map[string]func(){"parse": parse, "text": func() { printText(buf, v, 0) }, "binary": func() { printBinary(buf, v, 0) }}
}

func TestEverydayValuesNeedNoAllocation(t *testing.T) {
	for sampleType, text := range samples {
		for name, run := range operations(t, sampleType, text) {
			if allocations := testing.AllocsPerRun(100, run); allocations > 0 && sampleType.Kind != types.JSONB { // its pool may be emptied
				t.Errorf("%s %s allocates %v times", name, sampleType, allocations)
			}
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	for t, text := range samples {
		for name, run := range operations(b, t, text) {
			b.Run(name+"/"+t.String(), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					run()
				}
			})
		}
	}
}
