package exec

// A hint travels down from a join or a top-K sort to the scans that make its column, through every operator
// below which dropping those rows changes no others. A scan may apply it or not.

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/plan"
)

// mostSievedRows is the number of keys beyond which a sieve is no faster to consult than the join's index.
const mostSievedRows = 1 << 22

// hint says which values of a column are of use. It has either keys or a cutoff.
type hint struct {
	column *plan.Column
	keys   *buildKeys
	cutoff *cutoff
}

// buildKeys is one key column of a join's table. Rows with other values, or NULL, match nothing.
type buildKeys struct {
	index *hashtable.Index
	key   int
	rows  int
	sieve *hashtable.Sieve
}

// sieveFor returns a sieve for a table, or nil if one would not repay its making.
func (k *buildKeys) sieveFor(tableRows int64) *hashtable.Sieve {
	if k.sieve == nil && k.rows <= mostSievedRows && tableRows >= int64(k.rows) {
		k.sieve = k.index.Sieve(k.key, tableRows)
	}
	return k.sieve
}

// hintable returns the column whose values e repeats, as far as a hint is concerned, or nil.
func hintable(e plan.Expr) *plan.Column {
	c := eval.Widened(e, nil)
	if c == nil || c == e {
		return c
	}
	if t := e.Type(); t.Is(types.Int4) || t.Is(types.Int8) || t.Is(types.Text) {
		return c
	}
	return nil
}

// translateHints restates hints on columns in terms of the expressions that define them.
func translateHints(hints []hint, columns []*plan.Column, definition func(i int) plan.Expr) []hint {
	var translated []hint
	for _, h := range hints {
		if i := slices.Index(columns, h.column); i >= 0 {
			if h.column = hintable(definition(i)); h.column != nil {
				translated = append(translated, h)
			}
		}
	}
	return translated
}

// keyHints returns the hints from joins. A cutoff is of no use below an operator that reads all its input first.
func keyHints(hints []hint) []hint {
	return slices.DeleteFunc(slices.Clone(hints), func(h hint) bool { return h.keys == nil })
}

// keyHintsOn returns the hints from joins on the given columns.
func keyHintsOn(hints []hint, columns []*plan.Column) []hint {
	return translateHints(keyHints(hints), columns, func(i int) plan.Expr { return columns[i] })
}

// sievePredicate passes the rows that a join may match.
type sievePredicate struct {
	position int
	sieve    *hashtable.Sieve
	hasher   hashtable.Hasher
}

func (p *sievePredicate) Select(source eval.Source, rows, out []uint32) ([]uint32, error) {
	v, err := source.Column(p.position)
	if err != nil {
		return nil, err
	}
	return p.sieve.Select(&p.hasher, v, rows, out), nil
}

func (p *sievePredicate) Prune(bounds eval.Bounds, granules []uint32) []uint32 {
	if p.sieve.Least == nil {
		return granules
	}
	return eval.Range{Low: p.sieve.Least, High: p.sieve.Greatest}.Prune(bounds(p.position), granules)
}

// cutoffPredicate passes the rows that may yet be among the first of a sort.
type cutoffPredicate struct {
	position int
	cutoff   *cutoff
}

func (p cutoffPredicate) Select(source eval.Source, rows, out []uint32) ([]uint32, error) {
	last := p.cutoff.last.Load()
	if last == nil {
		return rows, nil
	}
	v, err := source.Column(p.position)
	if err != nil {
		return nil, err
	}
	return last.leading.Select(v, rows, out), nil
}

func (p cutoffPredicate) Prune(bounds eval.Bounds, granules []uint32) []uint32 {
	if last := p.cutoff.last.Load(); last != nil {
		return last.leading.Prune(bounds(p.position), granules)
	}
	return granules
}
