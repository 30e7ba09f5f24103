package mirror

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// ample is an effort at which every index that is built is searched.
const ample = 1e9

// createIndexed makes a table of a key, a number with a btree, a number with a bitmap, and an array with a multivalue index.
func createIndexed(t *testing.T, s *Store) *catalog.Table {
	def := create(t, s, "t", 1, bigint, bigint, bigint, types.Int8.Array()).Clone()
	for i, method := range []catalog.IndexMethod{catalog.BTree, catalog.Bitmap, catalog.Multivalue} {
		def.Indexes = append(def.Indexes, catalog.Index{Name: method.String(), Method: method, Columns: []catalog.ColumnID{catalog.ColumnID(i + 2)}})
	}
	transact(t, s, func(txn *Txn) error { return put(txn, def) })
	return def
}

func randomRows(r *rand.Rand, n int) (rows []string) {
	value := func(limit int) string {
		if r.IntN(20) == 0 {
			return null
		}
		return fmt.Sprint(r.IntN(limit))
	}
	for _, key := range r.Perm(9000)[:n] {
		array := []string{null, "{}", "{" + value(3000) + "," + value(5) + "}"}[min(r.IntN(9), 2)]
		rows = append(rows, fmt.Sprint(key, "|", value(3000), "|", value([]int{5, 3000}[key%2]), "|", array))
	}
	return rows
}

func numberSpan(n int) scan.Span {
	return scan.PointSpan(column.Of(bigint, int64(n)).AppendKey(nil, 0, column.Order{}))
}

func randomCondition(r *rand.Rand, depth int) scan.Condition {
	switch choice := r.IntN(6); {
	case depth > 0 && choice == 0:
		return scan.AllOf(randomCondition(r, depth-1), randomCondition(r, depth-1))
	case depth > 0 && choice == 1:
		return scan.AnyOf(randomCondition(r, depth-1), randomCondition(r, depth-1))
	case depth > 0 && choice == 2:
		return scan.Condition{Operator: scan.Not, Args: []scan.Condition{randomCondition(r, depth-1)}}
	}
	c := scan.Condition{Operator: scan.ValueIn, Column: catalog.ColumnID(1 + r.IntN(4))}
	if c.Column == 4 {
		c.Operator = scan.ElementsIn
	}
	spans := []scan.Span{numberSpan(r.IntN(5)), {Lo: numberSpan(r.IntN(3000)).Lo, Hi: numberSpan(r.IntN(3000)).Hi}, scan.Null, scan.NullArray}
	c.Spans = scan.SpansOf(spans[r.IntN(2):][:1+r.IntN(3)]...)
	return c
}

// holds is the model of a condition.
func holds(c scan.Condition, b *column.Batch, row int) bool {
	in := func(key []byte) bool {
		return slices.ContainsFunc(c.Spans, func(s scan.Span) bool { return bytes.Compare(s.Lo, key) <= 0 && bytes.Compare(key, s.Hi) < 0 })
	}
	switch c.Operator {
	case scan.And:
		return !slices.ContainsFunc(c.Args, func(arg scan.Condition) bool { return !holds(arg, b, row) })
	case scan.Or:
		return slices.ContainsFunc(c.Args, func(arg scan.Condition) bool { return holds(arg, b, row) })
	case scan.Not:
		return !holds(c.Args[0], b, row)
	case scan.ValueIn:
		return in(b.Columns[c.Column-1].AppendKey(nil, row, column.Order{}))
	}
	v := b.Columns[c.Column-1]
	for at, end := v.Span(row); at < end; at++ {
		if in(v.Elems.AppendKey(nil, at, column.Order{})) {
			return true
		}
	}
	return v.IsNull(row) && in(scan.NullArray.Lo)
}

// keysWhere returns the keys of the rows of a table for which a condition holds.
func keysWhere(t *testing.T, table scan.Table, def *catalog.Table, c scan.Condition) (keys []int64) {
	b, err := scanAll(table, def, def.ColumnIDs())
	check(t, err)
	for row, key := range column.Values[int64](b.Columns[0]) {
		if holds(c, b, row) {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkNarrowed holds a search to the model, and returns the number of rows that the indexes left in doubt.
func checkNarrowed(t *testing.T, s *Snapshot, c scan.Condition, effort float64) int64 {
	t.Helper()
	sure, doubtful, err := s.Narrow(ctx, scan.Narrowing{Where: c, Effort: effort})
	check(t, err)
	got, want := append(keysWhere(t, sure, s.def, scan.Condition{}), keysWhere(t, doubtful, s.def, c)...), keysWhere(t, s, s.def, c)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || sure.Selection().Minus(s.Selection()).Len() > 0 {
		t.Fatalf("indexes found %d rows where %d satisfy %+v", len(got), len(want), c)
	}
	return doubtful.Rows()
}

// checkLeaders holds the first values of the btree's column to the model.
func checkLeaders(t *testing.T, s *Snapshot, r *rand.Rand) {
	t.Helper()
	l := scan.Leading{Index: []catalog.ColumnID{2}, Ordered: 1, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0, Rows: 1 + r.Int64N(300), Ties: true}
	first := func(table scan.Table) (keys []string) {
		b, err := scanAll(table, s.def, l.Index)
		check(t, err)
		for row := range b.Rows {
			keys = append(keys, string(b.Columns[0].AppendKey(nil, row, column.Order{Descending: l.Descending, NullsFirst: l.NullsFirst})))
		}
		slices.Sort(keys)
		end := min(int(l.Rows), len(keys))
		for end < len(keys) && keys[end] == keys[end-1] {
			end++
		}
		return keys[:end]
	}
	_, found, err := s.Narrow(ctx, scan.Narrowing{Leading: []scan.Leading{l}, Effort: []float64{ample, 20}[r.IntN(2)]})
	check(t, err)
	wantRows(t, fmt.Sprintf("leaders %+v", l), first(found), first(s)...)
}

func TestNarrowingKeepsEveryWantedRowAtAnyStageOfBuilding(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(1, 6)), t.TempDir()
	s := open(t, dir, Options{limits: smallLimits()})
	def := createIndexed(t, s)
	for range 30 {
		txn := s.Begin()
		check(t, txn.Upsert(def.ID, batchOf(def.Types(), randomRows(r, []int{2, 100, 2500}[r.IntN(3)])...), nil))
		for range 3 {
			checkNarrowed(t, txn.View().Table(def.ID), randomCondition(r, 3), []float64{ample, ample, 4}[r.IntN(3)])
		}
		checkLeaders(t, txn.View().Table(def.ID), r)
		check(t, txn.Commit(ctx, nil))
		v := s.Pin()
		for _, index := range def.Indexes {
			for range r.IntN(4) {
				_, err := s.builders[index.Method].step(ctx, v.Table(def.ID), whenQuiet)
				check(t, err)
			}
		}
		if r.IntN(10) == 0 {
			def = alterStorage(t, s, def, randomStorage(r))
			check(t, s.Compact(ctx, def.ID))
		}
		checkNarrowed(t, v.Table(def.ID), randomCondition(r, 3), ample)
		if v.Release(); r.IntN(12) == 0 {
			check(t, s.Close())
			s = open(t, dir, Options{limits: smallLimits()})
		}
	}
}

// doubted returns how many rows the latest indexes leave in doubt, of a condition that needs all three.
func doubted(t *testing.T, s *Store, def *catalog.Table) int64 {
	t.Helper()
	v := s.Pin()
	defer v.Release()
	some := scan.Spans{numberSpan(3), {Lo: numberSpan(1000).Lo, Hi: numberSpan(2999).Hi}}
	return checkNarrowed(t, v.Table(def.ID), scan.AnyOf(
		scan.Condition{Operator: scan.ValueIn, Column: 2, Spans: some},
		scan.Condition{Operator: scan.ValueIn, Column: 3, Spans: some},
		scan.Condition{Operator: scan.ElementsIn, Column: 4, Spans: some},
	), ample)
}

func promptLimits() *limits {
	l := smallLimits()
	l.manual, l.quietAfter = false, time.Millisecond
	return l
}

func TestIndexesAreBuiltUnaskedAndOutliveARestart(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, Options{limits: promptLimits()})
	def := createIndexed(t, s)
	upsert(t, s, def, randomRows(rand.New(rand.NewPCG(2, 6)), 5000)...)
	eventually(t, "the indexes are built", func() bool { return doubted(t, s, def) == 0 })
	check(t, s.Compact(ctx, def.ID))
	check(t, s.Close())

	s = open(t, dir, Options{limits: smallLimits()}) // which builds nothing unasked
	if n := doubted(t, s, def); n > 0 {
		t.Errorf("%d rows are not indexed after a restart", n)
	}
}

func TestDamagedIndexesAreBuiltAgain(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, Options{limits: smallLimits()})
	def := createIndexed(t, s)
	upsert(t, s, def, randomRows(rand.New(rand.NewPCG(3, 6)), 5000)...)
	check(t, s.Compact(ctx, def.ID))
	check(t, s.Close())
	logs, err := filepath.Glob(filepath.Join(dir, "index", "*.vlog"))
	check(t, err)
	for _, path := range logs {
		data, err := os.ReadFile(path)
		check(t, err)
		for at := 100; at < len(data); at += 1000 {
			data[at]++
		}
		check(t, os.WriteFile(path, data, 0o600))
	}

	s = open(t, dir, Options{limits: promptLimits()})
	eventually(t, "the indexes are whole again", func() bool { return doubted(t, s, def) == 0 })
}

func TestStoredIndexesGoWithTheirDefinitionOrTheirSegment(t *testing.T) {
	s := open(t, t.TempDir(), Options{limits: smallLimits()})
	def := createIndexed(t, s)
	stored := func() int {
		seen := map[[2]uint64]bool{}
		check(t, s.vault.Sweep(func(nonce, shelf uint64) bool {
			seen[[2]uint64{nonce, shelf}] = true
			return true
		}))
		return len(seen)
	}
	r := rand.New(rand.NewPCG(4, 6))
	for range 2 {
		upsert(t, s, def, randomRows(r, 4000)...)
		check(t, s.Compact(ctx, def.ID))
		eventually(t, "only one segment's btrees and two shelves are stored", func() bool { return stored() == 3 })
	}
	def = def.Clone()
	def.Key, def.Indexes = nil, def.Indexes[2:]
	transact(t, s, func(txn *Txn) error { return put(txn, def) })
	if check(t, s.FinishIndexes(ctx, def.ID)); stored() != 1 {
		t.Errorf("%d indexes are stored for a table that has one", stored())
	}
}
