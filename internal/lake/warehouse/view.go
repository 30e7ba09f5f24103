package warehouse

import (
	"context"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// View is a snapshot of a lake table, read as a description of that table has its columns.
type View struct {
	Mark
	Described *catalog.Table

	source   *source
	snapshot *lake.Snapshot
	// fields has the snapshot's field for each described column that it has.
	fields map[catalog.ColumnID]*lake.Field

	mutex sync.Mutex
	table *table
}

func newView(s *source, described *catalog.Table, snapshot *lake.Snapshot) *View {
	v := &View{Mark: Mark{snapshot.Ref, snapshot.Identity}, Described: described, source: s, snapshot: snapshot}
	v.fields = map[catalog.ColumnID]*lake.Field{}
	for _, c := range described.Columns {
		v.fields[c.ID] = fieldOf(described, c, snapshot)
	}
	return v
}

// As returns the same snapshot under another description of its table.
func (v *View) As(described *catalog.Table) *View { return v.source.view(described, v.snapshot) }

// Redescribed returns the description of the same snapshot in another catalog.
func (v *View) Redescribed(cat *catalog.Catalog) *catalog.Table {
	return v.source.describe(cat, v.snapshot)
}

// Units lists the snapshot's units, which know columns by the described IDs and give them the described types.
func (v *View) Units(ctx context.Context) ([]lake.Unit, error) {
	t, err := v.load(ctx)
	if err != nil {
		return nil, err
	}
	return t.units, nil
}

// Indexes lists the lake's own index files.
func (v *View) Indexes(ctx context.Context) ([]lake.IndexFile, error) {
	if v.snapshot.Indexes == nil {
		return nil, nil
	}
	files, err := v.snapshot.Indexes(ctx)
	return files, v.source.located(err)
}

func (v *View) fieldIDs(columns []catalog.ColumnID) ([]catalog.ColumnID, error) {
	ids := make([]catalog.ColumnID, len(columns))
	for i, id := range columns {
		switch field := v.fields[id]; {
		case field == nil:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "lake table %s no longer has the column %q", v.Described.LakeName(), v.Described.Column(id).Name).
				WithHint("Define the view or dynamic table again without it.")
		case field.Unsupported != "":
			return nil, sqlerr.Unsupported("the type %s of column %q of lake table %s", field.Unsupported, field.Name, v.Described.LakeName()).
				WithHint("The table's other columns can be read.")
		default:
			ids[i] = field.ID
		}
	}
	return ids, nil
}

// load lists the units once. Callers that come meanwhile list them too, so that none waits on another's context.
func (v *View) load(ctx context.Context) (*table, error) {
	v.mutex.Lock()
	t := v.table
	if v.mutex.Unlock(); t != nil {
		return t, nil
	}
	units, err := v.snapshot.Units(ctx)
	if err != nil {
		return nil, v.source.located(err)
	}
	t = &table{units: make([]lake.Unit, len(units)), byID: make(map[int64]lake.Unit, len(units)), view: v}
	for i, u := range units {
		id := UnitID(u.Name())
		if other := t.byID[id]; other != nil {
			return nil, v.source.located(sqlerr.New(sqlerr.DataCorrupted, "%q and %q cannot be told apart", u.Name(), other.Name()))
		}
		t.units[i] = describedUnit{u, v}
		t.byID[id], t.rows = t.units[i], t.rows+max(u.Rows(), 0)
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.table = t
	return t, nil
}
