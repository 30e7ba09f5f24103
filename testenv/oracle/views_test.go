package oracle

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv/sqlgen"
)

var viewCount = flag.Int("views", 160, "how many dynamic tables to compare with recomputation")

const (
	viewsPerRound = 40
	// Each step changes all tables and then refreshes the views.
	steps = 3
	// Later views may read one that starts with no more rows than this.
	layerRows = 12
	// In some rounds the last views read a table so large that refreshes search it by index.
	largeRoundEvery, largeViews, largeViewRows = 4, 6, 1500
)

func TestRandomViewsEqualRecomputation(t *testing.T) {
	outcomes := tally{}
	rounds(t, *viewCount, viewsPerRound, func(t *testing.T, seed uint64, count int) {
		server, g := startTarn(t), sqlgen.New(seed)
		r := &viewRound{T: t, seed: seed, outcomes: outcomes}
		reconnect := func() {
			r.plain, r.rewriting = server.Connect(t).PgConn(), server.Connect(t).PgConn()
			run(t, r.plain, "SET hg_enable_query_rewrite = off")
		}
		reconnect()
		r.apply(g.Tables()...)
		// One transaction makes many, as each new catalog has every view compiled again.
		run(t, r.plain, "BEGIN")
		for i := range count {
			if i == viewsPerRound-largeViews && seed%largeRoundEvery == 0 {
				r.apply(slices.Concat([]string{"COMMIT"}, g.Enlarge(largeViewRows), []string{"BEGIN"})...)
			}
			r.create(g, fmt.Sprint("view", i))
		}
		run(t, r.plain, "COMMIT")
		r.views = slices.DeleteFunc(r.views, func(v view) bool { return !r.filled(v) })
		for step := range uint64(steps) {
			r.apply(g.Changes()...)
			switch (seed + step) % steps {
			case 0:
				r.apply("VACUUM")
			case 1:
				server.Restart(t)
				reconnect()
			case 2:
				r.apply(g.Changes()...)
			}
			r.views = slices.DeleteFunc(r.views, func(v view) bool { return !r.refresh(v, step) })
		}
		outcomes["views are right to the end"] += len(r.views)
		if t.Failed() {
			t.Logf("the tables were made by:\n%s;", strings.Join(r.history, ";\n"))
		}
	})
	outcomes.log(t)
}

type view struct {
	name string
	sqlgen.Query
	// first is what the view held when it was made.
	first answer
}

// viewRound is one daemon and the views on it that have been right so far.
type viewRound struct {
	*testing.T
	seed             uint64
	plain, rewriting *pgconn.PgConn
	views            []view
	history          []string
	outcomes         tally
}

func (r *viewRound) apply(statements ...string) {
	r.history = append(r.history, statements...)
	run(r.T, r.plain, statements...)
}

// create makes a view inside a transaction, which its failure does not end.
func (r *viewRound) create(g *sqlgen.Generator, name string) {
	v := view{name: name, Query: g.Query()}
	columns := make([]string, v.Width())
	for i := range columns {
		columns[i] = fmt.Sprint("c", i+1)
	}
	run(r.T, r.plain, "SAVEPOINT attempt")
	v.first = ask(r.T, r.plain, fmt.Sprintf("CREATE DYNAMIC TABLE %s (%s) WITH (freshness = '1 hour', auto_refresh_mode = 'incremental') AS %s",
		name, strings.Join(columns, ", "), v.SQL), false)
	if v.first.failure == nil {
		v.first = ask(r.T, r.plain, "TABLE "+name, false)
	} else {
		run(r.T, r.plain, "ROLLBACK TO attempt")
	}
	r.views = append(r.views, v)
	if !v.MayFail && len(v.first.rows) > 0 && len(v.first.rows) <= layerRows {
		g.AddView(name, v.Query)
	}
}

// filled checks the first fill of a view, and reports whether it is right and made a table.
func (r *viewRound) filled(v view) bool {
	return r.check(v, "first fills", v.first, ask(r.T, r.plain, v.SQL, false)) && v.first.failure == nil
}

// refresh checks a view after a change, and reports whether it is right.
func (r *viewRound) refresh(v view, step uint64) bool {
	// The query is asked with rewriting on while the view has a change pending, or just after it has taken it in.
	pending := (r.seed+step)%2 == 0 && !strings.Contains(v.SQL, "view")
	var rewritten answer
	if pending {
		rewritten = ask(r.T, r.rewriting, v.SQL, false)
	}
	got := ask(r.T, r.plain, "REFRESH TABLE "+v.name, false)
	if got.failure == nil {
		got = ask(r.T, r.plain, "TABLE "+v.name, false)
	}
	if !pending {
		rewritten = ask(r.T, r.rewriting, v.SQL, false)
	}
	want := ask(r.T, r.plain, v.SQL, false)
	return r.check(v, "refreshes", got, want) && r.check(v, "queries with rewriting on", rewritten, want)
}

func (r *viewRound) check(v view, what string, got, want answer) bool {
	// A table names its columns as it was told to.
	got.columns, want.columns = withoutNames(got.columns), withoutNames(want.columns)
	outcome, difference := compare(v.Query, got, want)
	if r.outcomes[what+" "+outcome]++; outcome == fault {
		r.Errorf("%s of seed %d, after %d statements: %s\n%s: %s", v.name, r.seed, len(r.history), v.SQL, what, difference)
	}
	return outcome != fault
}

func withoutNames(columns []column) []column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].name = ""
	}
	return columns
}
