package function_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

// benchmarkColumns returns a full batch of each common type, by name.
func benchmarkColumns() map[string]*column.Vector {
	random := rand.New(rand.NewPCG(1, 1))
	fill := func(t types.Type, value func() string) *column.Vector {
		texts := make([]string, column.BatchRows)
		for i := range texts {
			texts[i] = value()
		}
		return vectorOf(t, texts...)
	}
	integer := func() string { return fmt.Sprint(1 + random.IntN(10000)) }
	money := func() string { return fmt.Sprintf("%.2f", 1+random.Float64()*1e5) }
	words := strings.Fields("special packages sleep slyly across the final deposits requests carefully ironic accounts foxes blithely")
	return map[string]*column.Vector{
		"int4": fill(types.Int4.Type(), integer), "int8": fill(types.Int8.Type(), integer),
		"float8": fill(types.Float8.Type(), money), "numeric": fill(types.Numeric.Type(), money),
		"text": fill(types.Text.Type(), func() (comment string) {
			for range 6 {
				comment += words[random.IntN(len(words))] + " "
			}
			return comment
		}),
	}
}

// benchmarkArguments reads names of columns and constants, which stay Unknown and nil.
func benchmarkArguments(columns map[string]*column.Vector, words []string) (args []*column.Vector, argTypes []types.Type) {
	args, argTypes = make([]*column.Vector, len(words)), make([]types.Type, len(words))
	for i, word := range words {
		if args[i] = columns[word]; args[i] != nil {
			argTypes[i] = args[i].Type
		}
	}
	return args, argTypes
}

func timeRows(b *testing.B, run func() error) {
	b.ReportAllocs()
	for b.Loop() {
		if err := run(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*column.BatchRows), "ns/row")
}

func BenchmarkKernels(b *testing.B) {
	columns := benchmarkColumns()
	for _, text := range []string{
		"< int4 int4", "< float8 500", "= text x", "+ int8 1", "* int4 int4", "% int8 7", "* float8 float8", "- 1 numeric", "* numeric numeric",
		"/ numeric numeric", "round numeric 1", "abs int8", "ln float8", "~~ text %special%requests%", "~~ text %google%", "~~ text the%",
		"~~* text %Google%", "substr text 1 2", "length text", "lower text", "|| text x", "~ text sl[ey]+", "greatest int8 100",
	} {
		b.Run(text, func(b *testing.B) {
			words := strings.Fields(text)
			args, argTypes := benchmarkArguments(columns, words[1:])
			f, err := function.Resolve(words[0], argTypes)
			if err != nil {
				b.Fatal(err)
			}
			for i, arg := range args {
				if arg == nil {
					args[i] = vectorOf(f.Args[i], words[1+i])
				}
			}
			kernel := f.NewKernel()
			timeRows(b, func() error {
				_, err := kernel(env, args, column.BatchRows)
				return err
			})
		})
	}
}

func BenchmarkAggregates(b *testing.B) {
	columns, groups := benchmarkColumns(), make([]uint32, column.BatchRows)
	for i := range groups {
		groups[i] = rand.Uint32N(4)
	}
	for _, text := range []string{"count", "sum int4", "sum numeric", "sum float8", "max int8", "max float8", "min text", "stddev int4", "stddev float8"} {
		for name, groups := range map[string][]uint32{" grouped": groups, " whole": nil} {
			b.Run(text+name, func(b *testing.B) {
				words := strings.Fields(text)
				args, argTypes := benchmarkArguments(columns, words[1:])
				f, err := aggregate.Resolve(words[0], argTypes)
				if err != nil {
					b.Fatal(err)
				}
				state := f.NewState(env)
				state.Grow(4)
				timeRows(b, func() error { return state.Add(groups, args, column.BatchRows) })
			})
		}
	}
}
