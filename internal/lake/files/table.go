package files

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	maxParallelFooters = 16
	// keptSnapshots are remembered, so that a mirror that lags a little costs no listing.
	keptSnapshots = 4
	// maxListings bounds how often Latest starts again because a file went between the listing and its reading.
	maxListings = 3
)

type table struct {
	*warehouse
	name string
	// folder ends with a slash, and is empty for a name that no table can have.
	folder string

	recent atomic.Pointer[[]*lake.Snapshot]
	// lock is held while a snapshot is built, and guards known: the files of the last one, by unit name.
	lock  chan struct{}
	known map[string]*file
}

// file is what is remembered of a data file, so that a new snapshot reads only the footers of new ones.
type file struct {
	object       objstore.Object
	name, format string
	rows         int64
	layout       *layout
	partitions   []partition
}

func (t *table) Latest(ctx context.Context) (*lake.Snapshot, error) {
	for listings := 1; ; listings++ {
		objects, err := t.list(ctx)
		if err != nil {
			return nil, err
		}
		snapshot, err := t.snapshotOf(ctx, objects, t.refOf(objects))
		if !errors.Is(err, objstore.ErrGone) || listings == maxListings {
			return snapshot, err
		}
	}
}

// At finds a snapshot that it does not remember among the files that are no newer.
func (t *table) At(ctx context.Context, ref lake.Ref) (*lake.Snapshot, error) {
	if snapshot := t.remembered(ref); snapshot != nil {
		return snapshot, nil
	}
	objects, err := t.list(ctx)
	if err != nil && !sqlerr.Is(err, sqlerr.UndefinedTable) {
		return nil, err
	}
	if found := t.refOf(objects); !matches(found, ref) {
		objects = slices.DeleteFunc(objects, func(object objstore.Object) bool { return object.Modified.UnixMicro() > ref.Time })
	}
	if found := t.refOf(objects); len(objects) > 0 && matches(found, ref) {
		return t.snapshotOf(ctx, objects, found)
	}
	return nil, sqlerr.New(sqlerr.IOError, "files of table %s have changed since snapshot %d: %w", t.name, ref.ID, objstore.ErrGone)
}

func (t *table) History(ctx context.Context) ([]lake.Commit, error) {
	objects, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	ref := t.refOf(objects)
	return []lake.Commit{{ID: ref.ID, Time: time.UnixMicro(ref.Time)}}, nil
}

func matches(found, wanted lake.Ref) bool {
	return found.ID == wanted.ID && (wanted.Token == "" || found.Token == wanted.Token)
}

func (t *table) remembered(ref lake.Ref) *lake.Snapshot {
	if recent := t.recent.Load(); recent != nil {
		for _, snapshot := range *recent {
			if matches(snapshot.Ref, ref) {
				return snapshot
			}
		}
	}
	return nil
}

func (t *table) snapshotOf(ctx context.Context, objects []objstore.Object, ref lake.Ref) (*lake.Snapshot, error) {
	select {
	case t.lock <- struct{}{}:
		defer func() { <-t.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if snapshot := t.remembered(ref); snapshot != nil {
		return snapshot, nil
	}
	files, err := t.describeAll(ctx, objects)
	if err != nil {
		return nil, err
	}
	s, err := schemaOf(files)
	if err != nil {
		return nil, sqlerr.Prefix(err, "table %s", t.name)
	}
	units := make([]lake.Unit, len(files))
	for i, f := range files {
		r := &run{warehouse: t.warehouse, file: f, schema: s}
		units[i] = unit{lake.UnitOf(r), r}
	}
	recent := []*lake.Snapshot{{
		Ref: ref, Identity: "files", Fields: s.fields,
		Units: func(context.Context) ([]lake.Unit, error) { return units, nil },
	}}
	if older := t.recent.Load(); older != nil {
		recent = append(recent, (*older)[:min(len(*older), keptSnapshots-1)]...)
	}
	t.recent.Store(&recent)
	return recent[0], nil
}

// describeAll remembers the files that it could read even if it fails on another.
func (t *table) describeAll(ctx context.Context, objects []objstore.Object) ([]*file, error) {
	files, shared := make([]*file, len(objects)), new(layouts)
	var unknown []int
	for i, object := range objects {
		if files[i] = t.known[t.unitName(object)]; files[i] != nil {
			shared.intern(files[i].layout)
		} else {
			unknown = append(unknown, i)
		}
	}
	err := parallel.Each(ctx, len(unknown), maxParallelFooters, func(ctx context.Context, i int) (err error) {
		files[unknown[i]], err = t.describe(ctx, objects[unknown[i]], shared)
		return err
	})
	t.known = make(map[string]*file, len(files))
	for _, f := range files {
		if f != nil {
			t.known[f.name] = f
		}
	}
	return files, err
}

func (t *table) describe(ctx context.Context, object objstore.Object, shared *layouts) (_ *file, err error) {
	f := &file{object: object, name: t.unitName(object)}
	if f.partitions, err = t.partitionsOf(object); err != nil {
		return nil, err
	}
	if f.format, err = t.formatOf(ctx, object); err != nil {
		return nil, err
	}
	footer, err := t.cache.File(ctx, t.store, object, f.format)
	if err != nil {
		return nil, err
	}
	if f.layout, err = layoutOf(footer.Fields()); err != nil {
		return nil, sqlerr.Prefix(err, "%s", object.Location)
	}
	f.rows, f.layout = footer.Rows(), shared.intern(f.layout)
	return f, nil
}
