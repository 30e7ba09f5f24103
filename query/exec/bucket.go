package exec

// A join or an aggregation whose keys line up with those of its tables runs once for each bucket. Its hash tables are
// then small enough to stay in cache, and no worker's has to be combined with another's. Each bucket is an execution
// of its own, in which the scans see that bucket alone, so the rules of the package hold within it.

import (
	"github.com/tarndb/tarn/internal/bucket"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/distribution"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// leastBucketRows is the mean size of a bucket below which neighbours are run as one.
	leastBucketRows = column.BatchRows
	// Some rows are read again for each bucket. That may add half to what is read, or else freeRereads rows.
	freeRereads = 32 * column.BatchRows
)

// bucketRows has the rows that each scan sees in one bucket.
type bucketRows map[*plan.Scan]scan.Table

func (b bucketRows) count() (rows int64) {
	for _, table := range b {
		rows += table.Rows()
	}
	return rows
}

// byBucket runs an operator, once for each bucket if that helps.
func byBucket[N plan.Node](e *execution, operator func(*execution, N, request, sink) error, n N, r request, out sink) error {
	buckets, err := e.divide(n)
	if err != nil {
		return err
	}
	if buckets == nil {
		return operator(e, n, r, out)
	}
	var total, largest int64
	for _, rows := range buckets {
		total, largest = total+rows.count(), max(largest, rows.count())
	}
	e.shareAcross(n, r.hints, len(buckets), total)
	// Where one bucket would keep its worker busy for longer than all the others, every worker takes part in each.
	if largest*int64(e.workers) > total {
		return e.serially(len(buckets), func(_, b int) error { return operator(e.within(buckets[b], 0, e.workers), n, r, out) })
	}
	return e.spread(int(total), len(buckets), func(worker, b int) error {
		return operator(e.within(buckets[b], worker, 1), n, r, func(_ int, batch *column.Batch) error { return out(worker, batch) })
	})
}

// divide returns the buckets to run a node for, or nil.
func (e *execution) divide(n plan.Node) ([]bucketRows, error) {
	if e.bucket != nil {
		return nil, nil
	}
	c := distribution.Colocate(n)
	if c == nil {
		return nil, nil
	}
	tables := make([]bucket.Table, len(c.Scans))
	for i, s := range c.Scans {
		opened, err := e.open(s.Source)
		if tables[i], _ = opened.(bucket.Table); tables[i] == nil {
			return nil, err
		}
	}
	count := bucketsWorthRunning(c, tables)
	if count == 1 {
		return nil, nil
	}
	buckets := make([]bucketRows, count)
	for b := range buckets {
		buckets[b] = bucketRows{}
	}
	for i, s := range c.Scans {
		divided, err := tables[i].Divide(e.ctx, s.Table.Storage.Distribution, count)
		if err != nil {
			return nil, err
		}
		for b, rows := range divided {
			buckets[b][s] = rows
		}
	}
	return buckets, nil
}

// bucketsWorthRunning returns the greatest divisor of a colocation's buckets that the tables are large and settled enough for.
func bucketsWorthRunning(c *distribution.Colocation, tables []bucket.Table) int {
	var rows, rereads int64
	for i, table := range tables {
		rows, rereads = rows+table.Rows(), rereads+table.Rereads(c.Scans[i].Table.Storage.Distribution, c.Buckets)
	}
	for count := min(int64(c.Buckets), rows/leastBucketRows); count > 1; count-- {
		if int64(c.Buckets)%count == 0 && rereads*(count-1) <= max(rows/2, freeRereads) {
			return int(count)
		}
	}
	return 1
}

// shareAcross makes beforehand what the executions of the buckets would otherwise race to make.
func (e *execution) shareAcross(n plan.Node, hints []hint, buckets int, rows int64) {
	for _, h := range keyHints(hints) {
		h.keys.sieveFor(rows)
	}
	if e.clocks != nil {
		plan.Walk(n, func(below plan.Node) { e.measures(below) })
		e.measures(n).Buckets = buckets
	}
}

// within returns the execution of one bucket or share, by some of the workers from a first one on.
func (e *execution) within(rows bucketRows, first, workers int) *execution {
	env := *e.Env
	env.Open = e.open
	inner := &execution{Env: &env, ctx: e.ctx, workers: workers, Functions: e.Functions, bucket: rows}
	if e.clocks != nil {
		inner.clocks = e.clocks[first:][:workers]
	}
	return inner
}

// inBuckets returns the part of a scan's table that it has to read: the bucket that is being run, or those that its
// conditions leave.
func (e *execution) inBuckets(table scan.Table, n *plan.Scan, conds []plan.Expr) scan.Table {
	if rows := e.bucket[n]; rows != nil {
		return rows
	}
	pins := distribution.Pin(n, conds)
	divisible, ok := table.(bucket.Table)
	if pins == nil || !ok {
		return table
	}
	wanted, ok := pins.Buckets(e.Functions, e.Params)
	if !ok {
		return table
	}
	if counts := e.measures(n); counts != nil {
		counts.Buckets = len(wanted)
	}
	return divisible.Within(n.Table.Storage.Distribution, pins.Of, wanted)
}
