package window

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

// choices returns a result whose values are those of the call's first argument and then a NULL, and the row
// of that NULL.
func (c *Calculator) choices(call *plan.WindowCall) (_ Result, null uint32) {
	values := c.vector(call.Args[0]).Clone()
	values.AppendNull()
	return Result{Values: values, Rows: make([]uint32, c.batch.Rows)}, uint32(c.batch.Rows)
}

// neighbour computes lag or lead.
func (c *Calculator) neighbour(call *plan.WindowCall) (Result, error) {
	result, null := c.choices(call)
	args, direction := c.vectors(call.Args), int64(1)
	if call.Name == "lag" {
		direction = -1
	}
	if len(args) > 2 {
		result.Values.AppendVector(args[2])
	}
	return result, c.inBatches(func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			partition, target := c.partitions.around(row), int64(row)+direction
			if len(args) > 1 {
				target = int64(row) + direction*integerAt(args[1], row)
			}
			switch {
			case len(args) > 1 && args[1].IsNull(row):
				result.Rows[row] = null
			case target >= int64(partition.lo) && target < int64(partition.hi):
				result.Rows[row] = uint32(target)
			case len(args) > 2:
				result.Rows[row] = null + 1 + uint32(row)
			default:
				result.Rows[row] = null
			}
		}
		return nil
	})
}

// frameValue computes first_value, last_value or nth_value.
func (c *Calculator) frameValue(call *plan.WindowCall) (Result, error) {
	frames, err := c.frames(call.Frame)
	if err != nil {
		return Result{}, err
	}
	result, null := c.choices(call)
	args := c.vectors(call.Args)
	return result, c.inBatches(func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			pieces := c.exclude(frames[row], row, call.Frame.Exclude)
			n, ok := placeInFrame(call.Name, args, row, pieces)
			if ok && n <= 0 && len(args) > 1 {
				return sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
			}
			result.Rows[row] = null
			for _, piece := range pieces {
				length := piece.length()
				if ok && n > 0 && n <= length {
					result.Rows[row] = uint32(int64(piece.lo) + n - 1)
				}
				n -= length
			}
		}
		return nil
	})
}

// placeInFrame returns which row of its frame a row asks for, counting from 1, unless that is NULL.
func placeInFrame(name string, args []*column.Vector, row int, pieces [3]span) (n int64, ok bool) {
	switch name {
	case "first_value":
		return 1, true
	case "last_value":
		return pieces[0].length() + pieces[1].length() + pieces[2].length(), true
	}
	return integerAt(args[1], row), !args[1].IsNull(row)
}
