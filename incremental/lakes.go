package incremental

// A mirror of a lake table is a lakecopy.Copy. Any other dynamic table reads each of its lake tables through a copy that
// it owns, which its refresh brings up to date first, and which its program follows as it does any stored table.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

func isLakeMirror(cat *catalog.Catalog, table *catalog.Table) bool {
	source := cat.Table(table.Mirrors)
	return source != nil && source.Kind == catalog.Lake
}

// deriveCopies gives the view its copies, and puts them in the place of the lake tables among its inputs.
func (v *view) deriveCopies(cat *catalog.Catalog, stateID func() catalog.ID) (err error) {
	if v.mirrorsLake {
		c, err := lakecopy.Mirror(v.table, v.query, v.checks, stateID())
		if err == nil {
			v.copies, v.result, v.inputs = []*lakecopy.Copy{c}, c.Table, nil
		}
		return err
	}
	isLake := func(id catalog.ID) bool { return cat.Table(id).Kind == catalog.Lake }
	if !slices.ContainsFunc(v.reads, isLake) {
		return nil
	}
	v.query, v.copies, err = lakecopy.Substitute(v.table, v.query, stateID)
	v.inputs = slices.DeleteFunc(slices.Clone(v.reads), isLake)
	for _, c := range v.copies {
		v.inputs = append(v.inputs, c.Table.ID)
	}
	return err
}

// copiesLaidOut reports whether the view has copies, and they fit its query, whether or not they are filled.
func (v *view) copiesLaidOut(cat *catalog.Catalog) bool {
	return len(v.copies) > 0 && v.copies[0].LaidOut(cat, v.fingerprint)
}

// unfilled returns the copies whose first fill has not ended.
func (v *view) unfilled(version *mirror.Version) []*lakecopy.Copy {
	return slices.DeleteFunc(slices.Clone(v.copies), func(c *lakecopy.Copy) bool {
		_, filled := c.Mark(version)
		return filled
	})
}

// lakeViews has the snapshots that one transaction brings its copies to. It asks for each lake table once, so that the
// tables which are refreshed together agree.
type lakeViews struct {
	engine *Engine
	known  map[catalog.ID]*warehouse.View
}

func (e *Engine) newLakeViews() *lakeViews { return &lakeViews{e, map[catalog.ID]*warehouse.View{}} }

func (l *lakeViews) of(ctx context.Context, cat *catalog.Catalog, id catalog.ID) (view *warehouse.View, err error) {
	if l.known[id] == nil {
		l.known[id], err = l.engine.askLake(ctx, cat, id)
	}
	return l.known[id], err
}

// ahead reports whether any of a view's copies differs from its lake table. Nil lakeViews ask nothing, and say no.
func (l *lakeViews) ahead(ctx context.Context, version *mirror.Version, v *view) (ahead bool, err error) {
	if l == nil {
		return false, nil
	}
	for _, c := range v.copies {
		latest, err := l.of(ctx, version.Catalog(), c.Source.ID)
		if err != nil {
			return false, err
		}
		mark, filled := c.Mark(version)
		ahead = ahead || !filled || mark != latest.Mark
	}
	return ahead, nil
}

// lakesDisagree reports whether two copies of one lake table, among some steps, stand at different snapshots.
func lakesDisagree(version *mirror.Version, steps []step) bool {
	marks := map[catalog.ID]warehouse.Mark{}
	for _, s := range steps {
		for _, c := range s.copies {
			mark, filled := c.Mark(version)
			if other, seen := marks[c.Source.ID]; filled && seen && other != mark {
				return true
			} else if filled {
				marks[c.Source.ID] = mark
			}
		}
	}
	return false
}

// takeInLakes updates the view's copies, and returns the kind of refresh that is then left to do, or "" for none.
func (r *refresh) takeInLakes(t task) (mode string, err error) {
	afresh := t.overwrite && !t.laidOut || r.mirrorsLake && r.mode == modeFull
	if err := r.updateCopies(t.lakes, afresh); err != nil || r.mirrorsLake {
		return "", err
	}
	t.ahead = false
	return r.modeFor(r.txn.View(), t), nil
}

// updateCopies brings the view's copies to their lakes' snapshots. With afresh it reads them whole.
func (r *refresh) updateCopies(lakes *lakeViews, afresh bool) error {
	for _, c := range r.copies {
		if err := r.updateCopy(c, lakes, lakecopy.Options{Afresh: afresh}); err != nil {
			return err
		}
	}
	return nil
}

func (r *refresh) updateCopy(c *lakecopy.Copy, lakes *lakeViews, options lakecopy.Options) error {
	version := r.txn.View()
	latest, err := lakes.of(r.ctx, version.Catalog(), c.Source.ID)
	mark, filled := c.Mark(version)
	if err != nil || filled && mark == latest.Mark && !options.Afresh {
		return err
	}
	options.Functions, options.Memory, options.Cores, options.Meter = r.env.Functions, r.env.Memory, r.env.Workers, r.meter
	units, changed := r.meter.Units.Load(), r.meter.UnitsChanged.Load()
	if err := c.Update(r.ctx, r.txn, latest, options); err != nil {
		return err
	}
	if r.trace != nil {
		r.trace.addCopy(c, fmt.Sprintf("  (snapshot=%d, files changed=%d of %d)", latest.Ref.ID, r.meter.UnitsChanged.Load()-changed, r.meter.Units.Load()-units))
	}
	if r.mirrorsLake {
		r.written, r.next.Fingerprint = r.meter.Rows.Load(), r.fingerprint
		r.txn.SetProgress(r.table.ID, append(latest.Marshal(), r.next.marshal()...))
	}
	return nil
}

// Advance brings a filled mirror of a lake table to the lake's latest snapshot, within a transaction of the caller's.
// After an error that transaction is only fit to be rolled back.
func (e *Engine) Advance(ctx context.Context, txn *mirror.Txn, id catalog.ID) error {
	version := txn.View()
	v, err := e.views.of(version.Catalog()).view(id)
	if err != nil {
		return err
	} else if v == nil || !v.mirrorsLake || !v.fits(version) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the table is not a filled mirror of a lake table")
	}
	return e.newRefresh(ctx, txn, v, time.Now(), new(lakecopy.Meter)).updateCopies(e.newLakeViews(), false)
}
