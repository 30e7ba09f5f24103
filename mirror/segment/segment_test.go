package segment

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// roundTrip writes a vector as column 1 of a file, and opens the file afresh.
func roundTrip(t *testing.T, v *column.Vector) *Segment {
	path := filepath.Join(t.TempDir(), "segment")
	w, err := Create(vfs.Default, path, Form{}, new(catalog.Table), v.Len())
	check(t, err)
	check(t, w.Add(1, v))
	written, makeDurable, err := w.Finish()
	check(t, err)
	check(t, makeDurable())
	check(t, written.Close())
	s, err := Open(vfs.Default, path, Form{}, v.Len())
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestValuesComeBackWithinTheirBounds(t *testing.T) {
	long := strings.Repeat("z", 100)
	for _, c := range []struct {
		of     types.Type
		values []string
	}{
		{types.Bool.Type(), []string{"t", "f"}},
		{types.Int2.Type(), []string{"-32768", "7"}},
		{types.Int8.Type(), []string{"-9223372036854775808", "9223372036854775807", "0"}},
		{types.Float4.Type(), []string{"NaN", "-Infinity", "1.5"}},
		{types.Float8.Type(), []string{"NaN", "-0", "Infinity", "-2"}},
		{types.Numeric.Type().WithMod(12, 2), []string{"1.50", "-7"}},
		{types.Numeric.Type(), []string{"1.5", "NaN", "-100000000000000000000000.125"}},
		{types.Interval.Type(), []string{"1 mon", "29 days", "-1 second"}},
		{types.Text.Type(), []string{"", "a", "sixteen letters!", "sixteen letters!!", long + "a", long + "b"}},
		{types.Text.Type(), []string{"%d", long + "%d"}},
		{types.Bytea.Type(), []string{`\x`, `\x00`, `\x0000`, `\x` + strings.Repeat("ff", 60)}},
		{types.JSONB.Type(), []string{"10", "9", `"a"`, "[1]"}},
		{types.Text.Array(), []string{"{}", "{a,NULL}", "{%d}"}},
		{types.Numeric.Array(), []string{"{1.5,2.5}", "{}"}},
	} {
		for _, nullPercent := range []int{0, 30, 100} {
			t.Run(fmt.Sprint(c.of, " ", nullPercent), func(t *testing.T) {
				v, random := column.New(c.of), rand.New(rand.NewPCG(1, 2))
				for i := range 2*column.BatchRows + 5 {
					if value := c.values[random.IntN(len(c.values))]; random.IntN(100) < nullPercent {
						v.AppendNull()
					} else {
						check(t, codec.ParseText(v, strings.ReplaceAll(value, "%d", fmt.Sprint(i)), time.UTC))
					}
				}
				checkGranules(t, roundTrip(t, v), v)
			})
		}
	}
}

func checkGranules(t *testing.T, s *Segment, want *column.Vector) {
	encode, bounds := codec.BinaryEncoder(want.Type), s.Summary(new(catalog.Table), 1)
	for g := range s.Granules() {
		got, err := s.Read(new(catalog.Table), 1, g, column.New(want.Type))
		check(t, err)
		lo, hi := s.Span(g)
		for i := range hi - lo {
			switch {
			case got.IsNull(i) != want.IsNull(lo+i), got.IsNull(i) && !bounds.HasNulls[g]:
				t.Fatalf("row %d is wrongly NULL, or wrongly not", lo+i)
			case got.IsNull(i):
			case !bytes.Equal(encode(nil, got, i), encode(nil, want, lo+i)):
				t.Fatalf("row %d has changed", lo+i)
			case !bounds.Min.IsNull(g) && (column.Compare(got, i, bounds.Min, g) < 0 || column.Compare(got, i, bounds.Max, g) > 0):
				t.Fatalf("row %d is out of bounds", lo+i)
			}
		}
	}
}

func TestRepeatedTextSharesOneDictionary(t *testing.T) {
	for distinct, wantDictionary := range map[int]bool{200: true, 9000: false} {
		v := column.New(types.Text.Type())
		for i := range 3 * column.BatchRows {
			v.AppendString(fmt.Sprint("value ", i%distinct))
		}
		s := roundTrip(t, v)
		first, err := s.Read(new(catalog.Table), 1, 0, column.New(v.Type))
		check(t, err)
		last, err := s.Read(new(catalog.Table), 1, 2, column.New(v.Type))
		check(t, err)
		if first.Dict != last.Dict || (first.Dict != nil) != wantDictionary || wantDictionary && first.Dict.Len() != distinct {
			t.Errorf("with %d values, the dictionaries are %p and %p", distinct, first.Dict, last.Dict)
		}
	}
}
