package distribution

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/bucket"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// mostPinnedKeys is the number of keys beyond which they are taken to be in every bucket.
const mostPinnedKeys = 1024

// Pins are what the conditions on a scan say of its buckets.
type Pins struct {
	// Of is the number of buckets.
	Of int
	// key has the values to which each column of the distribution key is confined, or is nil.
	key []pin
	// Otherwise tests are the conditions on gp_segment_id alone, which they read as number.
	tests  []plan.Expr
	number *plan.Column
}

// pin is the values of some expressions that are the same in every row, or else the elements of one.
type pin struct {
	values   []plan.Expr
	elements bool
}

// Pin returns the pins of a scan, or nil if its conditions rule out no bucket.
func Pin(table *plan.Scan, conds []plan.Expr) *Pins {
	key := keyOf(table)
	if key == nil {
		return nil
	}
	pins := &Pins{Of: table.Table.Storage.Buckets}
	for _, c := range key {
		for _, cond := range conds {
			if p := pinOf(c, cond); p.values != nil && !slices.ContainsFunc(p.values, varies) {
				pins.key = append(pins.key, p)
				break
			}
		}
	}
	if len(pins.key) == len(key) {
		return pins
	}
	pins.key = nil
	for _, cond := range conds {
		if plan.Contains(cond, IsSegmentID) {
			pins.addTest(cond, key)
		}
	}
	if pins.tests == nil {
		return nil
	}
	return pins
}

// addTest takes a condition if it reads nothing but the bucket of the key, among as many buckets as the others do.
func (pins *Pins) addTest(cond plan.Expr, key []*plan.Column) {
	if pins.number == nil {
		pins.number = plan.NewColumn(SegmentIDName, types.Int4.Type())
	}
	of := 0
	if pins.tests != nil {
		of = pins.Of
	}
	var restate func(e plan.Expr) plan.Expr
	restate = func(e plan.Expr) plan.Expr {
		if buckets := bucketsIn(e, key); buckets > 0 && cmp.Or(of, buckets) == buckets {
			of = buckets
			return pins.number
		}
		return plan.MapOperands(e, restate)
	}
	if test := restate(cond); slices.Equal(plan.Reads(test).List(), []*plan.Column{pins.number}) && plan.Volatility(test) != function.Volatile {
		pins.tests, pins.Of = append(pins.tests, test), of
	}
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

// Constant reports whether the buckets follow from values that are written in the query.
func (pins *Pins) Constant() bool {
	computed := func(e plan.Expr) bool { _, constant := e.(*plan.Const); return !constant }
	return pins.key != nil && !slices.ContainsFunc(pins.key, func(p pin) bool { return slices.ContainsFunc(p.values, computed) })
}

// Buckets returns, in ascending order, those in which a row may pass. It returns false if the keys are too many, or
// cannot be computed; an error is for the filter to raise, if a row reaches it.
func (pins *Pins) Buckets(functions *function.Env, params []*column.Vector) ([]int32, bool) {
	if pins.key == nil {
		return pins.tested(functions, params)
	}
	keys := &column.Batch{Rows: 1}
	for _, p := range pins.key {
		values, err := p.compute(functions, params)
		if err != nil || keys.Rows*values.Len() > mostPinnedKeys {
			return nil, false
		}
		keys = product(keys, values)
	}
	found := make([]int32, keys.Rows)
	new(bucket.Hasher).Assign(found, keys.Columns, pins.Of)
	slices.Sort(found)
	return slices.Compact(found), true
}

func (pins *Pins) tested(functions *function.Env, params []*column.Vector) (wanted []int32, ok bool) {
	filter, err := eval.CompileFilter(pins.tests, []*plan.Column{pins.number}, functions, params)
	if err != nil {
		return nil, false
	}
	numbers := column.New(types.Int4.Type())
	for number := range int32(pins.Of) {
		column.Append(numbers, number)
	}
	passed, err := filter.Select(column.BatchOf(numbers))
	for _, number := range passed {
		wanted = append(wanted, int32(number))
	}
	return wanted, err == nil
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
