package fuzz

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// A size in a damaged file must be refused before it is allocated.
func init() { debug.SetMemoryLimit(512 << 20) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// patched returns a copy of a sound file with some edits, each of four bytes: a place counted from the end, where formats
// keep their footers, and a value. The place's top bit writes a long varint in place of one byte.
func patched(sound, edits []byte) []byte {
	data := slices.Clone(sound)
	for ; len(edits) >= 4 && len(data) > 0; edits = edits[4:] {
		at := len(data) - 1 - int(binary.LittleEndian.Uint32(edits)&0x7fffff)%len(data)
		if data[at] = edits[3]; edits[2] >= 0x80 {
			copy(data[at:], binary.AppendUvarint(nil, 1<<(edits[3]%64)|uint64(edits[3]>>6)))
		}
	}
	return data
}

// addEdits seeds a target whose arguments are the number of a file and its edits.
func addEdits(f *testing.F, files int) {
	random := rand.New(rand.NewPCG(1, 2))
	for file := range files {
		f.Add(uint8(file), []byte{})
		for _, span := range []uint32{1 << 7, 1 << 10, 1 << 24} {
			f.Add(uint8(file), binary.LittleEndian.AppendUint32(nil, random.Uint32N(span)|random.Uint32()<<24))
		}
	}
}

// refused reports whether there is an error, and fails the test if that is an internal one, or if the input is sound.
func refused(t *testing.T, sound bool, err error) bool {
	t.Helper()
	if err != nil && (sound || sqlerr.From(err).Code == sqlerr.InternalError) {
		t.Fatalf("%v\n%s", err, sqlerr.From(err).Detail)
	}
	return err != nil
}

// use does what statements do with the values of a vector, which must have so many rows.
func use(t *testing.T, v *column.Vector, rows int) {
	t.Helper()
	if v.Len() != rows {
		t.Fatalf("a column of %s has %d rows, not %d", v.Type, v.Len(), rows)
	}
	var text []byte
	encode := codec.TextEncoder(v.Type, time.UTC)
	for row := range rows {
		if !v.IsNull(row) {
			text = v.AppendKey(encode(text[:0], v, row), row, column.Order{})
		}
	}
}

// kinds has a column for each way of storing values. A # in its text stands for a number.
var kinds = []struct {
	types.Type
	text string
}{
	{types.Int8.Type(), "#"}, {types.Int4.Type(), "-#"}, {types.Bool.Type(), "t"}, {types.Float8.Type(), "#.25"}, {types.Float4.Type(), "#e-9"},
	{types.Numeric.Type().WithMod(12, 2), "#.5"}, {types.Numeric.Type().WithMod(30, 2), "#123456789012345678"}, {types.Text.Type(), "some words # é"},
	{types.Text.Type(), "same"}, {types.Bytea.Type(), "#"}, {types.Date.Type(), "2024-02-29"}, {types.TimestampTZ.Type(), "2024-02-29 12:34:56.#+00"},
	{types.UUID.Type(), "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {types.Int4.Array(), "{1,NULL,#}"}, {types.Text.Array(), "{a#}"},
}

// sample returns a table of kinds whose first column is its key, and some rows for it.
func sample(rows int) (*catalog.Table, *column.Batch) {
	table := &catalog.Table{Schema: catalog.DefaultSchema, Name: "t", Kind: catalog.Plain}
	for i, kind := range kinds {
		table.AddColumn(catalog.Column{Name: fmt.Sprint("c", i), Type: kind.Type})
	}
	batch := column.NewBatch(table.Types())
	for ; batch.Rows < rows; batch.Rows++ {
		for i, v := range batch.Columns {
			if i > 0 && (batch.Rows+i)%11 == 0 {
				v.AppendNull()
			} else {
				check(codec.ParseText(v, strings.ReplaceAll(kinds[i].text, "#", fmt.Sprint(batch.Rows*batch.Rows*7%1009+1009*batch.Rows)), time.UTC))
			}
		}
	}
	table.Key = table.ColumnIDs()[:1]
	return table, batch
}
