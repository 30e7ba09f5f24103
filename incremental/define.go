package incremental

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/plan"
)

// Define checks a new or altered source or dynamic table, and puts it in the transaction's catalog with all that
// maintains it. A dynamic table is filled if its auto refresh is on, or if it had rows that no longer fit. The fill is
// private to the transaction, so readers, writers and the refreshes of the old definition go on until it commits.
// With alone, the first fill of a new table that reads a lake is left to Fill.
func (e *Engine) Define(ctx context.Context, txn *mirror.Txn, table *catalog.Table, alone bool, notice func(*sqlerr.Error)) error {
	if table.Kind == catalog.Source {
		return e.sources.Define(ctx, txn, table, notice)
	}
	return e.sinks.Define(txn, table, func() error { return e.defineDynamic(ctx, txn, table, alone, notice) })
}

func (e *Engine) defineDynamic(ctx context.Context, txn *mirror.Txn, table *catalog.Table, alone bool, notice func(*sqlerr.Error)) error {
	version := txn.View()
	old := version.Catalog().Table(table.ID)
	if err := settleOptions(table, old, notice); err != nil {
		return err
	}
	if table.Options[optionResource] == resourceServerless && e.options.Workers == nil && (old == nil || old.Options[optionResource] != resourceServerless) {
		return errNoWorkers
	}
	_, filled := progressOf(version, table.ID)
	was, _ := e.views.of(version.Catalog()).view(table.ID)
	if (filled || was != nil && was.copiesLaidOut(version.Catalog())) && old.Query == table.Query {
		v, err := recompile(version.Catalog(), table)
		if err != nil {
			return err
		}
		// A rebuild that the table needs for some other reason is left to its next refresh, where it may fail.
		if was != nil && was.fingerprint == v.fingerprint {
			e.definitions.add(txn, definition{attempt: attempt{table: table}})
			err := cmp.Or(txn.SetCatalog(version.Catalog().Put(table)), lakecopy.DefineDeadLetters(txn, table), e.checkImmediates(txn, table.ID))
			if err != nil || filled || was.enabled || !v.enabled {
				return err
			}
			return e.fillDefined(ctx, txn, v, false)
		}
	}
	v, err := layOut(txn, table)
	if err == nil {
		err = cmp.Or(lakecopy.DefineDeadLetters(txn, table), e.checkImmediates(txn, table.ID))
	}
	if err != nil {
		return err
	}
	if v.mode == modeIncremental && isRecursive(v.query) {
		notice(sqlerr.New(sqlerr.SuccessfulCompletion, "the WITH RECURSIVE in %q is computed whole whenever one of its inputs changes", table.Name))
	}
	if !filled && !v.enabled {
		return nil
	}
	return e.fillDefined(ctx, txn, v, alone && old == nil && len(v.copies) > 0)
}

func isRecursive(q plan.Query) (found bool) {
	plan.Walk(q.Root, func(n plan.Node) {
		_, ok := n.(*plan.Recursive)
		found = found || ok
	})
	return found
}

func settleOptions(table, old *catalog.Table, notice func(*sqlerr.Error)) error {
	if err := normalizeOptions(table.Options, tableOptions, notice); err != nil {
		return err
	}
	s, err := settingsOf(table)
	if err != nil {
		return err
	}
	if zone, given := table.Options[optionZone]; given && zone != table.Query.TimeZone {
		if _, err := datetime.LoadZone(zone); err != nil {
			return err
		}
		query := *table.Query
		query.TimeZone, table.Query = zone, &query
	}
	if old != nil && old.Options[optionActiveTime] != "" && !s.freezes() {
		notice(sqlerr.New(sqlerr.SuccessfulCompletion, "the frozen partitions of %q are computed again from its inputs", table.Name))
	}
	return nil
}

// fillDefined fills a table from its inputs as they stand. Refreshing those here would lose to their own refreshes.
// With deferred, it only checks that the table can be filled.
func (e *Engine) fillDefined(ctx context.Context, txn *mirror.Txn, v *view, deferred bool) error {
	version := txn.View()
	views := e.views.of(version.Catalog())
	if paused := views.obstructs(version, v.table.ID); paused != nil {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q would mix two versions of a table, because %q is paused and behind", v.table.Name, paused.Name).
			WithHint("REFRESH that table first.")
	}
	if deferred {
		e.definitions.add(txn, definition{attempt: attempt{table: v.table}, deferred: true})
		return nil
	}
	mixed := len(v.reads) > 1 && slices.ContainsFunc(v.reads, func(id catalog.ID) bool { return views.stale(version, id) })
	a := e.refreshOne(ctx, txn, v, task{overwrite: true, laidOut: true, lakes: e.newLakeViews()}, true)
	if a.err == nil {
		e.definitions.add(txn, definition{attempt: a, mixed: mixed})
	}
	return a.err
}

// layOut gives a dynamic table the hidden columns, state tables and indexes that its query needs, in place of any
// that it had. It leaves the table empty, unless it has frozen partitions to keep.
func layOut(txn *mirror.Txn, table *catalog.Table) (*view, error) {
	cat := txn.View().Catalog()
	old := cat.Table(table.ID)
	table = withoutHidden(table)
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index catalog.Index) bool { return index.Owner == table.ID })
	v, err := compile(cat, table, func(int) catalog.ID { return txn.NewID() })
	if err != nil {
		return nil, err
	}
	keeps := old != nil && old.Options[optionActiveTime] != "" && v.freezes()
	if old != nil {
		txn.Supersede(table.ID)
		letters := cat.DeadLettersOf(table.ID)
		if cat = cat.DropOwned(table.ID); letters != nil {
			cat, err = cat.Put(letters), txn.Truncate(letters.ID)
		}
		if err != nil {
			return nil, err
		}
	}
	if old != nil && !keeps {
		txn.SetProgress(table.ID, nil)
		if err := txn.Truncate(table.ID); err != nil {
			return nil, err
		}
	}
	tables, _ := v.stages()
	if v.isCopy() {
		published := table.Clone()
		if keeps {
			published.Columns = append(published.Columns, old.Columns[len(old.Columns)-1])
		} else {
			published.AddColumn(originColumn)
		}
		if published.Key = []catalog.ColumnID{published.Columns[len(table.Columns)].ID}; v.freezes() {
			published.Key, tables = slices.Insert(published.Key, 0, table.PartitionKey), append(tables, v.drift)
		}
		tables = append(tables, published)
	}
	for _, t := range tables {
		cat = cat.Put(t)
	}
	for _, c := range v.copies {
		cat = c.LayOut(cat, v.fingerprint)
	}
	return v, txn.SetCatalog(v.withIndexes(cat))
}

// withIndexes adds the indexes by which the program searches its inputs.
func (v *view) withIndexes(cat *catalog.Catalog) *catalog.Catalog {
	if v.program == nil {
		return cat
	}
	for id, indexes := range v.program.Indexes {
		if len(indexes) > 0 {
			input := cat.Table(id).Clone()
			input.Indexes = append(input.Indexes, indexes...)
			cat = cat.Put(input)
		}
	}
	return cat
}

// definition is a CREATE or ALTER of a dynamic table, with its fill if it had one.
type definition struct {
	attempt
	// mixed says that the table was filled from inputs that stood at different versions.
	mixed bool
	// deferred says that the table is to be filled by Fill, after the commit.
	deferred bool
}

// definitionList holds the definitions of open transactions, until they commit or are collected.
type definitionList struct {
	mutex sync.Mutex
	byTxn map[weak.Pointer[mirror.Txn]][]definition
}

func (l *definitionList) add(txn *mirror.Txn, d definition) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	key := weak.Make(txn)
	if l.byTxn == nil {
		l.byTxn = map[weak.Pointer[mirror.Txn]][]definition{}
	}
	if l.byTxn[key] == nil {
		runtime.AddCleanup(txn, func(key weak.Pointer[mirror.Txn]) {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			delete(l.byTxn, key)
		}, key)
	}
	l.byTxn[key] = append(l.byTxn[key], d)
}

// take returns the definitions of a transaction, less the fills that it has since undone.
func (l *definitionList) take(txn *mirror.Txn) []definition {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.byTxn) == 0 {
		return nil
	}
	key := weak.Make(txn)
	defer delete(l.byTxn, key)
	return slices.DeleteFunc(l.byTxn[key], func(d definition) bool {
		p, _ := progressOf(txn.View(), d.table.ID)
		return d.mode != "" && p.Time != d.start.UnixMicro()
	})
}
