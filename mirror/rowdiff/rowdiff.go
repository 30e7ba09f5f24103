// Package rowdiff turns the difference between two snapshots into what an observer of some columns sees.
//
// The store's Changes count every row that was written. Here a removed row and an added one cancel if the columns
// hold the very same values, so a rebuild, or an update of other columns, shows only what it really changed. Values
// that are equal but can be told apart, such as 1.0 and 1.00, differ.
package rowdiff

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror"
)

// Observer says what is seen of a table.
type Observer struct {
	Columns []catalog.Column
	// Key, if not empty, lists places in Columns. A removed and an added row that agree there are an update.
	Key    []int
	Memory *memory.Budget
}

// Emit takes deleted rows as before, inserted rows as after, or updated rows as both. The other is nil.
type Emit func(before, after *column.Batch) error

// Walk gives emit the updates, then the deletes, and then the inserts.
func (o Observer) Walk(ctx context.Context, changes *mirror.Changes, emit Emit) error {
	removed, added := newSide(changes.Removed), newSide(changes.Added)
	if removed.table.Rows() > 0 && added.table.Rows() > 0 {
		if err := newMatcher(o, removed, added, emit).run(ctx); err != nil {
			return err
		}
	}
	if err := removed.unmatched(ctx, o.Columns, func(rows *column.Batch) error { return emit(rows, nil) }); err != nil {
		return err
	}
	return added.unmatched(ctx, o.Columns, func(rows *column.Batch) error { return emit(nil, rows) })
}

// Redefined reports whether a table has got other visible columns or another query, so that its observers must start over.
func Redefined(was, is *catalog.Table) bool {
	same := func(a, b catalog.Column) bool { return a.ID == b.ID && a.Name == b.Name && a.Type == b.Type }
	return was != is && (was.Query != nil && was.Query.SQL != is.Query.SQL || !slices.EqualFunc(was.Visible(), is.Visible(), same))
}

// side is the removed or the added rows. They are numbered in the order of a scan.
type side struct {
	table scan.Table
	// matched has a bit for each row, set if the other side has its counterpart.
	matched []uint64
}

func newSide(table scan.Table) *side { return &side{table, make([]uint64, table.Rows()/64+1)} }

func (s *side) match(number int64) { s.matched[number/64] |= 1 << (number % 64) }

func (s *side) isMatched(number int64) bool { return s.matched[number/64]&(1<<(number%64)) != 0 }

// scan gives visit the numbers and positions of the rows that are not yet matched, a batch at a time.
func (s *side) scan(ctx context.Context, visit func(numbers, positions []int64) error) error {
	parts, err := s.table.Parts(ctx)
	if err != nil {
		return err
	}
	var numbers, positions []int64
	var number int64
	scratch, buffer := column.New(positionType), make([]uint32, 0, min(s.table.Rows(), column.BatchRows))
	for _, part := range parts {
		for granule := range part.Granules() {
			stored, err := part.Read(granule, catalog.Position, scratch)
			if err != nil {
				return err
			}
			rows, live := part.Live(granule, buffer)
			if live != nil {
				rows = len(live)
			}
			if len(numbers)+rows > column.BatchRows {
				if err := visit(numbers, positions); err != nil {
					return err
				}
				numbers, positions = numbers[:0], positions[:0]
			}
			for row := range rows {
				if live != nil {
					row = int(live[row])
				}
				if !s.isMatched(number) {
					numbers, positions = append(numbers, number), append(positions, column.Values[int64](stored)[row])
				}
				number++
			}
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	return visit(numbers, positions)
}

func (s *side) unmatched(ctx context.Context, columns []catalog.Column, emit func(*column.Batch) error) error {
	rows := newFetcher(s.table, columns)
	return s.scan(ctx, func(_, positions []int64) error {
		if err := rows.fetch(ctx, positions); err != nil {
			return err
		}
		return emit(rows.Batch)
	})
}

// fetcher reads some columns of a table into its batch.
type fetcher struct {
	*column.Batch
	table scan.Table
	ids   []catalog.ColumnID
}

func newFetcher(table scan.Table, columns []catalog.Column) fetcher {
	f := fetcher{Batch: &column.Batch{}, table: table}
	for _, c := range columns {
		f.Columns, f.ids = append(f.Columns, column.New(c.Type)), append(f.ids, c.ID)
	}
	return f
}

func (f fetcher) fetch(ctx context.Context, positions []int64) error {
	f.Reset()
	return f.table.Fetch(ctx, positions, f.ids, f.Batch)
}
