package incremental

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// A table whose partitions can freeze is a copy. Its query keeps a state table exact, and each refresh publishes that
// table's change for the active partitions alone. So nothing that happens to the state or the inputs can touch a frozen
// partition, and a backfill is a copy of some rows. For each frozen partition, another state table holds
//
//	drift = Σ hash(exact row) - Σ hash(published row)
//
// which is 0 unless the partition is stale. Changes that cancel out, as those of a rebuild do, leave no drift.

// originColumn holds the row id, in the exact table, of a published row.
var originColumn = catalog.Column{Name: "origin$", Type: types.Int8.Type(), Hidden: true}

const exactSuffix = "exact"

func exactTable(owner *catalog.Table, id catalog.ID) *catalog.Table {
	t := stateTable(owner, id, exactSuffix)
	t.Columns, t.LastColumnID = slices.Clone(owner.Columns), owner.LastColumnID
	return t
}

func driftTable(owner *catalog.Table, id catalog.ID) *catalog.Table {
	t := stateTable(owner, id, "drift")
	t.Key = []catalog.ColumnID{t.AddColumn(catalog.Column{Name: "partition", Type: types.Text.Type()})}
	t.AddColumn(catalog.Column{Name: "drift", Type: types.Int8.Type()})
	return t
}

func stateTable(owner *catalog.Table, id catalog.ID, suffix string) *catalog.Table {
	return &catalog.Table{ID: id, Schema: owner.Schema, Name: owner.Name + "$" + suffix, Kind: catalog.State, Owner: owner.ID}
}

// adoptProgram makes the dynamic table the owner of a program that was compiled for the exact table.
func (v *view) adoptProgram() {
	indexes := slices.Collect(maps.Values(v.program.Indexes))
	for _, stage := range v.program.Stages {
		stage.Table.Owner, indexes = v.table.ID, append(indexes, stage.Table.Indexes)
	}
	for _, list := range indexes {
		for i := range list {
			list[i].Owner = v.table.ID
		}
	}
}

// publisher copies rows from the exact table to the dynamic table.
type publisher struct {
	*refresh
	published *catalog.Table
	// drift has what the refresh adds to that of each frozen partition.
	drift map[string]int64
}

// publish follows a change to the exact table, or a rebuild of it. A first fill publishes every partition.
// For a table that is no copy it does nothing.
func (r *refresh) publish(t task) error {
	if !r.isCopy() {
		return nil
	}
	rebuilt, first := r.mode == modeFull, !r.filled
	p := &publisher{refresh: r, published: r.txn.View().Catalog().Table(r.table.ID), drift: map[string]int64{}}
	gone, come := plan.Source{Table: p.published}, plan.Source{Table: r.result}
	if !rebuilt {
		gone, come = plan.Source{Table: r.result, State: plan.Removed, Since: r.table.ID}, plan.Source{Table: r.result, State: plan.Added, Since: r.table.ID}
	}
	frozen := func(key string) bool { return !first && r.isFrozen(key, r.next.FrozenUpTo) }
	if err := p.replace(gone, come, nil, frozen); err != nil || !r.freezes() {
		return err
	}
	r.env.Open = opener(r.txn.View())
	before, err := r.readDrift(r.optimizeAndRun)
	if err != nil {
		return err
	}
	after := p.drift
	for key, drift := range before {
		if !rebuilt {
			after[key] += drift
		} else if _, ok := after[key]; !ok {
			after[key] = 0
		}
	}
	backfill := slices.Clone(t.backfill)
	for key, drift := range after {
		if t.thaw && drift != before[key] {
			backfill = append(backfill, partitionRange{key, key})
		}
	}
	for _, partitions := range backfill {
		err := p.replace(plan.Source{Table: p.published}, plan.Source{Table: r.result}, &partitions, func(string) bool { return false })
		if err != nil {
			return err
		}
		for key := range after {
			if partitions.holds(key) {
				after[key] = 0
			}
		}
	}
	return p.writeDrift(before, after)
}

// replace takes some rows out of the dynamic table and puts others in, or for a frozen partition notes the drift.
func (p *publisher) replace(gone, come plan.Source, within *partitionRange, frozen func(key string) bool) error {
	p.env.Open = opener(p.txn.View())
	for i, source := range []plan.Source{gone, come} {
		ids := p.published.ColumnIDs()
		if source.Table != p.published {
			ids[len(ids)-1] = catalog.RowID
		}
		rows := plan.NewScan(source, source.Table.Name, ids)
		q := plan.Query{Root: rows, Output: rows.Cols}
		if within != nil {
			key := rows.Cols[p.published.Ordinal(p.published.PartitionKey)]
			q.Root = plan.Where(rows, plan.Apply(">=", key, keyConstant(key, within.first)), plan.Apply("<=", key, keyConstant(key, within.last)))
		}
		q, err := optimize.Query(q, p.env.Open)
		if err == nil {
			err = p.execute(p.published, q, p.writer(i == 0, frozen))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func keyConstant(key *plan.Column, text string) plan.Expr {
	value := column.New(key.Type())
	_ = codec.ParseText(value, text, time.UTC) // the text is that of a value of the type
	return &plan.Const{Value: value}
}

// writer returns the function that deletes or writes the rows of a batch that are not frozen.
func (p *publisher) writer(deleting bool, frozen func(key string) bool) func(*column.Batch) error {
	deletes := slices.Repeat([]bool{deleting}, column.BatchRows)
	write := func(rows *column.Batch) error {
		if err := p.admit(p.table.ID, rows, deletes[:rows.Rows]); err != nil {
			return err
		}
		return p.txn.Upsert(p.table.ID, rows, deletes[:rows.Rows])
	}
	if !p.freezes() {
		return write
	}
	var (
		at        = p.published.Ordinal(p.published.PartitionKey)
		encode    = codec.TextEncoder(p.published.Columns[at].Type, p.zone)
		active    = column.NewBatch(p.published.Types())
		kept      []uint32
		buffer    []byte
		key       string
		keyFrozen bool
	)
	return func(batch *column.Batch) error {
		kept = kept[:0]
		for row := range batch.Rows {
			if buffer = buffer[:0]; !batch.Columns[at].IsNull(row) {
				buffer = encode(buffer, batch.Columns[at], row)
			}
			if string(buffer) != key {
				key = string(buffer)
				keyFrozen = frozen(key)
			}
			if !keyFrozen {
				kept = append(kept, uint32(row))
				continue
			}
			for _, v := range batch.Columns[:len(batch.Columns)-1] {
				buffer = v.AppendKey(buffer, row, column.Order{})
			}
			if hash := int64(xxh3.Hash(buffer)); deleting {
				p.drift[key] -= hash
			} else {
				p.drift[key] += hash
			}
		}
		active.Reset()
		active.AppendRows(batch, kept)
		return write(active)
	}
}

// runner optimises a plan and runs it.
type runner func(q plan.Query, emit func(*column.Batch) error) error

func (r *refresh) optimizeAndRun(q plan.Query, emit func(*column.Batch) error) error {
	q, err := optimize.Query(q, r.env.Open)
	if err != nil {
		return err
	}
	return exec.Run(r.ctx, q, &r.env, emit)
}

// readDrift returns that of each stale partition.
func (v *view) readDrift(run runner) (map[string]int64, error) {
	drift, rows := map[string]int64{}, plan.NewScan(plan.Source{Table: v.drift}, "", v.drift.ColumnIDs())
	return drift, run(plan.Query{Root: rows, Output: rows.Cols}, func(batch *column.Batch) error {
		for row, value := range column.Values[int64](batch.Columns[1]) {
			drift[strings.Clone(batch.Columns[0].Str(row))] = value
		}
		return nil
	})
}

func (p *publisher) writeDrift(before, after map[string]int64) error {
	table := p.view.drift
	rows, deletes := column.NewBatch(table.Types()), []bool(nil)
	for key, drift := range after {
		if drift != before[key] {
			rows.Columns[0].AppendString(key)
			column.Append(rows.Columns[1], drift)
			rows.Rows, deletes = rows.Rows+1, append(deletes, drift == 0)
		}
	}
	return p.txn.Upsert(table.ID, rows, deletes)
}
