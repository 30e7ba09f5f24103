package aggregate

import (
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

func init() {
	for name, finish := range map[string]func(m *moments) (float64, bool){
		"regr_avgx":      func(m *moments) (float64, bool) { return m.x / m.n, true },
		"regr_avgy":      func(m *moments) (float64, bool) { return m.y / m.n, true },
		"regr_sxx":       func(m *moments) (float64, bool) { return m.xx, true },
		"regr_syy":       func(m *moments) (float64, bool) { return m.yy, true },
		"regr_sxy":       func(m *moments) (float64, bool) { return m.xy, true },
		"covar_pop":      func(m *moments) (float64, bool) { return m.xy / m.n, true },
		"covar_samp":     func(m *moments) (float64, bool) { return m.xy / (m.n - 1), m.n > 1 },
		"corr":           func(m *moments) (float64, bool) { return m.xy / math.Sqrt(m.xx*m.yy), m.xx != 0 && m.yy != 0 },
		"regr_slope":     func(m *moments) (float64, bool) { return m.xy / m.xx, m.xx != 0 },
		"regr_intercept": func(m *moments) (float64, bool) { return (m.y - m.x*m.xy/m.xx) / m.n, m.xx != 0 },
		"regr_r2": func(m *moments) (float64, bool) {
			if m.yy == 0 {
				return 1, m.xx != 0
			}
			return m.xy * m.xy / (m.xx * m.yy), m.xx != 0
		},
	} {
		defineMoments(name+"(float8, float8) float8", finish)
	}
}

// defineMoments registers a function of (y, x), or of x alone. Finish reports whether there is a result.
func defineMoments(signature string, finish func(*moments) (float64, bool)) {
	partial := slices.Repeat([]types.Kind{types.Float8}, len(new(moments).fields()))
	define(signature, partial, func() State { return &momentSums{finish: finish} })
}

// moments holds the count, the sums, and the sums of the products of deviations from the means. They are
// updated by the method of Youngs and Cramer, which does not lose precision to cancellation.
type moments struct{ n, x, y, xx, yy, xy float64 }

func (m *moments) fields() [6]*float64 { return [...]*float64{&m.n, &m.x, &m.y, &m.xx, &m.yy, &m.xy} }

func (m *moments) isFinite() bool { return m.x*0+m.y*0+m.xx*0+m.yy*0+m.xy*0 == 0 }

// add reports whether finite numbers gave an infinite sum. The conversions forbid fused multiply-adds, so
// that all machines agree.
func (m *moments) add(x, y float64) (overflowed bool) {
	wasFinite := isFinite(m.x) && isFinite(m.y)
	m.n, m.x, m.y = m.n+1, m.x+x, m.y+y
	dx, dy, weight := float64(x*m.n)-m.x, float64(y*m.n)-m.y, 0.0
	if m.n > 1 {
		weight = 1 / (m.n * (m.n - 1))
	}
	m.xx += float64(dx * dx * weight)
	m.yy += float64(dy * dy * weight)
	m.xy += float64(dx * dy * weight)
	return !m.isFinite() && wasFinite && isFinite(x) && isFinite(y)
}

// addAlone is add for x alone, which PostgreSQL rounds differently.
func (m *moments) addAlone(x float64) (overflowed bool) {
	wasFinite := isFinite(m.x)
	m.n, m.x = m.n+1, m.x+x
	dx := float64(x*m.n) - m.x
	m.xx += dx * dx / max(1, m.n*(m.n-1))
	return !isFinite(m.xx) && wasFinite && isFinite(x)
}

func (m *moments) merge(o *moments) (overflowed bool) {
	if m.n == 0 || o.n == 0 {
		if m.n == 0 {
			*m = *o
		}
		return false
	}
	wasFinite := m.isFinite() && o.isFinite()
	n, pairs, dx, dy := m.n+o.n, m.n*o.n, m.x/m.n-o.x/o.n, m.y/m.n-o.y/o.n
	*m = moments{n, m.x + o.x, m.y + o.y, m.xx + o.xx + pairs*dx*dx/n, m.yy + o.yy + pairs*dy*dy/n, m.xy + o.xy + pairs*dx*dy/n}
	return wasFinite && !m.isFinite()
}

type momentSums struct {
	perGroup[moments]
	finish func(*moments) (float64, bool)
}

func (s *momentSums) Add(groups []uint32, args []*column.Vector, n int) error {
	ys, xs := args[0], args[len(args)-1]
	for i := range n {
		overflowed := false
		switch m := &s.of[groupOf(groups, i)]; {
		case xs.IsNull(i) || ys.IsNull(i):
		case len(args) == 1:
			overflowed = m.addAlone(floatAt(xs, i))
		default:
			overflowed = m.add(floatAt(xs, i), floatAt(ys, i))
		}
		if overflowed {
			return errFloatOverflow()
		}
	}
	return nil
}

func floatAt(v *column.Vector, i int) float64 {
	if v.Type.Kind == types.Float4 {
		return float64(column.Values[float32](v)[i])
	}
	return column.Values[float64](v)[i]
}

func (s *momentSums) Export(lo, hi int, out []*column.Vector) {
	for g := lo; g < hi; g++ {
		for c, field := range s.of[g].fields() {
			column.Append(out[c], *field)
		}
	}
}

func (s *momentSums) Merge(groups []uint32, partial []*column.Vector, n int) error {
	var other moments
	for i := range n {
		for c, field := range other.fields() {
			*field = column.Values[float64](partial[c])[i]
		}
		if s.of[groupOf(groups, i)].merge(&other) {
			return errFloatOverflow()
		}
	}
	return nil
}

func (s *momentSums) Result(lo, hi int, out *column.Vector) error {
	for g := lo; g < hi; g++ {
		if result, ok := s.finish(&s.of[g]); ok && s.of[g].n > 0 {
			column.Append(out, result)
		} else {
			out.AppendNull()
		}
	}
	return nil
}
