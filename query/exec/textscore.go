package exec

// A plan.TextScore is weighed against its table once for each distinct query in a statement, and then scores rows by
// their positions. A table whose rows have none is read once for its statistics, and its texts are scored as they come.

import (
	"context"
	"strings"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/text"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// mostKeptSearches bounds the weighed queries that a statement keeps.
const mostKeptSearches = 1024

// textSearches are the weighed queries of a statement.
type textSearches struct {
	mutex sync.Mutex
	kept  map[textKey]func() (textScorer, error)
}

type textKey struct {
	origin plan.TextOrigin
	query  scan.TextQuery
}

// textScorer scores a vector of positions or of texts, none of which is NULL.
type textScorer func(ctx context.Context, subjects *column.Vector, scores []float32) error

// textQueryAt returns a row of the arguments of text_search after the column, of which the last may be absent. Its
// strings are views of theirs.
func textQueryAt(args []*column.Vector, row int) (query scan.TextQuery) {
	for i, field := range fieldsOf(&query)[:len(args)] {
		if at := row & function.Mask(args[i]); !args[i].IsNull(at) {
			*field = args[i].Str(at)
		}
	}
	return query
}

func fieldsOf(q *scan.TextQuery) []*string {
	return []*string{&q.Text, &q.Mode, &q.Operator, &q.Tokenizer, &q.AnalyzerParams, &q.Options, &q.Columns}
}

func cloneTextQuery(q scan.TextQuery) scan.TextQuery {
	for _, field := range fieldsOf(&q) {
		*field = strings.Clone(*field)
	}
	return q
}

// TextKernel implements plan.TextScorer.
func (e *execution) TextKernel(origins []plan.TextOrigin) function.Kernel {
	k := &textKernel{execution: e, origins: origins, out: column.New(types.Float4.Type()), groups: map[textKey][]uint32{}}
	return k.score
}

type textKernel struct {
	*execution
	origins  []plan.TextOrigin
	out      *column.Vector
	groups   map[textKey][]uint32
	subjects *column.Vector
	scores   []float32
}

func (k *textKernel) score(_ *function.Env, args []*column.Vector, n int) (*column.Vector, error) {
	k.out.Reset()
	out, subjects := column.Extend[float32](k.out, n), args[0]
	clear(out)
	if k.subjects == nil {
		k.subjects = column.New(subjects.Type)
	}
	k.group(subjects, args[1:], n)
	defer clear(k.groups)
	for key, rows := range k.groups {
		scorer, err := k.textScorer(key)
		if err != nil {
			return nil, err
		}
		k.subjects.Reset()
		if subjects.Len() == 1 {
			k.subjects.AppendRepeat(subjects, 0, len(rows))
		} else {
			k.subjects.AppendRows(subjects, rows)
		}
		k.scores = append(k.scores[:0], make([]float32, len(rows))...)
		if err := scorer(k.ctx, k.subjects, k.scores); err != nil {
			return nil, err
		}
		for i, row := range rows {
			out[row] = k.scores[i]
		}
	}
	return k.out, nil
}

// group sorts the rows whose subject and query are not NULL by their origin and query.
func (k *textKernel) group(subjects *column.Vector, args []*column.Vector, n int) {
	varies := len(k.origins) > 1
	for _, arg := range args {
		varies = varies || arg.Len() > 1
	}
	var key textKey
	var rows []uint32
	for row := range n {
		at := row & function.Mask(subjects)
		if subjects.IsNull(at) || args[0].IsNull(row&function.Mask(args[0])) {
			continue
		}
		if rows == nil || varies {
			next := textKey{k.origins[0], textQueryAt(args, row)}
			if len(k.origins) > 1 {
				next.origin = k.origins[column.Values[int64](subjects)[at]>>plan.OriginShift]
			}
			if rows != nil && next != key {
				k.groups[key], rows = rows, k.groups[next]
			}
			key = next
		}
		rows = append(rows, uint32(row))
	}
	if rows != nil {
		k.groups[key] = rows
	}
}

func (e *execution) textScorer(key textKey) (textScorer, error) {
	searches := &e.textSearches
	searches.mutex.Lock()
	weighed := searches.kept[key]
	if weighed == nil {
		if len(searches.kept) >= mostKeptSearches || searches.kept == nil {
			searches.kept = map[textKey]func() (textScorer, error){}
		}
		key.query = cloneTextQuery(key.query)
		weighed = sync.OnceValues(func() (textScorer, error) { return e.weighText(key.origin, key.query) })
		searches.kept[key] = weighed
	}
	searches.mutex.Unlock()
	return weighed()
}

func (e *execution) weighText(origin plan.TextOrigin, query scan.TextQuery) (textScorer, error) {
	index := text.IndexOn(origin.Table, origin.Column)
	if !origin.Table.Kind.Stored() {
		return e.weighByReading(origin, index, query)
	}
	table, err := e.open(origin.Source)
	if err != nil {
		return nil, err
	}
	search, err := table.(scan.TextSearcher).SearchText(e.ctx, &index, query)
	return func(ctx context.Context, subjects *column.Vector, scores []float32) error {
		positions := column.Values[int64](subjects)
		for i := range positions {
			positions[i] &= 1<<plan.OriginShift - 1
		}
		return search.Score(ctx, positions, scores)
	}, err
}

func (e *execution) weighByReading(origin plan.TextOrigin, index catalog.Index, request scan.TextQuery) (textScorer, error) {
	query, err := text.Parse(request, origin.Table, index)
	if err != nil {
		return nil, err
	}
	survey, err := query.NewSurvey()
	if err != nil {
		return nil, err
	}
	env, table := *e.Env, plan.NewScan(origin.Source, "", []catalog.ColumnID{origin.Column})
	env.Open, env.Profile = e.open, nil
	add := func(b *column.Batch) error { return survey.Add(e.ctx, b.Columns[0]) }
	return survey.Score, Run(e.ctx, plan.Query{Root: table, Output: table.Cols}, &env, add)
}
