package paimon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// recentSnapshots is how many snapshots a table remembers.
const recentSnapshots = 8

// rowTrackingSuffix names the form of a table that also has the columns _ROW_ID and _SEQUENCE_NUMBER.
const rowTrackingSuffix = "row_tracking"

// finder asks a catalog for the present state of one table.
type finder interface {
	head(ctx context.Context) (head, error)
}

// head is a table's newest commit and schema.
type head struct {
	lineage *lineage
	commit  *commit
}

// lineage is a table's schemas. A new one is made whenever the newest schema changes, because the numbers of
// schemas can be used again.
type lineage struct {
	*home
	identity string
	newest   *schema
	older    sync.Map // of int64 to *schema
}

func (l *lineage) schema(ctx context.Context, id int64) (*schema, error) {
	if id == l.newest.ID {
		return l.newest, nil
	}
	if s, ok := l.older.Load(id); ok {
		return s.(*schema), nil
	}
	location := l.numbered(schemaFolder, id)
	data, err := l.store.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	s, err := parseSchema(data, location)
	if err == nil {
		l.older.Store(id, s)
	}
	return s, err
}

// table is a name in a catalog.
type table struct {
	database, name string
	// suffix is what followed a $ in the name.
	suffix string
	finder finder
	pins   pins

	mu sync.Mutex
	// recent has the most recently used snapshot last.
	recent []*lake.Snapshot
}

func newTable(database, name string) *table {
	t := &table{database: database}
	t.name, t.suffix, _ = strings.Cut(name, "$")
	return t
}

func (t *table) String() string { return t.database + "." + t.name }

func (t *table) undefined() error {
	return sqlerr.New(sqlerr.UndefinedTable, "Paimon table %q does not exist", t)
}

func isGone(err error) bool { return errors.Is(err, objstore.ErrGone) }

func (t *table) head(ctx context.Context) (head, error) {
	if !isFileName(t.database) || !isFileName(t.name) {
		return head{}, t.undefined()
	}
	if t.suffix != "" && t.suffix != rowTrackingSuffix {
		return head{}, sqlerr.Unsupported("the Paimon branch or system table $%s", t.suffix)
	}
	return t.finder.head(ctx)
}

func (t *table) Latest(ctx context.Context) (*lake.Snapshot, error) {
	h, err := t.head(ctx)
	if err != nil {
		return nil, err
	}
	t.pins.renew(ctx, h.lineage)
	latest, err := t.snapshot(h.lineage, h.commit, h.lineage.newest)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = slices.DeleteFunc(t.recent, func(s *lake.Snapshot) bool {
		rolledBack := s.Ref.ID >= latest.Ref.ID && (s.Ref.ID != latest.Ref.ID || s.Ref.Time != latest.Ref.Time)
		return rolledBack || s.Identity != latest.Identity
	})
	return latest, nil
}

func (t *table) At(ctx context.Context, ref lake.Ref) (*lake.Snapshot, error) {
	if s := t.recall(ref, nil); s != nil {
		return s, nil
	}
	h, err := t.head(ctx)
	if err != nil {
		return nil, err
	}
	c, s, err := h.resolve(ctx, ref)
	if err != nil {
		return nil, sqlerr.Prefix(err, "snapshot %d of %s", ref.ID, t)
	}
	return t.snapshot(h.lineage, c, s)
}

// resolve reads the commit and schema that ref names.
func (h head) resolve(ctx context.Context, ref lake.Ref) (c *commit, s *schema, err error) {
	switch ref.ID {
	case h.commit.ID:
		c = h.commit
	case 0:
		c = &commit{}
	default:
		if c, err = h.lineage.readCommit(ctx, ref.ID); err != nil {
			return nil, nil, err
		}
	}
	schemaID := c.SchemaID
	digits, _, _ := strings.Cut(ref.Token, ".")
	if id, err := strconv.ParseInt(digits, 10, 64); err == nil {
		schemaID = id
	}
	if s, err = h.lineage.schema(ctx, schemaID); err != nil {
		return nil, nil, err
	}
	if ref.Token != "" && ref.Token != refOf(h.lineage, c, s).Token {
		return nil, nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"the table has been rolled back or created again: %w", objstore.ErrGone)
	}
	return c, s, nil
}

// refOf names a commit under a schema. The token is the schema's id, and a hash of what could differ under those ids.
func refOf(l *lineage, c *commit, s *schema) lake.Ref {
	hash := xxh3.HashString(strings.Join([]string{l.identity, c.Base, c.Delta, c.Index, s.signature}, "\x00"))
	return lake.Ref{ID: c.ID, Token: fmt.Sprintf("%d.%016x", s.ID, hash), Time: c.Millis * 1000}
}

// snapshot returns a commit under a schema: the same value as before, if that is remembered.
func (t *table) snapshot(l *lineage, c *commit, s *schema) (*lake.Snapshot, error) {
	ref := refOf(l, c, s)
	if known := t.recall(ref, nil); known != nil {
		return known, nil
	}
	v, err := newView(l, c, s, t.suffix == rowTrackingSuffix)
	if err != nil {
		return nil, sqlerr.Prefix(err, "Paimon table %s", t)
	}
	var units once[[]lake.Unit]
	return t.recall(ref, &lake.Snapshot{
		Ref: ref, Identity: l.identity, Fields: v.describe(), Indexes: v.indexFiles,
		Units: func(ctx context.Context) ([]lake.Unit, error) {
			list, err := units.get(func() ([]lake.Unit, error) { return v.units(ctx) })
			if err != nil {
				return nil, sqlerr.Prefix(err, "Paimon table %s", t)
			}
			return list, nil
		},
	}), nil
}

// recall returns the remembered snapshot with a ref. Failing that it remembers and returns fresh, which may be nil.
func (t *table) recall(ref lake.Ref, fresh *lake.Snapshot) *lake.Snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.recent, func(s *lake.Snapshot) bool { return s.Ref == ref }); i >= 0 {
		fresh = t.recent[i]
		t.recent = slices.Delete(t.recent, i, i+1)
	}
	if fresh != nil {
		t.recent = append(slices.Delete(t.recent, 0, max(0, len(t.recent)+1-recentSnapshots)), fresh)
	}
	return fresh
}

func (t *table) History(ctx context.Context) ([]lake.Commit, error) {
	h, err := t.head(ctx)
	if err != nil {
		return nil, err
	}
	ids, err := h.lineage.numbers(ctx, snapshotFolder)
	if err != nil {
		return nil, err
	}
	history := make([]lake.Commit, len(ids))
	err = parallel.Each(ctx, len(ids), parallelRequests, func(ctx context.Context, i int) error {
		c, err := h.lineage.readCommit(ctx, ids[i])
		if err == nil {
			history[i] = c.describe()
		} else if !isGone(err) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(history, func(c lake.Commit) bool { return c.ID == 0 }), nil
}

func (c *commit) describe() lake.Commit {
	return lake.Commit{
		ID: c.ID, SchemaID: c.SchemaID, Time: time.UnixMilli(c.Millis).UTC(),
		User: c.User, Kind: c.Kind, Operation: c.Operation, WriterVersion: c.WriterVersion,
		BaseManifestList: c.Base, DeltaManifestList: c.Delta, ChangelogManifestList: c.Changelog,
		Identifier: c.Identifier, TotalRecords: c.TotalRecords, DeltaRecords: c.DeltaRecords,
		ChangelogRecords: c.ChangelogRecords, Watermark: c.Watermark, NextRowID: c.NextRowID,
	}
}

// once keeps the first result that is not an error.
type once[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
}

func (o *once[T]) get(compute func() (T, error)) (T, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done {
		value, err := compute()
		if err != nil {
			return value, err
		}
		o.value, o.done = value, true
	}
	return o.value, nil
}
