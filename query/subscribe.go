package query

import (
	"context"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/rowdiff"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/parse"
)

// subscription is a table's rows and then its changes, as a result that never ends.
//
// It moves in steps from one pinned version to the latest, and computes a step only as fast as it is read. So nothing
// queues up for a slow reader, whose next step just spans more commits. A step that has rows, and the first in any
// case, ends with a row of weight 0.
type subscription struct {
	scope Scope
	table *catalog.Table
	// from is the version that the reader has all of, and is nil during the first step. To is nil between steps.
	from, to *mirror.Version
	step     *stream
	// start is the number of rows before those of the step.
	start int64
}

func subscriptionFields(table *catalog.Table) []Field {
	fields := []Field{{Name: "tarn_commit", Type: types.Int8.Type()}, {Name: "tarn_weight", Type: types.Int4.Type()}}
	for _, c := range table.Visible() {
		// The fields do not name their columns, from which drivers would conclude that some are never NULL.
		fields = append(fields, Field{Name: c.Name, Type: c.Type})
	}
	return fields
}

// subscribed finds the table in the latest version, which the caller releases unless there is an error.
func (sc *Scope) subscribed(stmt *parse.Subscribe) (*catalog.Table, error) {
	sc.version = sc.session.engine.options.Store.Pin()
	table, err := bind.Table(sc.names(), stmt.Name)
	if err == nil {
		err = sc.Authorize(table, catalog.Select)
	}
	if err == nil && !table.Kind.Stored() {
		err = sqlerr.New(sqlerr.WrongObjectType, "cannot subscribe to %q, which is not a stored table", table.Name).
			WithHint("Make a dynamic table of its query, and subscribe to that.")
	}
	if err != nil {
		sc.version.Release()
	}
	return table, err
}

// describeSubscribe returns the fields of the statement, or nil if its rows go to a COPY or a cursor.
func (s *Session) describeSubscribe(ctx context.Context, stmt *parse.Subscribe) ([]Field, error) {
	if stmt.Copy != nil || stmt.Declare != nil {
		return nil, nil
	}
	var scope Scope
	scope.init(ctx, s)
	table, err := scope.subscribed(stmt)
	if err != nil {
		return nil, err
	}
	scope.version.Release()
	return subscriptionFields(table), nil
}

// openSubscription returns a cursor at the start of a subscription, and its fields.
func (c *call) openSubscription(stmt *parse.Subscribe) (*cursor, []Field, error) {
	if tx := &c.session.tx; !tx.block || len(tx.touched) > 0 {
		if _, err := c.onCommitted("SUBSCRIBE", func() ([]*catalog.Table, error) { return nil, nil }); err != nil {
			return nil, nil, err
		}
	}
	table, err := c.subscribed(stmt)
	if err != nil {
		return nil, nil, err
	}
	c.warnIfStale(table)
	s := &subscription{scope: c.Scope, table: table}
	s.begin(c.version, &mirror.Changes{Added: c.version.Table(table.ID), Removed: scan.OfBatch(&column.Batch{})})
	return &cursor{source: s, endless: true}, subscriptionFields(table), nil
}

func (c *call) subscribe(stmt *parse.Subscribe) (Tag, error) {
	switch {
	case stmt.Declare != nil:
		return c.declareSubscription(stmt)
	case stmt.Copy != nil && (stmt.Copy.IsProgram || stmt.Copy.Filename != ""):
		return Tag{}, errCopyOnServer
	}
	rows, fields, err := c.openSubscription(stmt)
	if err != nil {
		return Tag{}, err
	}
	defer rows.close()
	if stmt.Copy != nil {
		return Tag{}, c.copyOut(stmt.Copy, fields, func() error { return c.emitForever(rows) })
	}
	if err := c.announce(fields, nil); err != nil {
		return Tag{}, err
	}
	return Tag{}, c.emitForever(rows)
}

// emitForever sends each step of a subscription as soon as it is complete, until that fails.
func (c *call) emitForever(rows *cursor) error {
	for {
		if err := rows.forward(c.ctx(), math.MaxInt64, c.emit); err != nil {
			return err
		}
		if err := c.session.client.Flush(c.ctx()); err != nil {
			return err
		}
	}
}

func (c *call) declareSubscription(stmt *parse.Subscribe) (Tag, error) {
	s, options := c.session, stmt.Declare.Options
	switch {
	case options&(cursorScroll|cursorHold) != 0:
		return Tag{}, sqlerr.Unsupported("SCROLL or WITH HOLD on a cursor for SUBSCRIBE")
	case !s.tx.block && !c.among:
		return Tag{}, needsBlock("DECLARE CURSOR")
	}
	rows, fields, err := c.openSubscription(stmt)
	if err != nil {
		return Tag{}, err
	}
	portal, err := c.addCursor(stmt.Declare, fields)
	if err != nil {
		rows.close()
		return Tag{}, err
	}
	portal.cursor = rows
	return Tag{Command: "DECLARE CURSOR"}, nil
}

// startSubscription readies a portal whose rows are asked for a few at a time.
func (c *call) startSubscription(stmt *parse.Subscribe) error {
	rows, fields, err := c.openSubscription(stmt)
	if err != nil {
		return err
	}
	if err := c.announce(fields, nil); err != nil {
		rows.close()
		return err
	}
	c.portal.tag, c.portal.cursor = counted("SELECT", 0), rows
	return nil
}

// Read waits until there is a row after the first skip, and stops early at the end of a step.
func (s *subscription) Read(ctx context.Context, skip, count int64, emit func(*column.Batch) error) (int64, error) {
	gone, stop := s.scope.session.client.Watch()
	defer stop()
	for {
		if s.step == nil {
			if err := s.await(ctx, gone); err != nil {
				return 0, err
			}
		}
		n, err := s.step.Read(ctx, skip-s.start, count, emit)
		if err != nil || n == count {
			return n, err
		}
		s.start += s.step.Rows()
		s.step.Close()
		s.reach(s.to)
		if s.step, s.to = nil, nil; n > 0 {
			return n, nil
		}
	}
}

// await begins the next step once the table has been written.
func (s *subscription) await(ctx context.Context, gone <-chan struct{}) error {
	store := s.scope.session.engine.options.Store
	for {
		changed := store.Changed()
		latest := store.Pin()
		changes, err := s.changesTo(latest)
		if err != nil {
			latest.Release()
			return err
		}
		if changes.Added.Rows()+changes.Removed.Rows() > 0 {
			s.begin(latest, changes)
			return nil
		}
		s.reach(latest)
		select {
		case <-changed:
		case <-gone:
			return sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *subscription) changesTo(version *mirror.Version) (*mirror.Changes, error) {
	switch now := version.Catalog().Table(s.table.ID); {
	case now == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "the subscription has ended, because table %q was dropped", s.table.Name)
	case rowdiff.Redefined(s.table, now):
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the subscription has ended, because table %q was redefined", s.table.Name).
			WithHint("Subscribe again, and start from the new snapshot.")
	}
	return mirror.Diff(s.from.Table(s.table.ID), version.Table(s.table.ID))
}

// reach records that the reader has all of a version, whose pin it takes over.
func (s *subscription) reach(version *mirror.Version) {
	if s.from != nil {
		s.from.Release()
	}
	s.from = version
}

// begin starts the step to a version, whose pin it takes over.
func (s *subscription) begin(to *mirror.Version, changes *mirror.Changes) {
	observer := rowdiff.Observer{Columns: s.table.Visible(), Memory: s.scope.execution.Memory}
	commit, marked := int64(to.Number()), s.from == nil
	s.to, s.step = to, newStream(&s.scope, func(own *Scope, emit func(*column.Batch) error) error {
		err := observer.Walk(own.ctx(), changes, func(before, after *column.Batch) error {
			if marked = true; before != nil {
				return emit(weighted(commit, -1, before))
			}
			return emit(weighted(commit, 1, after))
		})
		if err != nil || !marked {
			return err
		}
		nulls := &column.Batch{Rows: 1}
		for _, c := range observer.Columns {
			nulls.Columns = append(nulls.Columns, column.Null(c.Type))
		}
		return emit(weighted(commit, 0, nulls))
	})
}

func weighted(commit int64, weight int32, rows *column.Batch) *column.Batch {
	return column.BatchOf(append([]*column.Vector{
		column.FromValues(types.Int8.Type(), slices.Repeat([]int64{commit}, rows.Rows), nil),
		column.FromValues(types.Int4.Type(), slices.Repeat([]int32{weight}, rows.Rows), nil),
	}, rows.Columns...)...)
}

// Rows returns the number of rows in the steps that have ended.
func (s *subscription) Rows() int64 { return s.start }

// Close releases the versions.
func (s *subscription) Close() {
	if s.step != nil {
		s.step.Close()
		s.to.Release()
	}
	s.reach(nil)
}
