package aggregate

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

func init() {
	definePercentile("percentile_disc(float8, anyelement) anyelement", discretePercentile)
	definePercentile("percentile_disc(float8[], anyelement) anyarray", discretePercentile)
	definePercentile("percentile_cont(float8, float8) float8", continuousPercentile(interpolateFloats))
	definePercentile("percentile_cont(float8[], float8) float8[]", continuousPercentile(interpolateFloats))
	Register("mode(anyelement) anyelement", func(f *Function) error {
		f.OrderedSet = true
		return collect(f, mode, 0)
	})
}

// ranked is a group's values. At returns the row of the value with a rank, from 0, and if asked that of the next.
type ranked struct {
	values *column.Vector
	count  int
	at     func(rank int, withNext bool) (row, next int)
}

// percentile appends the value that lies a fraction of the way through a group.
type percentile func(out *column.Vector, g ranked, fraction float64) error

func definePercentile(signature string, pick percentile) {
	Register(signature, func(f *Function) error {
		f.OrderedSet = true
		err := collect(f, func(out *column.Vector, g *group) error {
			return pick.each(out, g.direct, ranked{g.values[0], len(g.rows), func(rank int, _ bool) (row, next int) {
				return int(g.rows[rank]), int(g.rows[min(rank+1, len(g.rows)-1)])
			}})
		}, hasDirect)
		f.Unsorted = unsorted(*f, pick)
		return err
	})
}

// each answers one fraction, or an array of them.
func (pick percentile) each(out, fractions *column.Vector, g ranked) error {
	results := out
	if fractions.Type.IsArray && g.count == 0 {
		out.AppendNull()
		return nil
	}
	if fractions.Type.IsArray {
		fractions, results = fractions.Elems, out.Elems
	}
	for i, fraction := range column.Values[float64](fractions) {
		if fractions.IsNull(i) {
			results.AppendNull()
			continue
		}
		if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
		}
		if g.count == 0 {
			results.AppendNull()
		} else if err := pick(results, g, fraction); err != nil {
			return err
		}
	}
	if out.Type.IsArray {
		out.EndList()
	}
	return nil
}

func discretePercentile(out *column.Vector, g ranked, fraction float64) error {
	row, _ := g.at(max(1, int(math.Ceil(fraction*float64(g.count))))-1, false)
	out.AppendRow(g.values, row)
	return nil
}

func continuousPercentile[T column.Fixed](interpolate func(a, b T, part float64) (T, error)) percentile {
	return func(out *column.Vector, g ranked, fraction float64) (err error) {
		values := column.Values[T](g.values)
		whole, part := math.Modf(fraction * float64(g.count-1))
		row, next := g.at(int(whole), part > 0)
		result := values[row]
		if part > 0 {
			result, err = interpolate(result, values[next], part)
		}
		column.Append(out, result)
		return err
	}
}

func interpolateFloats(a, b, part float64) (float64, error) { return a + float64(part*(b-a)), nil }

// mode appends the first of the longest runs of equal values.
func mode(out *column.Vector, g *group) error {
	v := g.values[0]
	best, bestLength, start := 0, 0, 0
	for i, row := range g.rows {
		if column.Compare(v, int(row), v, int(g.rows[start])) != 0 {
			start = i
		}
		if i-start+1 > bestLength {
			best, bestLength = start, i-start+1
		}
	}
	out.AppendRow(v, int(g.rows[best]))
	return nil
}
