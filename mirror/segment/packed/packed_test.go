package packed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/field"
)

// shapes give value i, of which about width bits are random.
var shapes = map[string]func(noise func() int64, i int, previous int64) int64{
	"scattered": func(noise func() int64, _ int, _ int64) int64 { return noise() - 1000 },
	"rising":    func(noise func() int64, i int, _ int64) int64 { return int64(i)*1001/3 + noise() },
	"multiples": func(noise func() int64, _ int, _ int64) int64 { return 7 + noise()*6000 },
	"extreme":   func(noise func() int64, _ int, _ int64) int64 { return 1<<63 - 1 - noise() },
	"runs": func(noise func() int64, i int, previous int64) int64 {
		if i%97 == 0 || i%101 == 0 {
			return noise()
		}
		return previous
	},
}

func store[T Integer](tb testing.TB, values []T) (Sequence, bool) {
	planned, ok := Plan(values)
	if !ok {
		return planned, false
	}
	var w field.Writer
	planned.Write(&w)
	r, data := field.NewReader(w.Data), Append(nil, &planned, values)
	s := Read(r, len(values), func(int) []byte { return data })
	if r.Err() != nil {
		tb.Fatalf("%+v cannot be read", planned)
	}
	return s, true
}

func shaped[T Integer](shape string, width, n int) []T {
	random, values, previous := rand.New(rand.NewPCG(uint64(width), uint64(n))), make([]T, n), int64(0)
	for i := range values {
		previous = shapes[shape](func() int64 { return int64(random.Uint64() >> (64 - width)) }, i, previous)
		values[i] = T(previous)
	}
	return values
}

func checkRoundTrip[T Integer](t *testing.T, name string, values []T) {
	s, ok := store(t, values)
	if !ok {
		return
	}
	got, rows, table := make([]T, len(values)), make([]uint32, min(len(values), column.BatchRows)), make(Table, 1)
	if Unpack(got, &s); !slices.Equal(got, values) {
		t.Fatalf("%s: %+v unpacks to other values", name, s)
	}
	for i := range rows {
		rows[i] = uint32(i)
	}
	table[0].Store(&s)
	clear(got)
	if Gather(got, table, rows, 0); !slices.Equal(got[:len(rows)], values[:len(rows)]) {
		t.Fatalf("%s: %+v gathers other values", name, s)
	}
}

func TestValuesComeBackFromEveryKernel(t *testing.T) {
	defer func(was bool) { accelerated = was }(accelerated)
	for _, accelerated = range []bool{accelerated, false} {
		for shape := range shapes {
			for width := range 65 {
				for _, n := range []int{1, 2, 13, 1000, column.BatchRows, column.BatchRows + 1} {
					name := fmt.Sprint(n, " ", shape, " of ", width, " bits")
					checkRoundTrip(t, name, shaped[int64](shape, width, n))
					checkRoundTrip(t, name, shaped[int32](shape, width, n))
					flags := shaped[int8](shape, width, n)
					for i := range flags {
						flags[i] &= 1
					}
					checkRoundTrip(t, name, flags)
				}
			}
		}
	}
}

func TestEachShapeCostsOnlyItsNoise(t *testing.T) {
	for shape, mostBits := range map[string]float64{"scattered": 10, "rising": 11, "multiples": 10, "extreme": 10, "runs": 1.5} {
		s, ok := Plan(shaped[int64](shape, 10, column.BatchRows))
		if got := float64(8*(s.Size()-Padding)) / column.BatchRows; !ok || got > mostBits {
			t.Errorf("%s values take %g bits", shape, got)
		}
	}
	if _, ok := Plan(shaped[int64]("scattered", 60, column.BatchRows)); ok {
		t.Error("random words are packed")
	}
}

func BenchmarkGranule(b *testing.B) {
	for shape := range shapes {
		values := shaped[int64](shape, 12, column.BatchRows)
		s, _ := store(b, values)
		b.Run("unpack "+shape, func(b *testing.B) {
			for b.Loop() {
				Unpack(values, &s)
			}
		})
		b.Run("pack "+shape, func(b *testing.B) {
			var data []byte
			for b.Loop() {
				planned, _ := Plan(values)
				data = Append(data[:0], &planned, values)
			}
		})
	}
}
