package mirror

import (
	"context"
	"errors"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// patternClasses are PostgreSQL's operator classes that order text by its bytes, as every btree here does.
var patternClasses = []string{"text_pattern_ops", "varchar_pattern_ops", "bpchar_pattern_ops"}

func checkBTree(def *catalog.Table, index catalog.Index) error {
	if !slices.Contains(patternClasses, index.Class) || !isText(def.Column(index.Columns[0]).Type) {
		if err := checkIndexClass(def, index); err != nil {
			return err
		}
	}
	return checkIndexOptions(index)
}

func isText(t types.Type) bool { return t.Is(types.Text) || t.Is(types.Varchar) || t.Is(types.Char) }

// checkIndexClass rejects any operator class but the default one of the column's type.
func checkIndexClass(def *catalog.Table, index catalog.Index) error {
	t := def.Column(index.Columns[0]).Type
	if index.Class == "" || t.IsArray && index.Class == "array_ops" || !t.IsArray && index.Class == t.Kind.Info().Name+"_ops" {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedObject, "operator class %q does not exist for access method %q and type %s", index.Class, index.Using(), t)
}

// worthKeeping reports whether the segment's btrees belong in Badger. Smaller ones are built when they are needed.
func (g *storedSegment) worthKeeping() bool {
	return g.Rows() >= g.store.limits.keptRows && !g.Damaged()
}

// Reindex discards the btree on the columns, and builds it again from the rows.
func (s *Snapshot) Reindex(ctx context.Context, columns []catalog.ColumnID) error {
	for _, p := range s.parts {
		x := p.segment.index(s.def, columns)
		err := errors.Join(ctx.Err(), x.Discard())
		if err == nil && p.segment.worthKeeping() {
			err = x.Keep()
		}
		if err != nil {
			return ioError(err, "index "+s.def.Name)
		}
	}
	return nil
}

// btreeIndexer stores the btrees that users make. Upkeep stores primary keys, and the btrees that refreshes need.
type btreeIndexer struct{}

func (btreeIndexer) step(_ context.Context, snapshot *Snapshot, index catalog.Index, urgency urgency) (bool, error) {
	for _, p := range snapshot.parts {
		if g := p.segment; g.worthKeeping() && (urgency != whileBusy || !g.young()) {
			if x := g.index(snapshot.def, index.Columns); !x.Kept() {
				return true, x.Keep()
			}
		}
	}
	return false, nil
}

func (btreeIndexer) progress(snapshot *Snapshot, index catalog.Index) (progress IndexProgress) {
	for _, p := range snapshot.parts {
		x := p.segment.index(snapshot.def, index.Columns)
		bytes, _ := x.Ready()
		progress.add(p.live.Len(), !p.segment.worthKeeping() || x.Kept(), bytes)
	}
	return progress
}

func (btreeIndexer) sweep(v *Version) (err error) {
	for _, t := range v.tables {
		wanted := append(indexedColumns(t.snapshot.def, anyIndex), []catalog.ColumnID{catalog.RowID})
		t.eachPart(func(p part) {
			for _, x := range p.segment.knownIndexes() {
				if x.InVault() && !slices.ContainsFunc(wanted, func(columns []catalog.ColumnID) bool { return slices.Equal(columns, x.Columns()) }) {
					err = errors.Join(err, x.Discard())
				}
			}
		})
	}
	return err
}

func (btreeIndexer) close() error { return nil }
