package exec

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/plan"
)

// prefix is the first rows of an ordering, and those after them that equal the last on the keys in ties.
type prefix struct {
	rows int64
	ties []plan.SortKey
}

func (e *execution) limit(n *plan.Limit, r request, out sink) error {
	offset, err := e.rowCount(n.Offset, 0, sqlerr.InvalidRowCountInOffset, "OFFSET")
	if err != nil {
		return err
	}
	count, err := e.rowCount(n.Count, math.MaxInt64, sqlerr.InvalidRowCountInLimit, "LIMIT")
	if err != nil || count == 0 {
		return err
	}
	columns := slices.Clip(r.columns)
	l := &limiter{offset: offset, end: offset + min(count, math.MaxInt64-offset), ties: includeKeys(&columns, n.Ties)}
	l.out = e.arrange(columns, r.columns, out)
	input := request{columns: columns}
	if l.end < math.MaxInt32 {
		input.first = &prefix{l.end, n.Ties}
	}
	if err := e.run(n.Input, input, l.push); !errors.Is(err, &l.enough) {
		return err
	}
	return nil
}

func (e *execution) rowCount(expr plan.Expr, absent int64, code sqlerr.Code, clause string) (int64, error) {
	if expr == nil {
		return absent, nil
	}
	v, err := eval.Constant(expr, e.Functions, e.Params)
	if err != nil || v.IsNull(0) {
		return absent, err
	}
	n := column.Values[int64](v)[0]
	if n < 0 {
		return 0, sqlerr.New(code, "%s must not be negative", clause)
	}
	return n, nil
}

// limiter passes the rows from offset to end, and then any that tie with the last.
type limiter struct {
	offset, end int64
	seen        atomic.Int64
	ties        []order.Key
	last        *column.Batch // the row before end, once it has come, if there are ties
	out         sink
	enough      stop
}

func (l *limiter) push(worker int, b *column.Batch) error {
	rows := int64(b.Rows)
	start := l.seen.Add(rows) - rows
	lo, hi := int(min(max(l.offset-start, 0), rows)), int(min(max(l.end-start, 0), rows))
	done := start+rows >= l.end
	if done && len(l.ties) > 0 {
		if l.last == nil {
			l.last = b.Slice(hi-1, hi).Clone()
		}
		for hi < b.Rows && order.Compare(l.ties, b, hi, l.last, 0) == 0 {
			hi++
		}
		done = hi < b.Rows
	}
	if hi > lo {
		if hi-lo < b.Rows {
			b = b.Slice(lo, hi)
		}
		if err := l.out(worker, b); err != nil {
			return err
		}
	}
	if done {
		return &l.enough
	}
	return nil
}
