package incremental

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/incremental/delta"
	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/distribution"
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
	// copies has one for each lake table that the query reads. With mirrorsLake, that is the table itself.
	copies      []*lakecopy.Copy
	mirrorsLake bool
	// program is nil if every refresh is full, and with mirrorsLake.
	program *delta.Program
	// obstacle says why a table in auto mode has no program.
	obstacle error
	// result is the table that the query's rows go to: the dynamic table itself, unless that is a copy.
	result *catalog.Table
	// drift is nil unless partitions can freeze.
	drift *catalog.Table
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
	v := &view{table: table, result: table, mirrorsLake: isLakeMirror(cat, table)}
	var err error
	if v.settings, err = settingsOf(table); err != nil {
		return nil, err
	}
	if err := v.checkMirrorOptions(); err != nil {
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
	if err := v.derive(cat, stateID, v.freezes() || v.expires() && v.readsItself()); err != nil {
		return nil, err
	}
	hash := xxh3.New()
	v.describe(hash, cat)
	v.fingerprint = hash.Sum64()
	return v, nil
}

// derive gives the view its program, if it is to have one, and the state tables that a copy and lakes need.
func (v *view) derive(cat *catalog.Catalog, stateID func(n int) catalog.ID, copied bool) (err error) {
	taken := 0
	if copied {
		v.result, taken = exactTable(v.table, stateID(0)), 1
	}
	if v.freezes() {
		v.drift, taken = driftTable(v.table, stateID(1)), 2
	}
	err = v.deriveCopies(cat, func() catalog.ID {
		taken++
		return stateID(taken - 1)
	})
	if err != nil || v.mode == modeFull || v.mirrorsLake {
		return err
	}
	v.program, err = delta.Compile(v.result, v.query, func(n int) catalog.ID { return stateID(taken + n) })
	if v.mode == modeAuto && sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		v.program, v.obstacle = nil, err
		return nil
	} else if err != nil {
		return err
	}
	v.inputs, v.restless = v.program.Inputs, len(v.program.Clock) > 0
	if copied {
		v.adoptProgram()
	}
	return nil
}

// stages returns the tables that a fill writes, in order, and the query of each.
func (v *view) stages() (tables []*catalog.Table, queries []plan.Query) {
	if v.program == nil {
		return []*catalog.Table{v.result}, []plan.Query{v.query}
	}
	for _, stage := range v.program.Stages {
		tables, queries = append(tables, stage.Table), append(queries, stage.Fill())
	}
	return tables, queries
}

func (v *view) findInputs() (err error) {
	plan.Walk(v.query.Root, func(n plan.Node) {
		for _, e := range plan.ExprsOf(n) {
			v.restless = v.restless || plan.Volatility(e) >= function.Stable
			if plan.Contains(e, distribution.IsSegmentID) {
				err = sqlerr.Unsupported("%s in a dynamic table", distribution.SegmentIDName)
			}
			if plan.Contains(e, func(e plan.Expr) bool { return e.Type().Kind.NamesObject() }) {
				err = sqlerr.Unsupported("regclass or a type like it in a dynamic table").WithHint("A refresh has no search path to name objects by.")
			}
		}
		switch scan, ok := n.(*plan.Scan); {
		case !ok:
		case scan.Table.Kind == catalog.System:
			err = sqlerr.Unsupported("a dynamic table on the system table %s", scan.Table.Name)
		case !slices.Contains(v.reads, scan.Table.ID):
			v.reads = append(v.reads, scan.Table.ID)
		}
	})
	v.inputs = v.reads
	return err
}

// describe writes what the stored rows depend on: the texts of the query and of its views, the types that they read, the
// shape of each stage, and the keys of the dynamic tables that it follows, which change when those are laid out again.
func (v *view) describe(w io.Writer, cat *catalog.Catalog) {
	var text func(*catalog.Table)
	text = func(t *catalog.Table) {
		_, _ = fmt.Fprintf(w, "%q %q\n", t.Query.SQL, t.Query.TimeZone)
		for _, use := range t.Query.Uses {
			used := cat.Table(use.Table)
			if used != nil && used.Kind == catalog.View {
				text(used)
			}
			for _, c := range use.Columns {
				if c.Read && used != nil && used.Kind != catalog.Lake && used.Ordinal(c.ID) >= 0 {
					_, _ = fmt.Fprintln(w, used.Column(c.ID).Type)
				}
			}
		}
	}
	text(v.table)
	if v.freezes() {
		_, _ = fmt.Fprintln(w, v.format.layout)
	}
	if v.expires() {
		_, _ = fmt.Fprintln(w, "rows expire")
	}
	for _, c := range v.copies {
		_, _ = fmt.Fprintln(w, c.Shape())
	}
	if v.program == nil {
		return
	}
	for _, id := range v.inputs {
		if input := cat.Table(id); input != nil && input.Kind == catalog.Dynamic {
			_, _ = fmt.Fprintln(w, input.Key)
		}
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
	bare, states, result := withoutHidden(table), stateTables(cat, table.ID), table
	if len(states) > 0 && strings.HasSuffix(states[0].Name, "$"+exactSuffix) {
		result = states[0]
	}
	if hidden := result.Columns[len(result.Visible()):]; len(hidden) > 0 {
		bare.LastColumnID = hidden[0].ID - 1
	}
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
	return slices.DeleteFunc(slices.Clone(cat.Tables()), func(t *catalog.Table) bool { return t.Owner != owner || t.Kind != catalog.State })
}

// fits reports whether the table has been filled, with rows and state that fit its query.
func (v *view) fits(version *mirror.Version) bool {
	p, filled := progressOf(version, v.table.ID)
	return filled && p.Fingerprint == v.fingerprint
}

// behind reports whether the table's rows do not reflect its inputs as they are in a version.
func (v *view) behind(version *mirror.Version) bool {
	return !v.fits(version) || slices.ContainsFunc(v.inputs, func(id catalog.ID) bool { return version.Pending(v.table.ID, id) })
}
