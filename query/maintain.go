package query

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
)

func refusedInBlock(command string) *sqlerr.Error {
	return sqlerr.New(sqlerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
}

// onCommitted readies a command that works on what is committed, and returns the tables that choose picks
// from that. Outside BEGIN it first commits the statements before it, so that a script can write, wait and
// read. A block must not yet have its snapshot, which would not show the command's effect.
func (c *call) onCommitted(command string, choose func() ([]*catalog.Table, error)) ([]*catalog.Table, error) {
	s := c.session
	if s.tx.block && s.tx.store != nil {
		return nil, refusedInBlock(command).WithDetail("The transaction already reads a snapshot, which would not change.").
			WithHint("Run it first in the transaction, or outside one.")
	}
	if s.tx.store != nil {
		s.closePortals(func(p *Portal) bool { return p.cursor != nil && !p.hold })
		if err := s.publish(c.ctx(), false); err != nil {
			return nil, err
		}
		s.tx.touched = nil
	}
	c.snapshot()
	defer s.dropSnapshot()
	return choose()
}

// vacuumOptions are the boolean options that ask for nothing beyond what tarn always does: compaction
// rewrites a table whole without locks, and statistics are kept current by every commit.
var vacuumOptions = []string{"analyze", "disable_page_skipping", "freeze", "full", "skip_locked", "truncate", "verbose"}

// vacuum runs VACUUM and ANALYZE.
func (c *call) vacuum(stmt *pg.VacuumStmt) (Tag, error) {
	verbose := false
	for _, node := range stmt.Options {
		o := node.GetDefElem()
		if !slices.Contains(vacuumOptions, o.Defname) {
			return Tag{}, sqlerr.Unsupported("the option %s", strings.ToUpper(o.Defname)).At(o.Location)
		}
		on, err := option.Bool(o)
		if err != nil {
			return Tag{}, err
		}
		verbose = verbose || on && o.Defname == "verbose"
	}
	choose := func() ([]*catalog.Table, error) { return c.vacuumTargets(stmt.Rels, verbose) }
	if !stmt.IsVacuumcmd {
		c.snapshot()
		_, err := choose()
		return Tag{Command: "ANALYZE"}, err
	}
	if c.session.tx.block {
		return Tag{}, refusedInBlock("VACUUM")
	}
	tables, err := c.onCommitted("VACUUM", choose)
	if err != nil {
		return Tag{}, err
	}
	for _, table := range tables {
		if err := c.session.engine.options.Store.Compact(c.ctx(), table.ID); err != nil {
			return Tag{}, err
		}
	}
	return Tag{Command: "VACUUM"}, nil
}

// vacuumTargets returns the stored tables among those named, or among all if none is.
func (c *call) vacuumTargets(names []*pg.Node, verbose bool) ([]*catalog.Table, error) {
	var tables []*catalog.Table
	if len(names) == 0 {
		tables = slices.Clone(c.version.Catalog().Tables())
	}
	for _, node := range names {
		table, err := bind.Table(c.names(), node.GetVacuumRelation().Relation)
		if err != nil {
			return nil, err
		}
		if _, err := ordinalsOf(table, option.Names(node.GetVacuumRelation().VaCols)); err != nil {
			return nil, err
		}
		if tables = append(tables, table); !table.Kind.Stored() {
			c.session.warn(sqlerr.New(sqlerr.Warning, "skipping %q, which is not a stored table", table.Name))
		}
	}
	tables = slices.DeleteFunc(tables, func(t *catalog.Table) bool {
		denied := t.Kind.Stored() && c.MayMaintain(t) != nil
		if denied && len(names) > 0 {
			c.session.warn(sqlerr.New(sqlerr.Warning, "permission denied to vacuum or analyze %q, skipping it", t.Name))
		}
		return denied || !t.Kind.Stored()
	})
	for _, table := range tables {
		if verbose && table.Kind != catalog.State {
			c.session.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%q has %d rows", table.Name, c.version.Table(table.ID).Rows()))
		}
	}
	return tables, nil
}
