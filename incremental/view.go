package incremental

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/incremental/delta"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// view is a dynamic table compiled against one catalog.
type view struct {
	table *catalog.Table
	settings
	zone   *time.Location
	query  plan.Query
	checks *bind.Formulas
	// program is nil if every refresh is full.
	program *delta.Program
	// inputs lists the tables whose changes call for a refresh, and reads all that the query reads.
	inputs, reads []catalog.ID
	// restless says that the result can change while the inputs do not.
	restless bool
	// fingerprint changes when stored rows and state would no longer fit the query.
	fingerprint uint64
	plans       planCache
}

// compile binds a dynamic table and derives its program, for a table that has only its visible columns.
func compile(cat *catalog.Catalog, table *catalog.Table, stateID func(n int) catalog.ID) (*view, error) {
	v := &view{table: table}
	var err error
	if v.settings, err = settingsOf(table); err != nil {
		return nil, err
	}
	if v.zone, err = datetime.LoadZone(table.Query.TimeZone); err != nil {
		return nil, err
	}
	bound, err := bind.Stored(cat, table)
	if err != nil {
		return nil, err
	}
	v.query = bound.Query
	if v.checks, err = bind.Checks(&bind.Env{Catalog: cat, SearchPath: table.Query.SearchPath, Zone: v.zone}, table); err != nil {
		return nil, err
	}
	if err := v.findInputs(); err != nil {
		return nil, err
	}
	if v.mode != modeFull {
		v.program, err = delta.Compile(table, v.query, stateID)
		if err != nil && (v.mode == modeIncremental || !sqlerr.Is(err, sqlerr.FeatureNotSupported)) {
			return nil, err
		}
	}
	if v.program != nil {
		v.inputs, v.restless = v.program.Inputs, len(v.program.Clock) > 0
	}
	hash := xxh3.New()
	v.describe(hash, cat)
	v.fingerprint = hash.Sum64()
	return v, nil
}

func (v *view) findInputs() (err error) {
	plan.Walk(v.query.Root, func(n plan.Node) {
		for _, e := range plan.ExprsOf(n) {
			v.restless = v.restless || plan.Volatility(e) >= function.Stable
			if plan.Contains(e, func(e plan.Expr) bool { return e.Type().Kind.NamesObject() }) {
				err = sqlerr.Unsupported("regclass or a type like it in a dynamic table").WithHint("A refresh has no search path to name objects by.")
			}
		}
		switch scan, ok := n.(*plan.Scan); {
		case !ok:
		case !scan.Table.Kind.Stored():
			err = sqlerr.Unsupported("a dynamic table on the system table %s", scan.Table.Name)
		case !slices.Contains(v.reads, scan.Table.ID):
			v.reads = append(v.reads, scan.Table.ID)
		}
	})
	v.inputs = v.reads
	return err
}

// describe writes what the stored rows depend on: the texts of the query and of its views, and the shape of each stage.
func (v *view) describe(w io.Writer, cat *catalog.Catalog) {
	var text func(*catalog.Table)
	text = func(t *catalog.Table) {
		_, _ = fmt.Fprintf(w, "%q %q\n", t.Query.SQL, t.Query.TimeZone)
		for _, use := range t.Query.Uses {
			if used := cat.Table(use.Table); used != nil && used.Kind == catalog.View {
				text(used)
			}
		}
	}
	text(v.table)
	if v.program == nil {
		return
	}
	for _, stage := range v.program.Stages {
		for _, id := range stage.Table.Key {
			_, _ = fmt.Fprint(w, stage.Table.Ordinal(id), " ")
		}
		_, _ = fmt.Fprintln(w, stage.Table.Types())
	}
}

// recompile compiles a dynamic table that is in the catalog, onto the hidden columns and state tables that it has.
func recompile(cat *catalog.Catalog, table *catalog.Table) (*view, error) {
	bare := withoutHidden(table)
	if hidden := table.Columns[len(bare.Columns):]; len(hidden) > 0 {
		bare.LastColumnID = hidden[0].ID - 1
	}
	states := stateTables(cat, table.ID)
	return compile(cat, bare, func(n int) catalog.ID {
		if n < len(states) {
			return states[n].ID
		}
		return 0
	})
}

func withoutHidden(table *catalog.Table) *catalog.Table {
	bare := table.Clone()
	bare.Columns, bare.Key = bare.Visible(), nil
	return bare
}

func stateTables(cat *catalog.Catalog, owner catalog.ID) []*catalog.Table {
	return slices.DeleteFunc(slices.Clone(cat.Tables()), func(t *catalog.Table) bool { return t.Owner != owner })
}

// viewCache keeps the views of the last few catalogs that were asked about. More than one is in use while a
// transaction changes the catalog.
type viewCache struct {
	mutex  sync.Mutex
	recent []*catalogViews
}

type catalogViews struct {
	catalog *catalog.Catalog
	views   map[catalog.ID]func() (*view, error)
	// dynamic lists the dynamic tables, and immediate those that join their sources' commits.
	dynamic, immediate []*catalog.Table
}

func (c *viewCache) of(cat *catalog.Catalog) *catalogViews {
	const catalogsKept = 4
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if i := slices.IndexFunc(c.recent, func(v *catalogViews) bool { return v.catalog == cat }); i >= 0 {
		c.recent[0], c.recent[i] = c.recent[i], c.recent[0]
		return c.recent[0]
	}
	v := &catalogViews{catalog: cat, views: map[catalog.ID]func() (*view, error){}}
	for _, t := range cat.Tables() {
		if t.Kind != catalog.Dynamic {
			continue
		}
		v.dynamic, v.views[t.ID] = append(v.dynamic, t), sync.OnceValues(func() (*view, error) { return recompile(cat, t) })
		if s, _ := settingsOf(t); s.immediate() {
			v.immediate = append(v.immediate, t)
		}
	}
	c.recent = slices.Insert(c.recent[:min(len(c.recent), catalogsKept-1)], 0, v)
	return v
}

// lineage returns a dynamic table after those that it reads, directly or not, each after its own. With skipPaused it
// leaves out a paused table that is read, and what only that one reads.
func (c *catalogViews) lineage(id catalog.ID, skipPaused bool) ([]*view, error) {
	var order []*view
	var visit func(catalog.ID) error
	visit = func(next catalog.ID) error {
		compiled := c.views[next]
		if compiled == nil || slices.ContainsFunc(order, func(v *view) bool { return v.table.ID == next }) {
			return nil
		}
		v, err := compiled()
		if err != nil || skipPaused && !v.enabled && next != id {
			return err
		}
		for _, read := range v.reads {
			if err := visit(read); err != nil {
				return err
			}
		}
		order = append(order, v)
		return nil
	}
	err := visit(id)
	return order, err
}

// progress is what a refresh stores with a dynamic table's rows. A table that was never filled has none.
type progress struct {
	fingerprint uint64
	// time is that of the refresh, as a timestamptz.
	time int64
}

const progressBytes = 16

func (p progress) marshal() []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, p.fingerprint), uint64(p.time))
}

func progressOf(version *mirror.Version, id catalog.ID) (p progress, filled bool) {
	stored := version.Progress(id)
	if len(stored) < progressBytes {
		return p, false
	}
	return progress{binary.LittleEndian.Uint64(stored), int64(binary.LittleEndian.Uint64(stored[8:]))}, true
}

// behind reports whether the table's rows do not reflect its inputs as they are in a version.
func (v *view) behind(version *mirror.Version) bool {
	p, filled := progressOf(version, v.table.ID)
	return !filled || p.fingerprint != v.fingerprint || slices.ContainsFunc(v.inputs, func(id catalog.ID) bool { return version.Pending(v.table.ID, id) })
}
