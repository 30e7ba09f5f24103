package distribution

import (
	"slices"

	"github.com/tarndb/tarn/internal/bucket"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// mostPinnedKeys is the number of keys beyond which they are taken to be in every bucket.
const mostPinnedKeys = 1024

// Pins are the values to which the conditions on a scan confine each column of its distribution key.
type Pins []pin

// pin is the values of some expressions that are the same in every row, or else the elements of one.
type pin struct {
	values   []plan.Expr
	elements bool
}

// Pin returns the pins of a scan, or nil unless every column of the key has one.
func Pin(table *plan.Scan, conds []plan.Expr) (pins Pins) {
	for i, c := range keyOf(table) {
		for _, cond := range conds {
			if p := pinOf(c, cond); p.values != nil && !slices.ContainsFunc(p.values, varies) {
				pins = append(pins, p)
				break
			}
		}
		if len(pins) == i {
			return nil
		}
	}
	return pins
}

func varies(e plan.Expr) bool {
	return plan.Reads(e).Len() > 0 || plan.Volatility(e) == function.Volatile
}

func pinOf(c *plan.Column, cond plan.Expr) pin {
	if sides, ok := plan.AsEquality(cond); ok {
		switch c {
		case source(sides.Left):
			return pin{values: []plan.Expr{sides.Right}}
		case source(sides.Right):
			return pin{values: []plan.Expr{sides.Left}}
		}
	}
	switch cond := cond.(type) {
	case *plan.IsNull:
		if source(cond.Arg) == c {
			return pin{values: []plan.Expr{plan.Null(c.Type())}}
		}
	case *plan.In:
		if source(cond.Arg) == c {
			return pin{values: cond.List}
		}
	case *plan.Call:
		if cond.Func.Name == "= ANY" && source(cond.Args[0]) == c && cond.Args[0].Type().Base() == cond.Args[1].Type().Elem().Base() {
			return pin{values: cond.Args[1:], elements: true}
		}
	}
	return pin{}
}

// Constant reports whether the values are written in the query.
func (pins Pins) Constant() bool {
	computed := func(e plan.Expr) bool { _, constant := e.(*plan.Const); return !constant }
	return !slices.ContainsFunc(pins, func(p pin) bool { return slices.ContainsFunc(p.values, computed) })
}

// Buckets returns, in ascending order, those of so many buckets in which a row may pass. It returns false if the keys
// are too many, or cannot be computed; an error is for the filter to raise, if a row reaches it.
func (pins Pins) Buckets(buckets int, functions *function.Env, params []*column.Vector) ([]int32, bool) {
	keys := &column.Batch{Rows: 1}
	for _, p := range pins {
		values, err := p.compute(functions, params)
		if err != nil || keys.Rows*values.Len() > mostPinnedKeys {
			return nil, false
		}
		keys = product(keys, values)
	}
	found := make([]int32, keys.Rows)
	new(bucket.Hasher).Assign(found, keys.Columns, buckets)
	slices.Sort(found)
	return slices.Compact(found), true
}

func (p pin) compute(functions *function.Env, params []*column.Vector) (*column.Vector, error) {
	values := column.New(p.values[0].Type())
	for _, e := range p.values {
		if err := eval.AppendConstant(values, e, functions, params); err != nil {
			return nil, err
		}
	}
	if p.elements {
		return values.Elems.Slice(values.Span(0)), nil
	}
	return values, nil
}

// product returns each row of a batch with each value.
func product(rows *column.Batch, values *column.Vector) *column.Batch {
	all, last := column.NewBatch(rows.Types()), column.New(values.Type)
	for i := range values.Len() {
		all.AppendBatch(rows)
		last.AppendRepeat(values, i, rows.Rows)
	}
	all.Columns = append(all.Columns, last)
	return all
}
