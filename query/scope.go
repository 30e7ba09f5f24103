package query

import (
	"context"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/exec"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/settings"
)

// Scope is what one running statement sees. It is the function.Session of the statement's functions, and
// its exported methods are safe for concurrent use.
type Scope struct {
	session *Session
	// version is nil until the statement takes its snapshot.
	version *mirror.Version
	// settings are those in force when the statement began.
	settings *settings.Values
	// system has the rows of the system tables that the statement reads.
	system map[*catalog.Table]scan.Table
	// lakes is nil until the statement meets a lake table.
	lakes     *lakeReads
	functions function.Env
	execution exec.Env
}

// init makes sc the scope of a statement that begins now, and begins the transaction too if need be.
func (sc *Scope) init(ctx context.Context, s *Session) {
	now := time.Now().UnixMicro()
	if s.tx.started == 0 {
		s.tx.started = now
	}
	sc.session, sc.settings = s, s.Settings()
	sc.functions = function.Env{Context: ctx, Zone: sc.settings.Zone, TransactionTime: s.tx.started, StatementTime: now, Session: sc}
	options := &s.engine.options
	sc.execution = exec.Env{Open: sc.open, Functions: &sc.functions, Memory: s.Memory(), SpillDir: options.SpillDir}
	sc.execution.Search = exec.SearchOptions{
		Width: sc.settings.SearchWidth, Probes: sc.settings.SearchProbes, BatchRows: sc.settings.SearchBatch, Parallelism: sc.settings.SearchParallelism,
	}
}

// Version returns the catalog and the rows that the statement sees.
func (sc *Scope) Version() *mirror.Version { return sc.version }

// Settings returns the session's settings as they now are.
func (sc *Scope) Settings() *settings.Values { return sc.session.Settings() }

// Setting returns the value that SHOW gives.
func (sc *Scope) Setting(name string) (string, error) { return sc.Settings().Get(name) }

// SetSetting does what SET does, or SET LOCAL. A nil value resets the setting.
func (sc *Scope) SetSetting(name string, value *string, local bool) error {
	return sc.session.set(name, value, local, true)
}

// Schemas returns the schemas of the search path that exist.
func (sc *Scope) Schemas() []string {
	var schemas []string
	seen := map[string]bool{}
	for _, name := range sc.usableSchemas(sc.Settings().SearchPath) {
		_, exists := sc.version.Catalog().Schema(name)
		if (exists || name == "pg_catalog" || name == "information_schema") && !seen[name] {
			schemas, seen[name] = append(schemas, name), true
		}
	}
	return schemas
}

// ProcessID returns the session's ID.
func (sc *Scope) ProcessID() uint32 { return sc.session.id }

// Signal cancels the statement of the session with the ID, or terminates that session, or cancels the refresh
// with the ID. It reports whether there is one.
func (sc *Scope) Signal(id uint32, terminate bool) (bool, error) {
	target := sc.session.engine.session(id)
	if target == nil {
		return sc.Maintainer().Cancel(id, sc.MayMaintain)
	}
	if err := sc.maySignal(target.login); err != nil && target != sc.session {
		return false, err
	}
	if terminate {
		target.Terminate()
	} else {
		target.Cancel()
	}
	return true, nil
}

func (sc *Scope) ctx() context.Context { return sc.functions.Context }

// execute runs an optimised plan.
func (sc *Scope) execute(q plan.Query, emit func(*column.Batch) error) error {
	return exec.Run(sc.ctx(), q, &sc.execution, emit)
}

// executePlan runs a statement's plan.
func (sc *Scope) executePlan(p *compiled, emit func(*column.Batch) error) error {
	ran, err := sc.executeOrFallBack(p, emit)
	if err == nil {
		sc.countPaths(ran)
	}
	return err
}

// optimizeAndExecute runs a plan that is made for one use. It may be called from within another's emit.
func (sc *Scope) optimizeAndExecute(q plan.Query, emit func(*column.Batch) error) error {
	q, err := optimize.Query(q, sc.open)
	if err != nil {
		return err
	}
	env := sc.execution
	env.Profile = nil
	return exec.Run(sc.ctx(), q, &env, emit)
}
