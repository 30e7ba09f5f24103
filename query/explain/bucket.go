package explain

import (
	"fmt"

	"github.com/tarndb/tarn/query/distribution"
	"github.com/tarndb/tarn/query/plan"
)

// colocation says of a join or an aggregation that it can run bucket by bucket.
func (p *printer) colocation(s *step, n plan.Node) {
	c := distribution.Colocate(n)
	if c == nil {
		return
	}
	s.detail("Co-located Buckets", fmt.Sprint(c.Buckets))
	if m := p.Profile[n]; m != nil && m.Buckets > 0 {
		s.detail("Buckets Run", fmt.Sprint(m.Buckets))
	}
}

// pruning says of a filtered scan that it skips some buckets, and how many if that is known.
func (p *printer) pruning(s *step, table *plan.Scan, conds []plan.Expr) {
	pins := distribution.Pin(table, conds)
	if pins == nil {
		return
	}
	switch m := p.Profile[table]; {
	case m != nil && m.Buckets > 0:
		s.detail("Buckets", fmt.Sprintf("%d of %d", m.Buckets, pins.Of))
	case pins.Constant():
		if wanted, ok := pins.Buckets(nil, nil); ok {
			s.detail("Buckets", fmt.Sprintf("%d of %d", len(wanted), pins.Of))
		}
	default:
		s.detail("Buckets", fmt.Sprintf("chosen when the query runs, of %d", pins.Of))
	}
}
