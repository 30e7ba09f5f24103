package exec

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

type expansion struct {
	*execution
	node   *plan.Expand
	own    []*plan.Column // the results of the functions, and then the ordinal
	args   [][]int
	passed int // the leading columns of the input, which are yielded too
	out    sink
}

type expander struct {
	*expansion
	calls   []generatorCall
	results *column.Batch
	rows    []uint32 // the input row of each result
	output  assembler
	gauge   memory.Gauge
}

type generatorCall struct {
	generator     function.Generator
	args, results []*column.Vector
	ended         bool
}

func (e *execution) expand(n *plan.Expand, r request, out sink) error {
	x := &expansion{execution: e, node: n}
	for _, call := range n.Funcs {
		x.own = append(x.own, call.Results...)
	}
	if n.Ordinal != nil {
		x.own = append(x.own, n.Ordinal)
	}
	_, columns := split(r.columns, x.own)
	x.passed, x.out = len(columns), e.arrange(slices.Concat(columns, x.own), r.columns, out)
	for _, call := range n.Funcs {
		x.args = append(x.args, includeAll(&columns, call.Args))
	}
	expanders := make(local[expander], e.workers)
	return e.run(n.Input, request{columns: columns, hints: r.hints}, func(worker int, b *column.Batch) error {
		if expanders[worker] == nil {
			expanders[worker] = x.newExpander()
		}
		return expanders[worker].push(worker, b)
	})
}

func (x *expansion) newExpander() *expander {
	p := &expander{expansion: x, results: column.NewBatch(plan.Types(x.own))}
	vectors := p.results.Columns
	for _, call := range x.node.Funcs {
		p.calls = append(p.calls, generatorCall{generator: call.Func.NewGenerator(), results: vectors[:len(call.Results)]})
		vectors = vectors[len(call.Results):]
	}
	return p
}

func (p *expander) push(worker int, b *column.Batch) error {
	for i := range p.calls {
		p.calls[i].args = pick(p.calls[i].args, b, p.args[i])
	}
	width, argumentWidth := widest(b.Columns[:p.passed]), 0
	for _, call := range p.calls {
		if argumentWidth += widest(call.args); call.results[0].Type.Is(types.Numeric) {
			width += widest(call.args) // A series has values as long as its bounds.
		}
	}
	step := rowsOfWidth(width)
	for row := range b.Rows {
		if err := p.start(row, argumentWidth); err != nil {
			return err
		}
		for ordinal, more := int64(0), true; more; {
			room := step - len(p.rows)
			n, err := p.generate(row, ordinal, room)
			if more = n == room; err == nil && (more || p.results.Size() >= maxBatchBytes) {
				err = p.flush(worker, b)
			}
			if err != nil {
				return err
			}
			ordinal += int64(n)
		}
	}
	return p.flush(worker, b)
}

// start begins the calls on a row. A function may take its arguments apart all at once.
func (p *expander) start(row, argumentWidth int) error {
	if err := p.gauge.Reach(4*argumentWidth, "a function's rows"); err != nil {
		return err
	}
	for i := range p.calls {
		call := &p.calls[i]
		if err := call.generator.Start(p.Functions, call.args, row); err != nil {
			return err
		}
		call.ended = false
	}
	return nil
}

// generate adds at most limit results for an input row that has had some, and returns how many.
func (p *expander) generate(row int, had int64, limit int) (int, error) {
	longest := 0
	for i := range p.calls {
		if call := &p.calls[i]; !call.ended {
			n, err := call.generator.Next(call.results, limit)
			if err != nil {
				return 0, err
			}
			call.ended, longest = n < limit, max(longest, n)
		}
	}
	for range longest {
		p.rows = append(p.rows, uint32(row))
	}
	if p.node.Ordinal != nil {
		ordinals := column.Extend[int64](p.results.Columns[len(p.own)-1], longest)
		for i := range ordinals {
			ordinals[i] = had + int64(i) + 1
		}
	}
	for _, v := range p.results.Columns {
		for v.Len() < len(p.rows) {
			v.AppendNull()
		}
	}
	return longest, nil
}

func (p *expander) flush(worker int, b *column.Batch) error {
	if len(p.rows) == 0 {
		return nil
	}
	p.output.begin(len(p.rows))
	p.output.gather(b.Columns[:p.passed], p.rows)
	p.output.add(p.results.Columns...)
	err := cmp.Or(p.out(worker, &p.output.batch), p.check())
	p.results.Reset()
	p.rows = p.rows[:0]
	return err
}
