package segment

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

func everyForm() []Form {
	forms := []Form{{Hasty: true}}
	for _, model := range catalog.Models {
		for _, compression := range model.Compressions() {
			forms = append(forms, Form{Model: model, Compression: compression})
		}
	}
	return forms
}

func everyType() (all []types.Type) {
	for kind := range 256 {
		if kind := types.Kind(kind); kind.Valid() && kind.Type().Layout() != types.LayoutList && kind != types.Unknown {
			all = append(all, kind.Type())
		}
	}
	return append(all, types.Numeric.Type().WithMod(15, 2), types.Int4.Array(), types.Float4.Array(), types.Text.Array(), types.Numeric.Array())
}

// patterns give the number from which a row's value is made. Between them they call for every encoding.
var patterns = []func(random *rand.Rand, row int) int64{
	func(*rand.Rand, int) int64 { return 42 },
	func(random *rand.Rand, _ int) int64 { return random.Int64N(50) - 7 },
	func(random *rand.Rand, _ int) int64 { return random.Int64N(3000) * 100 },
	func(random *rand.Rand, row int) int64 { return int64(row)*5 + random.Int64N(4) },
	func(_ *rand.Rand, row int) int64 { return int64(mix(uint64(row/70)) >> 50) },
	func(random *rand.Rand, _ int) int64 { return int64(random.Uint64()) },
}

var words = strings.Fields("furiously regular deposits sleep among the pending accounts über 日本語 and wake final requests")

func appendValue(v *column.Vector, n int64) {
	switch t := v.Type; {
	case t.IsArray:
		for i := range n & 3 {
			if n%11 == i {
				v.Elems.AppendNull()
			} else {
				appendValue(v.Elems, n+i)
			}
		}
		v.EndList()
	case t.Kind == types.Vector:
		v.AppendFloats([]float32{float32(n), 1, 2})
	case t.Kind == types.UUID:
		v.AppendBytes(binary.LittleEndian.AppendUint64(make([]byte, 8), uint64(n)))
	case t.Kind == types.Date:
		column.Append(v, int32(n%1e6))
	case t.Kind == types.Time:
		column.Append(v, int64(uint64(n)%86400e6))
	case t.Kind == types.Timestamp, t.Kind == types.TimestampTZ:
		column.Append(v, n%1e17)
	case t.Kind == types.Int2:
		column.Append(v, int32(int16(n)))
	case t.Layout() == types.LayoutNumeric && t.HasMod:
		v.AppendDecimal(decimal.New(n%1e15, 2))
	case t.Layout() == types.LayoutNumeric:
		v.AppendDecimal(decimal.New(n, int32(uint64(n)>>62)))
	case t.Layout() == types.LayoutBool:
		column.Append(v, n&1 == 1)
	case t.Layout() == types.LayoutInt32:
		column.Append(v, int32(n))
	case t.Layout() == types.LayoutInt64:
		column.Append(v, n)
	case t.Layout() == types.LayoutFloat32:
		column.Append(v, float32(n))
	case t.Layout() == types.LayoutFloat64:
		column.Append(v, float64(n)/4)
	case t.Layout() == types.LayoutInterval:
		column.Append(v, types.IntervalValue{Months: int32(n % 13), Micros: n})
	default:
		for hash := mix(uint64(n)); hash > 1<<8; hash /= 61 {
			v.Data = append(append(v.Data, words[hash%uint64(len(words))]...), ' ')
		}
		v.EndValue()
	}
}

// sample is a table with some rows.
type sample struct {
	table   catalog.Table
	columns []*column.Vector
}

// add makes a column whose granules follow the patterns from first on, each as often as stay says.
func (s *sample) add(random *rand.Rand, t types.Type, rows, first, stay int) {
	v, nulls := column.New(t), []int{0, 0, 3, 50, 100}[random.IntN(5)]
	for row := range rows {
		if granule := row / column.BatchRows; random.IntN(100) < nulls && (granule != 1 || stay > 1) {
			v.AppendNull()
		} else {
			appendValue(v, patterns[(first+granule/stay)%len(patterns)](random, row))
		}
	}
	s.put(v)
}

func (s *sample) put(v *column.Vector) {
	id := catalog.ColumnID(len(s.columns) + 1)
	s.table.Columns = append(s.table.Columns, catalog.Column{ID: id, Name: fmt.Sprint("c", id), Type: v.Type})
	s.columns = append(s.columns, v)
}

// write returns the bytes of the file, and its form.
func (s *sample) write(t testing.TB, form Form) ([]byte, Form) {
	w, err := Create(vfs.NewMem(), "segment", form, &s.table, s.columns[0].Len())
	for i := 0; i < len(s.columns) && err == nil; i++ {
		err = w.Add(s.table.Columns[i].ID, s.columns[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	written, makeDurable, err := w.Finish()
	if err != nil || makeDurable() != nil {
		t.Fatal(err)
	}
	return written.file.view, written.Form()
}

// copying is a source that is not mapped. It counts its reads, and fails them while it has an error.
type copying struct {
	mapping
	reads int
	err   error
}

func (c *copying) Bytes(_ context.Context, offset int64, length int, scratch []byte) ([]byte, error) {
	c.reads++
	return scratch[:copy(scratch, c.data[offset:][:length])], c.err
}

func (s *sample) open(t *testing.T, source Source, form Form) *Segment {
	opened, err := OpenSource(t.Context(), source, "segment", form, s.columns[0].Len())
	check(t, err)
	t.Cleanup(func() { check(t, opened.Close()) })
	return opened
}

func wantRows(t *testing.T, what string, got, all *column.Vector, rows []uint32) {
	t.Helper()
	if got.Len() != len(rows) || got.HasNulls() && len(got.Nulls) != len(rows) {
		t.Fatalf("%s of %s has %d rows and %d flags, not %d", what, all.Type, got.Len(), len(got.Nulls), len(rows))
	}
	value := func(dst []byte, v *column.Vector, i int) []byte { return append(dst, v.Bytes(i)...) }
	if !isText(all.Type) {
		value = codec.BinaryEncoder(all.Type)
	}
	var a, b []byte
	for i, row := range rows {
		if got.IsNull(i) || all.IsNull(int(row)) {
			if got.IsNull(i) != all.IsNull(int(row)) {
				t.Fatalf("%s of %s: row %d is wrongly NULL, or wrongly not", what, all.Type, row)
			}
		} else if a, b = value(a[:0], got, i), value(b[:0], all, int(row)); !bytes.Equal(a, b) {
			t.Fatalf("%s of %s: row %d is %q, not %q", what, all.Type, row, a, b)
		}
	}
}

func between(lo, hi, step int) (rows []uint32) {
	for ; lo < hi; lo += step {
		rows = append(rows, uint32(lo))
	}
	return rows
}

// checkEveryRead compares each way of reading the segment with what was written.
func (s *sample) checkEveryRead(t *testing.T, random *rand.Rand, g *Segment) {
	scattered := make([]uint32, 1100)
	for i := range scattered {
		scattered[i] = random.Uint32N(uint32(g.Rows()))
	}
	for i, want := range s.columns {
		id, got, gathered := s.table.Columns[i].ID, column.New(want.Type), []uint32(nil)
		for _, rows := range [][]uint32{{uint32(g.Rows() - 1)}, scattered, between(g.Rows()/3, g.Rows()*2/3, 1+i%3), {0, 0}} {
			check(t, g.Gather(got, &s.table, id, rows))
			gathered = append(gathered, rows...)
		}
		wantRows(t, "Gather", got, want, gathered)
		for granule := range g.Granules() {
			lo, hi := g.Span(granule)
			read, err := g.Read(&s.table, id, granule, got)
			check(t, err)
			wantRows(t, "Read", read, want, between(lo, hi, 1))
			picked, err := g.Pick(&s.table, id, granule, between(0, hi-lo, 37), got)
			if check(t, err); picked {
				wantRows(t, "Pick", got, want, between(lo, hi, 37))
			}
		}
	}
}

func TestEveryTypeComesBackFromEveryForm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, form := range everyForm() {
		t.Run(fmt.Sprint(form), func(t *testing.T) {
			for _, rows := range []int{1, column.BatchRows + 9} {
				var s sample
				for _, of := range everyType() {
					s.add(random, of, rows, random.IntN(len(patterns)), 1)
				}
				data, written := s.write(t, form)
				sources := []Source{mapping{data: data}, &copying{mapping: mapping{data: data}}}
				s.checkEveryRead(t, random, s.open(t, sources[i%2], written))
			}
		})
	}
}

func TestEveryEncodingComesBack(t *testing.T) {
	var s sample
	random := rand.New(rand.NewPCG(3, 4))
	for _, of := range []types.Type{types.Bool.Type(), types.Int4.Type(), types.Int8.Type(), types.Numeric.Type().WithMod(15, 2), types.Text.Type()} {
		for first := range patterns {
			s.add(random, of, 3*column.BatchRows-5, first, 1+first%2*2)
		}
	}
	mixed := column.New(types.Bytea.Type()) // its last granule is not worth coding
	for row := range 3*column.BatchRows - 5 {
		if row < 2*column.BatchRows {
			appendValue(mixed, int64(row))
		} else {
			mixed.AppendBytes(binary.LittleEndian.AppendUint32(nil, random.Uint32())[:row%5])
		}
	}
	s.put(mixed)
	data, form := s.write(t, Form{})
	s.checkEveryRead(t, random, s.open(t, &copying{mapping: mapping{data: data}}, form))
	g, seen := s.open(t, mapping{data: data}, form), map[string]bool{}
	s.checkEveryRead(t, random, g)
	for i := range g.stripes {
		c := g.stripes[i].reader.(*columnarReader)
		for granule := range g.Granules() {
			seen[fmt.Sprint(c.shape, c.kept.chunks[granule].Load().plain == nil)] = true
		}
	}
	for _, kind := range [][]any{{shapeNumbers, true}, {shapeNumbers, false}, {shapeCodes, true}, {shapeSymbols, true}, {shapeSymbols, false}} {
		if !seen[fmt.Sprint(kind...)] {
			t.Errorf("no chunk has the shape and packing %v", kind)
		}
	}
}

func prose(rows int) *sample {
	s, ids, texts := new(sample), column.New(types.Int8.Type()), column.New(types.Text.Type())
	for row := range rows {
		appendValue(ids, int64(row))
		appendValue(texts, int64(row))
	}
	s.put(ids)
	s.put(texts)
	return s
}

func TestHasteIsRecordedOnlyWhereItCostsRoom(t *testing.T) {
	s := prose(2 * column.BatchRows)
	hasty, form := s.write(t, Form{Hasty: true})
	if careful, _ := s.write(t, Form{}); !form.Hasty || 3*len(careful) > len(hasty) {
		t.Errorf("prose takes %d bytes, and %d in the form %v", len(careful), len(hasty), form)
	}
	s.columns = s.columns[:1]
	if data, form := s.write(t, Form{Hasty: true}); form.Hasty || len(data) > 1000 {
		t.Errorf("numbers that count up take %d bytes in the form %v", len(data), form)
	}
}

func TestVectorsAreReadInPlace(t *testing.T) {
	var s sample
	for _, of := range []types.Type{types.Vector.Type(), types.Float4.Array()} {
		v := column.New(of)
		for row := range 2 * column.BatchRows {
			v.AppendFloats([]float32{float32(row % 2), 2, 3})
		}
		s.put(v)
	}
	data, form := s.write(t, Form{})
	g := s.open(t, mapping{data: data}, form)
	for i, c := range s.table.Columns {
		v, err := g.Read(&s.table, c.ID, 1, column.New(c.Type))
		check(t, err)
		again, err := g.Read(&s.table, c.ID, 1, column.New(c.Type))
		check(t, err)
		if !g.Direct() || v.Dict != nil || &v.Floats(5)[0] != &again.Floats(5)[0] || !slices.Equal(v.Floats(5), s.columns[i].Floats(5)) {
			t.Errorf("%s is not a view of the file", c.Type)
		}
	}
}

func TestRowsAreReadByTheBlockAndEachBlockOnce(t *testing.T) {
	s := prose(column.BatchRows)
	for _, compression := range catalog.RowWise.Compressions() {
		data, form := s.write(t, Form{Model: catalog.RowWise, Compression: compression})
		source := &copying{mapping: mapping{data: data}}
		g := s.open(t, source, form)
		source.reads = 0
		for _, c := range s.table.Columns {
			check(t, g.Gather(column.New(c.Type), &s.table, c.ID, []uint32{2000}))
		}
		if source.reads != 1 {
			t.Errorf("with %s, a row takes %d reads", compression, source.reads)
		}
		for _, c := range s.table.Columns {
			_, err := g.Read(&s.table, c.ID, 0, column.New(c.Type))
			check(t, err)
		}
		if blocks, _ := g.decoder.(*rowDecoder).blocks(); source.reads != len(blocks) || len(blocks) < 10 {
			t.Errorf("with %s, a scan of %d blocks takes %d reads", compression, len(blocks), source.reads)
		}
	}
}

func TestRowsLargerThanABlockComeBack(t *testing.T) {
	s, random := prose(50), rand.New(rand.NewPCG(5, 6))
	large := column.New(types.Text.Type())
	for row := range 50 {
		large.AppendString(strings.Repeat("wide", row%4*row*200))
	}
	s.put(large)
	for _, compression := range catalog.RowWise.Compressions() {
		data, form := s.write(t, Form{Model: catalog.RowWise, Compression: compression})
		g, got := s.open(t, mapping{data: data}, form), column.New(large.Type)
		rows := between(0, 50, 1)
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		check(t, g.Gather(got, &s.table, 3, rows))
		wantRows(t, "Gather", got, large, rows)
	}
}

func TestAFailedSourceIsNotDamage(t *testing.T) {
	s, outage := prose(2*column.BatchRows), errors.New("outage")
	for _, model := range catalog.Models {
		data, form := s.write(t, Form{Model: model})
		source := &copying{mapping: mapping{data: data}}
		g := s.open(t, source, form)
		source.err = outage
		if err := g.Gather(column.New(types.Text.Type()), &s.table, 2, []uint32{1}); !errors.Is(err, outage) || g.Damaged() {
			t.Errorf("%s fails with %v", model, err)
		}
		source.err = nil
		check(t, g.Verify(t.Context()))
	}
}

// forge makes the checksums of one of tarn's own files fit its bytes again.
func forge(data []byte, sumsAt, covered int) {
	for at := 0; at < covered; at += pageBytes {
		binary.LittleEndian.PutUint32(data[sumsAt+at/pageBytes*4:], field.Checksum(0, data[at:min(at+pageBytes, covered)]))
	}
	end := len(data) - trailerSize - 4
	binary.LittleEndian.PutUint32(data[end:], field.Checksum(0, data[covered:end]))
}

func TestDamageIsFoundAndForgedChecksumsCauseNoPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	small, coded := new(sample), prose(column.BatchRows+500)
	for i, of := range []types.Type{types.Int4.Type(), types.Text.Type(), types.Bool.Type(), types.Text.Array(), types.Int8.Type(), types.Text.Type()} {
		small.add(random, of, 600, i, 1)
	}
	for _, c := range []struct {
		*sample
		form Form
	}{{small, Form{}}, {coded, Form{}}, {small, Form{Model: catalog.RowWise}}, {small, Form{Model: catalog.RowWise, Compression: catalog.Snappy}}} {
		sound, form := c.write(t, c.form)
		f := c.open(t, mapping{data: sound}, form).file
		covered, sumsAt, data := int(f.covered), bytes.LastIndex(sound, f.sums), alignedBytes(len(sound))
		for trial := range 600 {
			copy(data, sound)
			at := random.IntN(len(data))
			if trial%2 == 0 {
				at = covered + random.IntN(len(data)-covered)
			}
			data[at] ^= 1 << random.IntN(8)
			if trial%10 == 0 {
				if err := c.readAll(t, data, form); !sqlerr.Is(err, sqlerr.DataCorrupted) {
					t.Fatalf("%v: damage at byte %d of %d gives %v", form, at, len(data), err)
				}
			}
			forge(data, sumsAt, covered)
			_ = c.readAll(t, data, form)
		}
	}
}

func (s *sample) readAll(t *testing.T, data []byte, form Form) error {
	g, err := OpenSource(t.Context(), mapping{data: data}, "segment", form, s.columns[0].Len())
	if err != nil {
		return err
	}
	err = g.Verify(t.Context())
	for _, c := range s.table.Columns {
		if g.Stores(c.ID) && !g.Converts(&s.table, c.ID) {
			err = errors.Join(err, g.Gather(column.New(c.Type), &s.table, c.ID, between(0, g.Rows(), 9)))
		}
	}
	return errors.Join(err, g.Close())
}
