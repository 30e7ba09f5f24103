package window

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

func (c *Calculator) rank(call *plan.WindowCall) (Result, error) {
	values := column.New(call.Result.DataType)
	values.Reserve(c.batch.Rows, 0)
	return Result{Values: values}, c.inBatches(func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			partition, peers := c.partitions.around(row), c.peers.around(row)
			switch call.Name {
			case "row_number":
				column.Append(values, int64(row)-int64(partition.lo)+1)
			case "rank":
				column.Append(values, int64(peers.lo-partition.lo)+1)
			case "dense_rank":
				column.Append(values, int64(c.peers.runs[row]-c.peers.runs[partition.lo])+1)
			case "percent_rank":
				column.Append(values, float64(peers.lo-partition.lo)/float64(max(partition.hi-partition.lo-1, 1)))
			default:
				column.Append(values, float64(peers.hi-partition.lo)/float64(partition.hi-partition.lo))
			}
		}
		return nil
	})
}

// ntile deals each partition into as many buckets as its first row asks for, the larger ones first.
func (c *Calculator) ntile(call *plan.WindowCall) (Result, error) {
	values, counts := column.New(call.Result.DataType), c.vector(call.Args[0])
	return Result{Values: values}, c.inBatches(func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			partition := c.partitions.around(row)
			if counts.IsNull(int(partition.lo)) {
				values.AppendNull()
				continue
			}
			buckets := integerAt(counts, int(partition.lo))
			if buckets <= 0 {
				return sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
			}
			rows, place := int64(partition.hi-partition.lo), int64(row)-int64(partition.lo)
			size, larger := rows/buckets, rows%buckets
			bucket := place / (size + 1)
			if bucket >= larger {
				bucket = (place - larger) / size
			}
			column.Append(values, int32(bucket+1))
		}
		return nil
	})
}
