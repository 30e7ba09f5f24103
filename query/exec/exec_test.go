package exec

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

func discard(*column.Batch) error { return nil }

func numbers(values ...int64) (rows []row) {
	for _, value := range values {
		rows = append(rows, row{value})
	}
	return rows
}

func equiJoin(kind plan.JoinKind, left, right plan.Node) *plan.Join {
	return &plan.Join{Kind: kind, Left: left, Right: right, Keys: []plan.JoinKey{{Left: left.Columns()[0], Right: right.Columns()[0]}}}
}

func counted(n plan.Node) plan.Query {
	return whole(&plan.Aggregate{Input: n, Funcs: []plan.AggregateCall{aggregateCall("count")}})
}

func sortedBy(n plan.Node, c *plan.Column, descending bool) *plan.Sort {
	return &plan.Sort{Input: n, Keys: []plan.SortKey{{Column: c, Order: column.Order{Descending: descending}}}}
}

// series returns a node whose one column counts from 1.
func series(last int64) plan.Node {
	ends := plan.Extend(plan.OneRow())
	args := []*plan.Column{ends.Add(plan.Bigint(1)), ends.Add(plan.Bigint(last))}
	result := plan.NewColumn("n", types.Int8.Type())
	call := plan.ExpandCall{Results: []*plan.Column{result}, Func: must(function.Resolve("generate_series", plan.Types(args))), Args: args}
	return plan.Keep(&plan.Expand{Input: ends, Funcs: []plan.ExpandCall{call}}, result)
}

func TestSmallTablesComeInOrder(t *testing.T) {
	d := newDatabase(1)
	table := d.sequence(serialRows)
	expectRows(t, must(runRows(whole(table), d.env(t, 8, plenty))), d.tables[table.Table].rows)
}

func TestScansSkipWhatCannotMatter(t *testing.T) {
	d := newDatabase(1)
	table, few := d.sequence(200_000), d.sequence(10)
	c := table.Cols[0]
	for name, n := range map[string]plan.Node{
		"comparison":    plan.Where(table, call("<", c, plan.Bigint(10))),
		"parameter":     plan.Where(table, call(">", &plan.Param{DataType: c.DataType}, c)),
		"widening cast": plan.Where(table, call("<", cast(c, types.Numeric), constant(types.Numeric, int64(950)))),
		"list":          plan.Where(table, &plan.In{Arg: c, List: []plan.Expr{plan.Bigint(3), plan.Bigint(199_999)}}),
		"alternatives":  plan.Where(table, plan.AnyOf(&plan.IsNull{Arg: c}, call("=", c, plan.Bigint(70_000)))),
		"join":          equiJoin(plan.InnerJoin, table, few),
		"grouped join":  equiJoin(plan.SemiJoin, &plan.Aggregate{Input: table, Keys: table.Cols}, few),
		"limit":         &plan.Limit{Input: table, Count: plan.Bigint(10)},
		"top":           &plan.Limit{Input: sortedBy(table, c, true), Count: plan.Bigint(10)},
		"empty right":   equiJoin(plan.InnerJoin, table, d.sequence(0)),
		"empty left":    equiJoin(plan.LeftJoin, d.sequence(0), table),
	} {
		env := d.env(t, 1, plenty)
		env.Params = []*column.Vector{plan.Bigint(10).Value}
		must(runRows(whole(n), env))
		if reads := d.tables[table.Table].reads.Swap(0); reads > 3 {
			t.Errorf("%s: %d granules were read", name, reads)
		}
	}
}

func TestLargeAggregatesAgreeHoweverTheyAreCombined(t *testing.T) {
	const rows, groups = 1_200_000, 400_000
	d := newDatabase(1)
	ids := column.New(types.Int8.Type())
	for i := range int64(rows) {
		column.Append(ids, i)
	}
	table := &plan.Scan{Source: plan.Source{Table: &catalog.Table{}}, IDs: []catalog.ColumnID{1}, Cols: []*plan.Column{plan.NewColumn("id", ids.Type)}}
	for name, key := range map[string]plan.Expr{
		"ascending": call("/", table.Cols[0], plan.Bigint(rows/groups)),
		"scattered": call("*", call("%", table.Cols[0], plan.Bigint(groups)), plan.Bigint(1_000_003)),
	} {
		keyed := plan.Extend(table)
		sizes := &plan.Aggregate{Input: keyed, Keys: []*plan.Column{keyed.Add(key)}, Funcs: []plan.AggregateCall{aggregateCall("count")}}
		tally := &plan.Aggregate{Input: sizes, Keys: sizes.Columns()[1:], Funcs: []plan.AggregateCall{aggregateCall("count")}}
		t.Run(name, func(t *testing.T) {
			env := d.env(t, 3, plenty)
			env.Open = func(plan.Source) (scan.Table, error) { return scan.OfBatch(column.BatchOf(ids)), nil }
			expectRows(t, must(runRows(whole(tally), env)), []row{{int64(rows / groups), int64(groups)}})
		})
	}
}

func TestOperatorsSpillOrFailCleanly(t *testing.T) {
	const rows = 60_000
	d := newDatabase(1)
	a, b := d.sequence(rows), d.sequence(rows)
	shared := whole(a)
	notIn := &plan.Join{Kind: plan.MarkJoin, Left: a, Right: b, Mark: plan.NewColumn("in", types.Bool.Type()), Test: call("=", a.Cols[0], b.Cols[0])}
	numbered := &plan.Window{Input: a, Partition: a.Cols, Funcs: []plan.WindowCall{{Name: "rank", Result: plan.NewColumn("", types.Int8.Type())}}}
	for name, n := range map[string]plan.Node{
		"sort":       sortedBy(a, a.Cols[0], true),
		"join":       equiJoin(plan.FullJoin, a, b),
		"not in":     notIn,
		"cross join": &plan.Join{Left: d.sequence(1), Right: b},
		"aggregate":  &plan.Aggregate{Input: a, Keys: a.Cols},
		"window":     numbered,
		"shared":     plan.Share("s", &shared),
	} {
		env := d.env(t, 2, 400<<10)
		env.Profile = plan.Profile{}
		got, err := runRows(whole(n), env)
		if measures := env.Profile[n]; err != nil || len(got) != rows || measures.Rows != rows || measures.BytesSpilled == 0 {
			t.Errorf("%s: %d rows, error %v, %+v", name, len(got), err, measures)
		}
		env.SpillDir = ""
		if _, err := runRows(whole(n), env); !sqlerr.Is(err, sqlerr.OutOfMemory) {
			t.Errorf("%s with nowhere to spill: %v", name, err)
		}
	}
}

func TestSpilledNotInSeesANullInAnyPartition(t *testing.T) {
	d := newDatabase(1)
	left := d.table([]types.Kind{types.Int8}, 1000, func(i int) row { return row{int64(i - 500)} })
	right := d.table([]types.Kind{types.Int8}, 40_000, func(i int) row { return [...]row{{int64(i)}, {nil}}[truth(i == 39_000)] })
	n := &plan.Join{Kind: plan.MarkJoin, Left: left, Right: right, Mark: plan.NewColumn("in", types.Bool.Type()), Test: call("=", left.Cols[0], right.Cols[0])}
	marks := &plan.Aggregate{Input: n, Keys: []*plan.Column{n.Mark}, Funcs: []plan.AggregateCall{aggregateCall("count")}}
	got := must(runRows(whole(sortedBy(marks, n.Mark, false)), d.env(t, 2, 256<<10)))
	expectRows(t, got, []row{{int64(1), int64(500)}, {nil, int64(500)}})
}

func TestSecondMatchOfAScalarSubqueryFails(t *testing.T) {
	d := newDatabase(1)
	_, err := runRows(whole(&plan.Join{Kind: plan.SingleJoin, Left: d.sequence(1), Right: d.sequence(2)}), d.env(t, 1, plenty))
	if !sqlerr.Is(err, sqlerr.CardinalityViolation) {
		t.Fatal(err)
	}
}

func countingUp(limit int64, distinct bool) *plan.Recursive {
	work := &plan.WorkTable{Work: new(plan.Work), Cols: []*plan.Column{plan.NewColumn("n", types.Int8.Type())}}
	step := &plan.Project{Input: work}
	step.Add(call("%", call("+", work.Cols[0], plan.Bigint(1)), plan.Bigint(limit)))
	return &plan.Recursive{Work: work.Work, Initial: whole(series(1)), Step: whole(step), Distinct: distinct, Cols: plan.Twins(work.Cols)}
}

func TestRecursionEndsWithNoNewRowsOrAtALimit(t *testing.T) {
	env := newDatabase(1).env(t, 2, plenty)
	expectRows(t, must(runRows(whole(countingUp(4, true)), env)), numbers(1, 2, 3, 0))
	expectRows(t, must(runRows(whole(&plan.Limit{Input: countingUp(3, false), Count: plan.Bigint(5)}), env)), numbers(1, 2, 0, 1, 2))
}

func TestSetReturningFunctionsRunSideBySide(t *testing.T) {
	input := plan.Extend(series(2))
	n := &plan.Expand{Input: input, Ordinal: plan.NewColumn("ordinal", types.Int8.Type())}
	for _, last := range []int64{1, 3} {
		args := []*plan.Column{input.Cols[0], input.Add(plan.Bigint(last))}
		f := must(function.Resolve("generate_series", plan.Types(args)))
		n.Funcs = append(n.Funcs, plan.ExpandCall{Results: []*plan.Column{args[0].Twin()}, Func: f, Args: args})
	}
	got := must(runRows(plan.Query{Root: n, Output: n.Columns()[3:]}, newDatabase(1).env(t, 1, plenty)))
	one, two, three := int64(1), int64(2), int64(3)
	expectRows(t, got, []row{{one, one, one}, {nil, two, two}, {nil, three, three}, {nil, two, one}, {nil, three, two}})
}

func TestFetchKeepsTheOrderOfASort(t *testing.T) {
	d := newDatabase(1)
	table := d.table([]types.Kind{types.Text}, large, func(i int) row { return row{cellFor(types.Text, int64(i))} })
	positions := d.sequence(large)
	n := &plan.Fetch{Input: sortedBy(positions, positions.Cols[0], true), Source: table.Source, Position: positions.Cols[0], IDs: table.IDs, Cols: table.Cols}
	want := slices.Clone(d.tables[table.Table].rows)
	slices.Reverse(want)
	expectRows(t, must(runRows(plan.Query{Root: n, Output: n.Cols}, d.env(t, 4, plenty))), want)
}

func TestBatchesOfWideValuesAreBounded(t *testing.T) {
	d := newDatabase(1)
	wide := d.table([]types.Kind{types.Text}, 2, func(int) row { return row{strings.Repeat("x", 100_000)} })
	made := plan.Extend(series(1000))
	made.Add(call("repeat", constant(types.Text, "x"), cast(call("+", made.Cols[0], plan.Bigint(50_000)), types.Int4)))
	for _, n := range []plan.Node{made, &plan.Join{Left: series(500), Right: wide}, &plan.Join{Left: wide, Right: series(500)}} {
		err := Run(context.Background(), whole(n), d.env(t, 1, plenty), func(b *column.Batch) error {
			if size := b.Clone().Size(); size > 2*maxBatchBytes {
				t.Errorf("a batch has %d bytes", size)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestCancellationEndsEndlessWork(t *testing.T) {
	d := newDatabase(1)
	a, b, endless := d.sequence(large), d.sequence(large), series(math.MaxInt64)
	never := []plan.Expr{call("<", call("+", a.Cols[0], b.Cols[0]), plan.Bigint(0))}
	for name, q := range map[string]plan.Query{
		"cross join": counted(&plan.Join{Left: a, Right: b, Conds: never}),
		"semi join":  counted(&plan.Join{Kind: plan.SemiJoin, Left: a, Right: b, Conds: never}),
		"sort":       whole(sortedBy(endless, endless.Columns()[0], true)),
		"aggregate":  whole(&plan.Aggregate{Input: endless, Keys: endless.Columns()}),
		"recursion":  counted(countingUp(3, false)),
	} {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Millisecond)
		start := time.Now()
		err := Run(ctx, q, d.env(t, 2, 8<<20), discard)
		// The margin is for a busy machine; left alone, none of these ends for many seconds.
		if took := time.Since(start); !sqlerr.Is(err, sqlerr.QueryCanceled) || took > 2*time.Second {
			t.Errorf("%s: %v after %v", name, err, took)
		}
		cancel()
	}
}

func TestAFailureInAnyWorkerFailsOnlyTheQuery(t *testing.T) {
	d := newDatabase(1)
	table := d.sequence(3 * serialRows)
	for code, cause := range map[sqlerr.Code]any{
		sqlerr.InternalError:        "a bug",
		sqlerr.ProgramLimitExceeded: sqlerr.New(sqlerr.ProgramLimitExceeded, "too large"),
	} {
		failing := plan.Extend(table)
		kernel := function.Kernel(func(_ *function.Env, args []*column.Vector, _ int) (*column.Vector, error) {
			if column.Values[int64](args[0])[0] > serialRows {
				panic(cause)
			}
			return args[0], nil
		})
		f := &function.Function{Result: types.Int8.Type(), NewKernel: func() function.Kernel { return kernel }}
		key := failing.Add(&plan.Call{Func: f, Args: plan.Exprs(table.Cols)})
		if _, err := runRows(whole(sortedBy(failing, key, false)), d.env(t, 4, 256<<10)); !sqlerr.Is(err, code) {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	enough, calls := errors.New("enough"), 0
	err := Run(context.Background(), whole(table), d.env(t, 4, plenty), func(*column.Batch) error {
		if calls++; calls >= 5 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || calls != 5 {
		t.Errorf("got %v after %d batches", err, calls)
	}
}

func pointLookup(d *database) plan.Query {
	table := d.table([]types.Kind{types.Int8, types.Text}, 3, func(i int) row { return row{int64(i), "value"} })
	key := plan.NewColumn("key", types.Int8.Type())
	values := &plan.Values{Cols: []*plan.Column{key}, Rows: [][]plan.Expr{{plan.Bigint(1)}}}
	lookup := &plan.Lookup{Input: values, Source: table.Source, Index: table.IDs[:1], Keys: values.Cols, Position: key.Twin()}
	return plan.Query{Root: &plan.Fetch{Input: lookup, Source: table.Source, Position: lookup.Position, IDs: table.IDs, Cols: table.Cols}, Output: table.Cols}
}

func smallRefresh(d *database) plan.Query {
	changes := d.sequence(10)
	joined := equiJoin(plan.InnerJoin, plan.Where(changes, call(">", changes.Cols[0], plan.Bigint(2))), d.sequence(10))
	return whole(&plan.Aggregate{Input: joined, Keys: changes.Cols, Funcs: []plan.AggregateCall{aggregateCall("count")}})
}

func TestTinyQueriesStayTiny(t *testing.T) {
	d := newDatabase(1)
	for _, q := range []plan.Query{pointLookup(d), smallRefresh(d)} {
		env, goroutines := d.env(t, 8, plenty), runtime.NumGoroutine()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := Run(context.Background(), q, env, func(*column.Batch) error {
			if runtime.NumGoroutine() > goroutines {
				t.Error("a goroutine was started")
			}
			return nil
		})
		runtime.ReadMemStats(&after)
		if bytes := after.TotalAlloc - before.TotalAlloc; err != nil || bytes >= 4*column.BatchRows {
			t.Errorf("%d bytes were allocated, error %v", bytes, err)
		}
	}
}

func BenchmarkTinyQueries(b *testing.B) {
	d := newDatabase(1)
	for name, q := range map[string]plan.Query{"lookup": pointLookup(d), "refresh": smallRefresh(d)} {
		b.Run(name, func(b *testing.B) {
			env := d.env(b, 2, plenty)
			b.ReportAllocs()
			for b.Loop() {
				if err := Run(context.Background(), q, env, discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
