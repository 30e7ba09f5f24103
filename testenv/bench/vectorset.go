package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embeddings"
)

const (
	neighbours   = 10
	wantedRecall = 0.95
	// A filter's column has this many values, equally often.
	grades = 10_000
	// slowQueries is the number of queries in a question with a filter, or over the wire.
	slowQueries = 100
)

// vectorSet is the rows of a table (id, bucket, side, embedding), with the questions that are asked of it. bucket has
// nothing to do with the embedding. side is its rank along the direction in which the data varies most.
type vectorSet struct {
	embeddings.Set
	vectors, queries [][]float32
	sides            []int32
	// all has no filter and every query, and plain the first of them. replaced is for the last two thirds of the rows.
	all, plain, replaced *question
	filtered             []*question
}

// question is some queries under one filter, with their right answers.
type question struct {
	name string
	// Rows pass if column, unless it is empty, is less than bound.
	column  string
	bound   int32
	passes  func(id int) bool
	queries []int
	answers [][]int64
}

func (q *question) condition() string {
	if q.column == "" {
		return ""
	}
	return fmt.Sprint(q.column, " < ", q.bound)
}

func bucketOf(id int) int32 { return int32(id * 7919 % grades) }

func (s *vectorSet) String() string { return fmt.Sprint(s.Name, " ", count(s.Rows)) }

// key names the set's content, for what is kept between runs.
func (s *vectorSet) key() string { return fmt.Sprint(s.Path, s.Rows) }

func loadVectorSet(set embeddings.Set) (s *vectorSet, err error) {
	s = &vectorSet{Set: set}
	if s.vectors, s.queries, err = set.Load(); err != nil {
		return nil, err
	}
	axis := mainAxis(s.vectors[:min(s.Rows, 4000)])
	s.sides = make([]int32, s.Rows)
	for rank, id := range along(axis, s.vectors) {
		s.sides[id] = int32(rank * grades / s.Rows)
	}
	numbers := make([]int, len(s.queries))
	for i := range numbers {
		numbers[i] = i
	}
	s.all = &question{name: "no filter", passes: func(int) bool { return true }, queries: numbers}
	s.replaced = &question{name: "half replaced", passes: func(id int) bool { return id >= s.Rows/3 }, queries: numbers}
	for _, bound := range []int32{5000, 1000, 100, 10, 1} {
		s.filtered = append(s.filtered, &question{
			name: fmt.Sprintf("%g%% pass", float64(bound)/100), column: "bucket", bound: bound,
			passes: func(id int) bool { return bucketOf(id) < bound }, queries: numbers[:slowQueries],
		})
	}
	far := along(axis, s.queries)[len(s.queries)-slowQueries:]
	for _, bound := range []int32{5000, 100} {
		s.filtered = append(s.filtered, &question{
			name: fmt.Sprintf("%g%% pass, far away", float64(bound)/100), column: "side", bound: bound,
			passes: func(id int) bool { return s.sides[id] < bound }, queries: far,
		})
	}
	if err := s.answer(append([]*question{s.all, s.replaced}, s.filtered...)); err != nil {
		return nil, err
	}
	s.plain = new(*s.all)
	s.plain.queries = numbers[:slowQueries]
	return s, nil
}

// mainAxis returns the first principal component, by power iteration.
func mainAxis(vectors [][]float32) []float32 {
	mean, axis := make([]float32, embeddings.Dimensions), slices.Clone(vectors[0])
	for _, x := range vectors {
		f32.AddScaled(mean, 1/float32(len(vectors)), x)
	}
	for range 50 {
		next, middle := make([]float32, len(axis)), simd.Dot(mean, axis)
		for _, x := range vectors {
			f32.AddScaled(next, simd.Dot(x, axis)-middle, x)
		}
		f32.Normalize(axis, next)
	}
	return axis
}

// along returns the numbers of the vectors in their order along an axis.
func along(axis []float32, vectors [][]float32) []int {
	order, places := make([]int, len(vectors)), make([]float32, len(vectors))
	for i, x := range vectors {
		order[i], places[i] = i, simd.Dot(axis, x)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(places[a], places[b]) })
	return order
}

// answer finds the right answers, by comparing each query with each row.
func (s *vectorSet) answer(questions []*question) error {
	key := s.key()
	for _, q := range questions {
		key += fmt.Sprint(q.name, q.queries)
	}
	answers, err := remembered("vector-answers", key, func() ([][][]int64, error) { return s.compareAll(questions), nil })
	for i := range answers {
		questions[i].answers = answers[i]
	}
	return err
}

func (s *vectorSet) compareAll(questions []*question) (answers [][][]int64) {
	type neighbour struct {
		id      int
		product float32
	}
	best := make([][][]neighbour, len(questions))
	for i, q := range questions {
		best[i] = make([][]neighbour, len(q.queries))
	}
	const block = 16 // rows that stay in the cache while the queries go by
	products := make([][block]float32, len(s.queries))
	for first := 0; first < s.Rows; first += block {
		rows := s.vectors[first:min(first+block, s.Rows)]
		for number, query := range s.queries {
			f32.DotProductBatch(products[number][:len(rows)], rows, query)
		}
		for i, q := range questions {
			for j, number := range q.queries {
				for row, product := range products[number][:len(rows)] {
					if top := best[i][j]; (len(top) < neighbours || product > top[neighbours-1].product) && q.passes(first+row) {
						top = append(top, neighbour{first + row, product})
						slices.SortStableFunc(top, func(a, b neighbour) int { return cmp.Compare(b.product, a.product) })
						best[i][j] = top[:min(len(top), neighbours)]
					}
				}
			}
		}
	}
	for _, tops := range best {
		ids := make([][]int64, len(tops))
		for j, top := range tops {
			for _, n := range top {
				ids[j] = append(ids[j], int64(n.id))
			}
		}
		answers = append(answers, ids)
	}
	return answers
}

// recall returns the share of the right answers that were found. A row that does not pass the filter is an error.
func (q *question) recall(found [][]int64) (float64, error) {
	if len(found) != len(q.queries) {
		return 0, fmt.Errorf("%s: %d of %d queries were answered", q.name, len(found), len(q.queries))
	}
	right, all := 0, 0
	for i, ids := range found {
		if len(ids) > neighbours || slices.ContainsFunc(ids, func(id int64) bool { return !q.passes(int(id)) }) {
			return 0, fmt.Errorf("%s: query %d found %v", q.name, q.queries[i], ids)
		}
		for _, id := range q.answers[i] {
			if all++; slices.Contains(ids, id) {
				right++
			}
		}
	}
	return float64(right) / float64(all), nil
}

// remembered returns what compute returns, which is kept between runs.
func remembered[T any](name, key string, compute func() (T, error)) (value T, err error) {
	dir, err := testenv.Cached(name, key, func(dir string) error {
		computed, err := compute()
		if err != nil {
			return err
		}
		data, err := json.Marshal(computed)
		return cmp.Or(err, os.WriteFile(filepath.Join(dir, "value.json"), data, 0o644))
	})
	if err != nil {
		return value, err
	}
	data, err := os.ReadFile(filepath.Join(dir, "value.json"))
	return value, cmp.Or(err, json.Unmarshal(data, &value))
}
