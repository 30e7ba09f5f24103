package eval

// An expression of one dictionary-encoded column is computed for the dictionary's entries and for NULL,
// and rows then only look their result up. That waits until as many rows have come as there are entries,
// so it at most doubles the work. If an entry makes the expression fail, rows are computed one by one,
// since none of them need hold that entry.

import (
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// dictionaryWatch decides when a column's dictionary is worth computing on.
type dictionaryWatch struct {
	position int
	dict     *column.Vector
	rows     int  // seen with dict
	tried    bool // due has returned dict's entries
	ready    bool // the owner has results for dict
}

// due returns the column, and once for each dictionary a source that holds its entries and then a NULL.
func (w *dictionaryWatch) due(source Source, rows int) (*column.Vector, Source, error) {
	v, err := source.Column(w.position)
	if err != nil {
		return nil, nil, err
	}
	if v.Dict != w.dict {
		*w = dictionaryWatch{position: w.position, dict: v.Dict}
	}
	if w.rows += rows; v.Dict == nil || w.tried || w.rows < v.Dict.Len() || len(v.Dict.Data) > function.WideBytes {
		return v, nil, nil
	}
	w.tried = true
	entries := column.New(v.Type)
	entries.AppendVector(v.Dict)
	entries.AppendNull()
	return v, entrySource{entries}, nil
}

// entrySource gives the same vector for any column.
type entrySource struct{ entries *column.Vector }

func (s entrySource) Len() int { return s.entries.Len() }

func (s entrySource) Column(int) (*column.Vector, error) { return s.entries, nil }

func (c *compiler) dictionaryStep(e plan.Expr, col *plan.Column) step {
	c.inDictionary = true
	inner := c.program(e)
	c.inDictionary = false
	watch := dictionaryWatch{position: c.position(col)}
	var withNull, withoutNull, result *column.Vector
	var codes []uint32
	return func(f *frame) (*column.Vector, error) {
		v, entries, err := watch.due(f.source, len(f.rows))
		if err != nil {
			return nil, err
		}
		if entries != nil {
			if values, err := inner.value(entries, selection.All(entries.Len())); err == nil && checkRepeat(values, entries.Len()) == nil {
				withNull, withoutNull = keepResults(values, entries.Len())
				watch.ready = true
			}
		}
		if !watch.ready {
			return inner.value(f.source, f.rows)
		}
		codes = selection.Pick(column.Values[uint32](v), f.rows, selection.Sized(codes, len(f.rows)))
		results := withoutNull
		if v.HasNulls() {
			results = withNull
			for i, row := range f.rows {
				if v.Nulls[row] {
					codes[i] = uint32(v.Dict.Len())
				}
			}
		}
		reset(&result, e.Type()).Gather(results, codes)
		return result, nil
	}
}

// keepResults copies the n results for a dictionary and NULL, and also returns a view without the last.
func keepResults(values *column.Vector, n int) (withNull, withoutNull *column.Vector) {
	withNull = column.New(values.Type)
	if values.Len() == n {
		withNull.AppendVector(values)
	} else {
		withNull.AppendRepeat(values, 0, n)
	}
	if values.Type.Layout() == types.LayoutBytes {
		withNull = withNull.Encode()
	}
	withoutNull = withNull.Slice(0, n-1)
	if !slices.Contains(withoutNull.Nulls, true) {
		withoutNull.Nulls = nil
	}
	return withNull, withoutNull
}

// dictionaryPredicate is a predicate on one column of byte strings.
type dictionaryPredicate struct {
	Predicate
	watch  dictionaryWatch
	passes []bool // for each entry, and then for NULL
}

func (p *dictionaryPredicate) Select(source Source, rows, out []uint32) ([]uint32, error) {
	v, entries, err := p.watch.due(source, len(rows))
	if err != nil {
		return nil, err
	}
	if entries != nil {
		p.learn(entries)
	}
	if !p.watch.ready {
		return p.Predicate.Select(source, rows, out)
	}
	codes, passes, kept := column.Values[uint32](v), p.passes, 0
	out = out[:len(rows)]
	if v.HasNulls() {
		for _, row := range rows {
			code := codes[row]
			if v.Nulls[row] {
				code = uint32(len(passes) - 1)
			}
			out[kept] = row
			kept += branchless.Bit(passes[code])
		}
		return out[:kept], nil
	}
	for _, row := range rows {
		out[kept] = row
		kept += branchless.Bit(passes[codes[row]])
	}
	return out[:kept], nil
}

func (p *dictionaryPredicate) learn(entries Source) {
	n := entries.Len()
	passed, err := p.Predicate.Select(entries, selection.All(n), make([]uint32, n))
	p.passes, p.watch.ready = make([]bool, n), err == nil
	for _, code := range passed {
		p.passes[code] = true
	}
}
