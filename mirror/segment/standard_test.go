package segment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func standardForms() (forms []Form) {
	for _, model := range []catalog.Model{catalog.Parquet, catalog.ORC} {
		for _, compression := range model.Compressions() {
			forms = append(forms, Form{Model: model, Compression: compression})
		}
	}
	return forms
}

// meteredSource is a file that is not mapped. It counts the bytes read, and fails while it has an outage.
type meteredSource struct {
	data   []byte
	read   int
	outage error
}

func (m *meteredSource) Size() int64  { return int64(len(m.data)) }
func (m *meteredSource) Close() error { return nil }

func (m *meteredSource) Bytes(_ context.Context, offset int64, length int, scratch []byte) ([]byte, error) {
	m.read += length
	return scratch[:copy(scratch[:length], m.data[offset:])], m.outage
}

// standardFile writes vectors as the columns of a table, and returns the file's bytes.
func standardFile(t *testing.T, form Form, vectors ...*column.Vector) (*catalog.Table, []byte) {
	fs, table := vfs.NewMem(), new(catalog.Table)
	for i, v := range vectors {
		table.AddColumn(catalog.Column{Name: fmt.Sprint("c", i), Type: v.Type})
	}
	w, err := Create(fs, "file", form, table, vectors[0].Len())
	check(t, err)
	for i, v := range vectors {
		check(t, w.Add(table.Columns[i].ID, v))
	}
	_, makeDurable, err := w.Finish()
	check(t, err)
	check(t, makeDurable())
	file, err := load(fs, "file")
	check(t, err)
	return table, file.data
}

func openMetered(t *testing.T, form Form, vectors ...*column.Vector) (*Segment, *catalog.Table, *meteredSource) {
	table, data := standardFile(t, form, vectors...)
	source := &meteredSource{data: data}
	s, err := OpenSource(t.Context(), source, "file", form, vectors[0].Len())
	check(t, err)
	return s, table, source
}

// firstChange returns the first row in which two vectors differ by so much as a bit, or -1.
func firstChange(got, want *column.Vector) int {
	encode := codec.BinaryEncoder(want.Type)
	var a, b []byte
	for row := range want.Len() {
		if row >= got.Len() || got.Type != want.Type || got.IsNull(row) != want.IsNull(row) {
			return row
		} else if !want.IsNull(row) {
			if a, b = encode(a[:0], got, row), encode(b[:0], want, row); !bytes.Equal(a, b) {
				return row
			}
		}
	}
	return -1
}

func checkStandardFile(t *testing.T, form Form, random *rand.Rand, vectors ...*column.Vector) {
	s, table, _ := openMetered(t, form, vectors...)
	for i, want := range vectors {
		id, scratch := table.Columns[i].ID, column.New(want.Type)
		for _, granule := range random.Perm(s.Granules()) {
			got, err := s.Read(table, id, granule, scratch)
			check(t, err)
			if row := firstChange(got, want.Slice(s.Span(granule))); row >= 0 {
				t.Fatalf("%v: row %d of granule %d of column %d (%s) has changed", form, row, granule, i, want.Type)
			}
		}
		rows, got, expected := make([]uint32, 40), column.New(want.Type), column.New(want.Type)
		for j := range rows {
			rows[j] = uint32(random.IntN(want.Len()))
		}
		rows = append(rows, rows[0], uint32(want.Len()-1), 0)
		check(t, s.Gather(got, table, id, rows))
		if expected.AppendRows(want, rows); firstChange(got, expected) >= 0 {
			t.Fatalf("%v: gathered rows of column %d (%s) have changed", form, i, want.Type)
		}
	}
}

var edgeValues = []struct {
	of     types.Type
	values string
}{
	{types.Bool.Type(), "t|f"},
	{types.Int2.Type(), "-32768|32767|%d"},
	{types.Int4.Type(), "-2147483648|2147483647|%d"},
	{types.Int8.Type(), "-9223372036854775808|9223372036854775807|0|%d"},
	{types.Float4.Type(), "NaN|-Infinity|1e-45|-0|0|%d"},
	{types.Float8.Type(), "NaN|-0|0|Infinity|5e-324"},
	{types.Numeric.Type().WithMod(9, 2), "9999999.99|-9999999.99|%d"},
	{types.Numeric.Type().WithMod(18, 18), "0.999999999999999999|-0.000000000000000001"},
	{types.Numeric.Type().WithMod(19, 0), "9999999999999999999|-9223372036854775808|-1|%d"},
	{types.Numeric.Type().WithMod(38, 1), "9999999999999999999999999999999999999.9|-9999999999999999999999999999999999999.9|%d"},
	{types.Numeric.Type().WithMod(12, 2), "NaN|1.5"},
	{types.Numeric.Type().WithMod(50, 2), "1|1e45"},
	{types.Numeric.Type().WithMod(3, -2), "99900|-100"},
	{types.Numeric.Type().WithMod(2, 5), "0.00099|0"},
	{types.Numeric.Type(), "1.50|%d.25"},
	{types.Numeric.Type(), "9223372036854775807|%d"},
	{types.Numeric.Type(), "1.5|1.50|NaN|Infinity|-Infinity|1e-400|-1e400"},
	{types.Text.Type(), "|a|é😀|" + strings.Repeat("\U0010ffff", 20)},
	{types.Text.Type(), "|%d|" + strings.Repeat("é", 40) + "%d"},
	{types.Text.Type(), ""},
	{types.Varchar.Type().WithMod(9, 0), "a |"},
	{types.Char.Type().WithMod(4, 0), "a|| b"},
	{types.Name.Type(), "a|"},
	{types.InternalChar.Type(), `a|`},
	{types.Bytea.Type(), `\x|\x00|\x` + strings.Repeat("ff", 70)},
	{types.Date.Type(), "4714-11-24 BC|5874897-12-31|1582-10-10"},
	{types.Date.Type(), "infinity|-infinity|2024-02-29"},
	{types.Time.Type(), "00:00|23:59:59.999999"},
	{types.Time.Type(), "24:00|12:00"},
	{types.Timestamp.Type(), "4714-11-24 00:00 BC|200000-12-31 23:59:59.999999|1969-12-31 23:59:58.5|1969-12-31 23:59:59.000999|1970-01-01 00:00:00.1"},
	{types.Timestamp.Type(), "1969-12-31 23:59:59.001|1970-01-01 00:00:00.001"},
	{types.Timestamp.Type(), "294246-12-31 23:59:59.999999"},
	{types.TimestampTZ.Type(), "infinity|-infinity|0001-01-01 00:00:00.5+05 BC"},
	{types.TimestampTZ.Type().WithMod(3, 0), "2024-01-01 12:00:00.123+02|1900-01-01 00:00:00.25+00"},
	{types.Interval.Type(), "0|1 mon -2 days 00:00:00.000003|-178000000 years|2147483647 days|-2562047788:00:54.775807|infinity"},
	{types.UUID.Type(), "00000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff"},
	{types.JSON.Type(), `{"b": 1,  "b": 2}|null|"\u0000"`},
	{types.JSONB.Type(), `{"b": 1.50, "a": [1e2]}|null|"%d"`},
	{types.OID.Type(), "0|4294967295"},
	{types.Vector.Type().WithMod(3, 0), "[1,-0,3.4e38]|[%d,1e-45,0]"},
	{types.Vector.Type(), "[1]|[1,2,3,4]"},
	{types.Vector.Array(), `{"[1,2]",NULL}|{}`},
	{types.Bool.Array(), "{t,NULL,f}|{}|{t}"},
	{types.Int4.Array(), "{}|{NULL}|{1,NULL,%d}"},
	{types.Int8.Array(), "{}"},
	{types.Float8.Array(), "{NaN,-0}|{NULL,NULL}"},
	{types.Text.Array(), `{}|{"",NULL,"NULL"}|{%d}`},
	{types.Varchar.Array(), `{a,b}|{NULL}`},
	{types.Numeric.Array(), "{1.5,2.5}|{}|{NULL}"},
	{types.Numeric.Array(), "{1.0,NaN,NULL}"},
	{types.Interval.Array(), `{"1 day",NULL}|{}`},
	{types.TimestampTZ.Array(), `{infinity,"2024-01-01 12:00+02"}`},
	{types.Bytea.Array(), `{"\\x01","\\x"}`},
}

func edgeVectors(t *testing.T, random *rand.Rand, rows, nullPercent int) (vectors []*column.Vector) {
	for _, c := range edgeValues {
		v, values := column.New(c.of), strings.Split(c.values, "|")
		for row := range rows {
			if random.IntN(100) < nullPercent {
				v.AppendNull()
			} else {
				check(t, codec.ParseText(v, strings.ReplaceAll(values[random.IntN(len(values))], "%d", fmt.Sprint(row)), time.UTC))
			}
		}
		vectors = append(vectors, v)
	}
	return vectors
}

func TestOpenFormatsKeepTheEdgeValuesOfEveryType(t *testing.T) {
	t.Parallel()
	random, forms := rand.New(rand.NewPCG(1, 2)), standardForms()
	for i, c := range []struct{ rows, nullPercent int }{{1, 0}, {9, 100}, {1024, 0}, {column.BatchRows + 1100, 30}} {
		vectors := edgeVectors(t, random, c.rows, c.nullPercent)
		for j, form := range forms {
			if c.rows < column.BatchRows || j%2 == i%2 || form.Compression == catalog.Uncompressed {
				checkStandardFile(t, form, random, vectors...)
			}
		}
	}
}

func TestOpenFormatsKeepIntegersOfEveryPattern(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	v, flags := column.New(types.Int8.Type()), column.New(types.Bool.Type())
	for v.Len() < 20*column.BatchRows {
		bases := []int64{0, math.MinInt64, math.MaxInt64 - 50, random.Int64() >> random.IntN(64), -random.Int64() >> random.IntN(64)}
		value, step, noise := bases[random.IntN(len(bases))], random.Int64N(7)-3, uint(random.IntN(65))
		pattern := random.IntN(4)
		for range 1 + random.IntN(1500) {
			switch jitter := int64(random.Uint64() >> noise); pattern {
			case 0:
				value += step
				column.Append(v, value)
			case 1:
				value += jitter
				column.Append(v, value)
			case 2:
				column.Append(v, value+jitter)
			default:
				v.AppendNull()
			}
			column.Append(flags, pattern == 0 || pattern == 1 && value&1 == 0)
		}
	}
	for _, form := range standardForms() {
		checkStandardFile(t, form, random, v, flags)
	}
}

func TestALookUpInAnOpenFormatReadsLittle(t *testing.T) {
	t.Parallel()
	const rows, mostBytes = 10 * column.BatchRows, 6 * pageBytes
	random, numbers, texts := rand.New(rand.NewPCG(5, 6)), column.New(types.Int8.Type()), column.New(types.Text.Type())
	for range rows {
		column.Append(numbers, random.Int64())
		texts.AppendString(fmt.Sprint(random.Int64()))
	}
	for _, form := range standardForms() {
		s, table, source := openMetered(t, form, numbers, texts)
		for i, want := range []*column.Vector{numbers, texts} {
			got, id := column.New(want.Type), table.Columns[i].ID
			check(t, s.Gather(got, table, id, []uint32{5000})) // This reads the index too.
			source.read = 0
			check(t, s.Gather(got, table, id, []uint32{30000}))
			// ORC has a second stream, for the lengths, and reads a chunk's header before the chunk.
			if limit := mostBytes * (1 + 2*strings.Count(string(form.Model), "orc")); source.read > limit || firstChange(got.Slice(1, 2), want.Slice(30000, 30001)) >= 0 {
				t.Errorf("%v: a look-up of %s read %d of %d bytes, or is wrong", form, want.Type, source.read, len(source.data))
			}
		}
	}
}

func TestDamageAnywhereInAnOpenFormatIsFound(t *testing.T) {
	t.Parallel()
	vectors := []*column.Vector{column.Of[int64](types.Int8.Type(), 4, 5, 6), column.OfStrings(types.Text.Type(), "a", "", "c")}
	for _, form := range []Form{{Model: catalog.Parquet}, {Model: catalog.ORC}, {Model: catalog.ORC, Compression: catalog.Zstd}} {
		_, sound := standardFile(t, form, vectors...)
		for at := range sound {
			flipped := slices.Clone(sound)
			flipped[at] ^= 1 << (at % 8)
			for _, data := range [][]byte{flipped, sound[:at]} {
				s, err := OpenSource(t.Context(), &meteredSource{data: data}, "file", form, 3)
				if err == nil {
					err = s.Verify(t.Context())
				}
				if !sqlerr.Is(err, sqlerr.DataCorrupted) {
					t.Fatalf("%v: damage at byte %d of %d gives %v", form, at, len(data), err)
				}
			}
		}
	}
}

func TestAnOutageOfTheSourceIsNoDamageToAnOpenFormat(t *testing.T) {
	want, outage := column.OfStrings(types.Text.Type(), slices.Repeat([]string{"a", "b"}, 50)...), errors.New("no answer")
	for _, form := range standardForms() {
		s, table, source := openMetered(t, form, want)
		source.outage = outage
		if _, err := s.Read(table, 1, 0, column.New(want.Type)); !errors.Is(err, outage) || s.Damaged() {
			t.Errorf("%v: an outage gives %v", form, err)
		}
		source.outage = nil
		if got, err := s.Read(table, 1, 0, column.New(want.Type)); err != nil || firstChange(got, want) >= 0 {
			t.Errorf("%v: after an outage the rows are wrong, or give %v", form, err)
		}
	}
}
