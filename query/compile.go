package query

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/rewrite"
	"github.com/tarndb/tarn/query/write"
)

// A plan is made again once a table has grown or shrunk by sizeFactor, give or take sizeSlack rows.
const sizeFactor, sizeSlack = 2, 64

// compiled is the plan of a query or a write, with what it was made for. It is immutable.
type compiled struct {
	query plan.Query
	bind.Inputs
	// fields is nil for a write without RETURNING.
	fields []Field
	// write is nil for a query, and command is SELECT, INSERT, UPDATE, DELETE or MERGE.
	write   *bind.Write
	command string

	catalog   *catalog.Catalog
	planKey   string
	rewritten *rewrite.Result
	reads     []tableRead
	system    []*catalog.Table
	// named has the lake tables that the statement names, as they were described, and scanned those that the plan
	// scans or fetches from, through views too.
	named, scanned []*catalog.Table
	// direct is the query before it was rewritten, kept if that may yet have to run.
	direct plan.Query
	// paths has those that a query takes, and lakeScans what it scans.
	paths     [paths]bool
	lakeScans []LakeScans
	// excess is what the plan weighs beyond its text.
	excess int
}

// tableRead is a stored table that a statement reads, and its size when the plan was made.
type tableRead struct {
	table *catalog.Table
	rows  int64
}

func (p *compiled) serves(version *mirror.Version, planKey string) bool {
	if p.catalog != version.Catalog() || p.planKey != planKey || p.rewritten != nil && !p.rewritten.Valid(version) {
		return false
	}
	for _, read := range p.reads {
		rows := version.Table(read.table.ID).Rows()
		if max(rows, read.rows) > sizeFactor*min(rows, read.rows)+sizeSlack {
			return false
		}
	}
	return true
}

// planOf returns a statement's plan for the scope's version, which is the cached one if that still serves.
func (sc *Scope) planOf(st *statement) (*compiled, error) {
	if p := st.plan.Load(); p != nil && p.serves(sc.version, sc.planKey()) && sc.describesAsBefore(p) {
		return p, nil
	}
	p, err := sc.compile(st)
	if sc.lakes != nil && sc.lakes.recalled && (err != nil || !sc.describesAsBefore(p)) {
		sc.lakes.recalled, sc.lakes.doubted = false, true
		p, err = sc.compile(st)
	}
	if err != nil {
		return nil, err
	}
	if p.excess = max(weighPlan(p.query)-weighText(st.Text), 0); p.excess > heaviestPlan {
		st.plan.Store(nil)
		return p, nil
	}
	if st.plan.Swap(p) == nil && p.excess > 0 {
		sc.session.engine.cache.grow(p.excess)
	}
	return p, nil
}

func (sc *Scope) compile(st *statement) (*compiled, error) {
	env := sc.names()
	env.Params, env.NoParams, env.Literals = st.declared, st.declared == nil, st.literals
	p := &compiled{catalog: env.Catalog, planKey: sc.planKey()}
	env.Lake = func(cat *catalog.Catalog, database, schema, name string) (*catalog.Table, error) {
		table, err := sc.recallLake(cat, database, schema, name)
		if err == nil && !slices.Contains(p.named, table) {
			p.named = append(p.named, table)
		}
		return table, err
	}
	err := p.bind(env, st.planned())
	if err != nil {
		return nil, err
	}
	p.recordReads(sc.version)
	reading := p.write == nil && st.Node.GetCreateTableAsStmt() == nil
	if reading {
		if err := sc.rewrite(p, env, st.planned()); err != nil {
			return nil, err
		}
	}
	if err := sc.readSystem(p); err != nil {
		return nil, err
	}
	if p.rewritten != nil && p.rewritten.Optimized != nil {
		p.query = *p.rewritten.Optimized
	} else if p.query, err = optimize.Query(p.query, sc.open); err != nil {
		return nil, err
	}
	if p.scanned = lakeTablesOf(p.query); p.scanned == nil && (p.rewritten == nil || p.rewritten.Mirrors == nil) {
		p.direct = plan.Query{}
	}
	if reading {
		sc.pathsOf(p)
	}
	return p, nil
}

// rewrite moves a query onto dynamic tables. If what it matches depends on its literals, it is bound again with
// those as constants.
func (sc *Scope) rewrite(p *compiled, env *bind.Env, node *pg.Node) (err error) {
	options := rewrite.Options{
		Mirrors: sc.settings.MirrorRewrite, Others: sc.settings.QueryRewrite, FetchBack: sc.settings.FetchBack, Zone: sc.settings.Zone,
		Readable: func(t *catalog.Table) bool {
			return bind.Authorize(env.Catalog, sc.User(), bind.Need{Table: t, Privilege: catalog.Select, Whole: true}) == nil && sc.trusts(env.Catalog, t)
		},
		Failure: sc.Maintainer().Failure, Open: sc.open,
	}
	if p.rewritten, err = sc.session.engine.rewriter.Query(p.query, sc.version, options); err != nil {
		return err
	}
	if p.rewritten.Literal && env.Literals != nil && !env.KeepLiterals {
		env.KeepLiterals = true
		if err := p.bind(env, node); err != nil {
			return err
		}
		return sc.rewrite(p, env, node)
	}
	p.direct, p.query = p.query, p.rewritten.Query
	p.recordReads(sc.version)
	return nil
}

// trusts reports whether a dynamic table may stand in for what it reads. A mirror of a lake can be as old as its owner
// likes, so that must be a role whose privileges the user has, or one that has those of the lake's owner.
func (sc *Scope) trusts(cat *catalog.Catalog, t *catalog.Table) bool {
	source := cat.Table(t.Mirrors)
	if source == nil || source.Kind != catalog.Lake {
		return true
	}
	access := cat.Access()
	owner := access.Security(t.Object()).Owner
	return slices.Contains(access.Inherited(sc.User()), owner) || access.Owns(owner, cat.ObjectOf(source))
}

func (p *compiled) bind(env *bind.Env, node *pg.Node) (err error) {
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		result, err := bind.Select(env, n.SelectStmt)
		if err == nil {
			p.command, p.query, p.Inputs = "SELECT", result.Query, result.Inputs
			p.fields = fieldsOf(plan.Exprs(result.Query.Output), result.Names, result.Origins)
		}
		return err
	case *pg.Node_InsertStmt:
		p.command = "INSERT"
		p.write, err = bind.Insert(env, n.InsertStmt)
	case *pg.Node_UpdateStmt:
		p.command = "UPDATE"
		p.write, err = bind.Update(env, n.UpdateStmt)
	case *pg.Node_DeleteStmt:
		p.command = "DELETE"
		p.write, err = bind.Delete(env, n.DeleteStmt)
	case *pg.Node_MergeStmt:
		p.command = "MERGE"
		p.write, err = bind.Merge(env, n.MergeStmt)
	default:
		err = sqlerr.Unsupported("nesting this kind of statement").WithHint("Only SELECT, INSERT, UPDATE, DELETE and MERGE can stand here.")
	}
	if err != nil {
		return err
	}
	p.query, p.Inputs = p.write.Query, p.write.Inputs
	if returning := p.write.Returning; returning != nil {
		p.fields = fieldsOf(returning.Exprs, returning.Names, returning.Origins)
	}
	return write.Allowed(p.write.Table)
}

func fieldsOf(exprs []plan.Expr, names []string, origins []bind.Origin) []Field {
	fields := make([]Field, len(exprs))
	for i, e := range exprs {
		fields[i] = Field{Name: names[i], Type: e.Type(), Table: origins[i].Table, Column: origins[i].Column}
	}
	return fields
}

func (p *compiled) recordReads(version *mirror.Version) {
	plan.Walk(p.query.Root, func(n plan.Node) {
		s, ok := n.(*plan.Scan)
		if ok && s.Table.Kind == catalog.System && !slices.Contains(p.system, s.Table) {
			p.system = append(p.system, s.Table)
		}
		if ok && s.Table.Kind.Stored() && !slices.ContainsFunc(p.reads, func(r tableRead) bool { return r.table == s.Table }) {
			p.reads = append(p.reads, tableRead{s.Table, version.Table(s.Table.ID).Rows()})
		}
	})
}

// names returns what names mean in the scope, where there are no parameters.
func (sc *Scope) names() *bind.Env {
	env := &bind.Env{Catalog: sc.version.Catalog(), SearchPath: sc.usableSchemas(sc.settings.SearchPath), Zone: sc.settings.Zone, NoParams: true}
	env.Lake, env.Temporary = sc.describeLake, sc.TemporarySchema()
	if system := sc.session.engine.options.System; system != nil {
		env.System = system.Table
	}
	return env
}

func (sc *Scope) open(source plan.Source) (scan.Table, error) {
	switch source.Table.Kind {
	case catalog.System:
		return sc.openSystem(source.Table)
	case catalog.Lake:
		return sc.openLake(source)
	}
	return rewrite.Open(sc.version, source)
}
