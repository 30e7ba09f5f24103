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

// percentile appends the value that lies a fraction of the way through a group's rows.
type percentile func(out *column.Vector, g *group, fraction float64) error

func definePercentile(signature string, pick percentile) {
	Register(signature, func(f *Function) error {
		f.OrderedSet = true
		return collect(f, pick.each, hasDirect)
	})
}

// each answers one fraction, or an array of them.
func (pick percentile) each(out *column.Vector, g *group) error {
	fractions, results := g.direct, out
	if fractions.Type.IsArray && len(g.rows) == 0 {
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
		if len(g.rows) == 0 {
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

func discretePercentile(out *column.Vector, g *group, fraction float64) error {
	rank := max(1, int(math.Ceil(fraction*float64(len(g.rows)))))
	out.AppendRow(g.values[0], int(g.rows[rank-1]))
	return nil
}

func continuousPercentile[T column.Fixed](interpolate func(a, b T, part float64) (T, error)) percentile {
	return func(out *column.Vector, g *group, fraction float64) (err error) {
		values := column.Values[T](g.values[0])
		whole, part := math.Modf(fraction * float64(len(g.rows)-1))
		result := values[g.rows[int(whole)]]
		if part > 0 {
			result, err = interpolate(result, values[g.rows[int(whole)+1]], part)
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
