package exec

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	_ "github.com/tarndb/tarn/query/function/builtin"
	"github.com/tarndb/tarn/query/plan"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// cell is a value in the model: nil, a string, or an int64. A boolean is 0 or 1, and a numeric or a float
// counts hundredths.
type cell = any

type row = []cell

func compareCells(a, b cell) int {
	if a == nil || b == nil {
		return cmp.Compare(truth(a == nil), truth(b == nil))
	}
	if s, ok := a.(string); ok {
		return cmp.Compare(s, b.(string))
	}
	return cmp.Compare(a.(int64), b.(int64))
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func compareRows(a, b row) int { return slices.CompareFunc(a, b, compareCells) }

// appendCell adds a cell. With shortest, a numeric drops its trailing zeros, so that scales are mixed.
func appendCell(v *column.Vector, c cell, shortest bool) {
	n, _ := c.(int64)
	switch layout := v.Type.Layout(); {
	case c == nil:
		v.AppendNull()
	case layout == types.LayoutBytes:
		v.AppendString(c.(string))
	case layout == types.LayoutBool:
		column.Append(v, n != 0)
	case layout == types.LayoutInt32:
		column.Append(v, int32(n))
	case layout == types.LayoutInt64:
		column.Append(v, n)
	case layout == types.LayoutFloat64:
		column.Append(v, float64(n)/100)
	case shortest:
		v.AppendDecimal(decimal.New(n, 2).TrimScale())
	default:
		v.AppendDecimal(decimal.New(n, 2))
	}
}

func cellAt(v *column.Vector, i int) cell {
	switch layout := v.Type.Layout(); {
	case v.IsNull(i):
		return nil
	case layout == types.LayoutBytes:
		return string(v.Bytes(i))
	case layout == types.LayoutBool:
		return truth(column.Values[bool](v)[i])
	case layout == types.LayoutInt32:
		return int64(column.Values[int32](v)[i])
	case layout == types.LayoutInt64:
		return column.Values[int64](v)[i]
	case layout == types.LayoutFloat64:
		return int64(math.Round(column.Values[float64](v)[i] * 100))
	}
	return v.Decimal(i).BigAt(2).Int64()
}

func constant(kind types.Kind, c cell) *plan.Const {
	v := column.New(kind.Type())
	appendCell(v, c, true)
	return &plan.Const{Value: v}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func call(name string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Func: must(function.Resolve(name, plan.Types(args))), Args: args}
}

func cast(e plan.Expr, kind types.Kind) plan.Expr {
	return &plan.Call{Func: must(function.Cast(e.Type(), kind.Type(), function.Explicit)), Args: []plan.Expr{e}}
}

func aggregateCall(name string, args ...*plan.Column) plan.AggregateCall {
	f := must(aggregate.Resolve(name, plan.Types(args)))
	return plan.AggregateCall{Result: plan.NewColumn(name, f.Result), Func: f, Args: args}
}

// testTable has parts of uneven granules, with deleted rows, bounds and various encodings. Its first column
// is indexed, and a row's position is its number among the live ones.
type testTable struct {
	kinds []types.Kind
	rows  []row
	parts []scan.Part
	reads atomic.Int64
}

type testPart struct {
	table    *testTable
	granules []*column.Batch
	live     [][]uint32
	bounds   []*scan.Bounds
}

// database holds the tables that plans of one test read.
type database struct {
	random *rand.Rand
	tables map[*catalog.Table]*testTable
}

func newDatabase(seed int) *database {
	return &database{random: rand.New(rand.NewPCG(uint64(seed), 1)), tables: map[*catalog.Table]*testTable{}}
}

// table returns a scan of a new table whose row i is made by makeRow.
func (d *database) table(kinds []types.Kind, rows int, makeRow func(i int) row) *plan.Scan {
	t := &testTable{kinds: kinds}
	for i := range rows {
		t.rows = append(t.rows, makeRow(i))
	}
	for rest := t.rows; len(rest) > 0; {
		n := min(len(rest), 1+rows/4+d.random.IntN(rows))
		t.parts, rest = append(t.parts, d.part(t, rest[:n])), rest[n:]
	}
	n := &plan.Scan{Source: plan.Source{Table: new(catalog.Table)}}
	for i, kind := range kinds {
		n.IDs, n.Cols = append(n.IDs, catalog.ColumnID(i+1)), append(n.Cols, plan.NewColumn(fmt.Sprint("c", i), kind.Type()))
	}
	d.tables[n.Table] = t
	return n
}

// sequence returns a scan of the bigints from 0.
func (d *database) sequence(rows int) *plan.Scan {
	return d.table([]types.Kind{types.Int8}, rows, func(i int) row { return row{int64(i)} })
}

func (d *database) part(t *testTable, rows []row) *testPart {
	p := &testPart{table: t}
	var stored []row
	var ends []int
	for hasDeletes := d.random.IntN(3) == 0; len(rows) > 0; ends = append(ends, len(stored)) {
		var live []uint32
		size := column.BatchRows >> d.random.IntN(3)
		for i := 0; i < size && len(rows) > 0; i++ {
			if hasDeletes && d.random.IntN(10) == 0 {
				stored = append(stored, rows[0])
			} else {
				stored, rows, live = append(stored, rows[0]), rows[1:], append(live, uint32(i))
			}
		}
		p.live = append(p.live, live)
	}
	all := &column.Batch{Rows: len(stored)}
	for k, kind := range t.kinds {
		v, shortest := column.New(kind.Type()), d.random.IntN(3) == 0
		for _, r := range stored {
			appendCell(v, r[k], shortest)
		}
		if kind == types.Text && d.random.IntN(3) > 0 {
			v = v.Encode()
		}
		all.Columns, p.bounds = append(all.Columns, v), append(p.bounds, boundsOf(kind, stored, k, ends))
	}
	start := 0
	for _, end := range ends {
		p.granules, start = append(p.granules, all.Slice(start, end)), end
	}
	return p
}

func boundsOf(kind types.Kind, rows []row, k int, ends []int) *scan.Bounds {
	bounds, start := &scan.Bounds{Min: column.New(kind.Type()), Max: column.New(kind.Type())}, 0
	for _, end := range ends {
		var least, greatest cell
		hasNulls := false
		for _, r := range rows[start:end] {
			if hasNulls = hasNulls || r[k] == nil; compareCells(r[k], least) < 0 {
				least = r[k]
			}
			if r[k] != nil && (greatest == nil || compareCells(r[k], greatest) > 0) {
				greatest = r[k]
			}
		}
		appendCell(bounds.Min, least, false)
		appendCell(bounds.Max, greatest, false)
		bounds.HasNulls, start = append(bounds.HasNulls, hasNulls), end
	}
	return bounds
}

func (t *testTable) Rows() int64 { return int64(len(t.rows)) }

func (t *testTable) Stats(catalog.ColumnID) scan.Stats { return scan.Stats{} }

func (t *testTable) Parts(context.Context) ([]scan.Part, error) { return t.parts, nil }

func (t *testTable) Fetch(_ context.Context, positions []int64, ids []catalog.ColumnID, dst *column.Batch) error {
	for i, id := range ids {
		for _, position := range positions {
			appendCell(dst.Columns[i], t.rows[position][id-1], false)
		}
	}
	dst.Rows += len(positions)
	return nil
}

func (t *testTable) Lookup(_ context.Context, probe scan.Probe, found *scan.Matches) error {
	for i := range probe.Keys.Rows {
		key := cellAt(probe.Keys.Columns[0], i)
		for position, r := range t.rows {
			if r[0] == key {
				found.Keys, found.Positions = append(found.Keys, uint32(i)), append(found.Positions, int64(position))
			}
		}
	}
	return nil
}

func (p *testPart) Granules() int { return len(p.granules) }

func (p *testPart) Live(granule int, buffer []uint32) (int, []uint32) {
	rows := p.granules[granule].Rows
	if len(p.live[granule]) == rows {
		return rows, nil
	}
	return rows, append(buffer[:0], p.live[granule]...)
}

func (p *testPart) Bounds(id catalog.ColumnID) *scan.Bounds { return p.bounds[id-1] }

func (p *testPart) Read(granule int, id catalog.ColumnID, _ *column.Vector) (*column.Vector, error) {
	p.table.reads.Add(1)
	return p.granules[granule].Columns[id-1], nil
}

// env returns an environment that is checked, when the test ends, to hold no memory and no files.
func (d *database) env(t testing.TB, workers int, limit int64) *Env {
	env := &Env{
		Open:      func(s plan.Source) (scan.Table, error) { return d.tables[s.Table], nil },
		Functions: &function.Env{Context: context.Background(), Zone: time.UTC},
		Memory:    memory.NewBudget(limit), SpillDir: t.TempDir(), Workers: workers,
	}
	dir := env.SpillDir
	t.Cleanup(func() {
		if files := must(os.ReadDir(dir)); len(files) > 0 || env.Memory.Used() != 0 {
			t.Errorf("%d files and %d bytes were left", len(files), env.Memory.Used())
		}
	})
	return env
}

const plenty = 1 << 40

func whole(n plan.Node) plan.Query { return plan.Query{Root: n, Output: n.Columns()} }

// runRows returns the rows of a query, and fails it if a batch is malformed.
func runRows(q plan.Query, env *Env) ([]row, error) {
	var rows []row
	err := Run(context.Background(), q, env, func(b *column.Batch) error {
		for k, v := range b.Columns {
			if v.Len() != b.Rows || v.Type.Layout() != q.Output[k].DataType.Layout() {
				return fmt.Errorf("column %d is %d of %s, in a batch of %d", k, v.Len(), v.Type, b.Rows)
			}
		}
		if b.Rows < 1 || b.Rows > column.BatchRows || len(b.Columns) != len(q.Output) {
			return fmt.Errorf("a batch has %d rows and %d columns", b.Rows, len(b.Columns))
		}
		for i := range b.Rows {
			r := make(row, len(b.Columns))
			for k, v := range b.Columns {
				r[k] = cellAt(v, i)
			}
			rows = append(rows, r)
		}
		return nil
	})
	return rows, err
}

func expectRows(t testing.TB, got, want []row) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if compareRows(got[i], want[i]) != 0 {
			t.Fatalf("row %d of %d is %v, want %v of %d", i, len(got), got[i], want[i], len(want))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}
