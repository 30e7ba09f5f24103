package query

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/ddl"
	"github.com/tarndb/tarn/query/parse"
)

// shownText is the most of a statement that views and the log show.
const shownText = 1024

// Activity is what a session is doing, or did last.
type Activity struct {
	ID          uint32
	User        catalog.ID
	Application string
	// Running says that the statement is under way, and Status what the session is in otherwise.
	Running bool
	Status  Status
	// Statement is cut short, and lacks any credential.
	Statement string
	// The times are in microseconds, or 0. Changed is that of the last change to Running.
	Opened, TransactionStarted, StatementStarted, Changed int64
}

// activityBoard lets other goroutines read a session's Activity.
type activityBoard struct {
	mutex sync.Mutex
	Activity
}

func (b *activityBoard) update(change func(*Activity)) {
	b.mutex.Lock()
	change(&b.Activity)
	b.mutex.Unlock()
}

// Activities lists the sessions. Those of roles that the statement's may not watch have only an ID and a user.
func (sc *Scope) Activities() (list []Activity) {
	e := sc.session.engine
	e.mutex.Lock()
	sessions := slices.Collect(maps.Values(e.sessions))
	e.mutex.Unlock()
	for _, s := range sessions {
		var a Activity
		if sc.Access().ActsAs(sc.User(), s.login) || sc.Access().ActsAs(sc.User(), catalog.Monitor) {
			s.activity.update(func(now *Activity) { a = *now })
			a.Application, _ = s.Settings().Get("application_name")
			a.Statement = shown(a.Statement)
		}
		a.ID, a.User = s.id, s.login
		list = append(list, a)
	}
	slices.SortFunc(list, func(a, b Activity) int { return int(a.ID) - int(b.ID) })
	return list
}

func shown(text string) string { return strings.ToValidUTF8(text[:min(len(text), shownText)], "") }

// text returns the statement as the client sent it, or only its command if it can hold a credential.
func (c *call) text() string {
	node := c.statement.Node
	if _, external := c.statement.Extension.(*parse.ExternalDatabase); external || node.GetCreateRoleStmt() != nil || node.GetAlterRoleStmt() != nil ||
		node.GetCreateTableSpaceStmt() != nil || node.GetAlterTableSpaceOptionsStmt() != nil {
		command, _ := ddl.Find(&c.statement.Statement)
		return command
	}
	if call, ok := c.statement.Extension.(*parse.Call); ok && call.Procedure == backupProcedure {
		return "CALL " + backupProcedure
	}
	if c.literals != nil {
		return c.sql
	}
	return c.statement.Text
}

// watch shows a statement as running, and returns what account takes when it ends.
func (c *call) watch() (text string, started time.Time) {
	if text = c.text(); len(text) > maxCachedText {
		text = strings.Clone(shown(text)) // An idle session would keep all of it.
	}
	c.session.activity.update(func(a *Activity) {
		a.Running, a.Statement = true, text
		a.TransactionStarted, a.StatementStarted, a.Changed = c.functions.TransactionTime, c.functions.StatementTime, c.functions.StatementTime
	})
	return text, time.UnixMicro(c.functions.StatementTime)
}

func (c *call) account(text string, started time.Time, err error) {
	s, now := c.session, time.Now()
	elapsed := now.Sub(started)
	s.activity.update(func(a *Activity) {
		if a.Running, a.Status, a.Changed = false, s.Status(), now.UnixMicro(); err != nil && s.tx.block {
			a.Status = Failed
		}
	})
	s.engine.counters.count(elapsed, err)
	if _, endless := c.statement.Extension.(*parse.Subscribe); s.engine.options.SlowStatement > 0 && elapsed >= s.engine.options.SlowStatement && !endless {
		s.engine.options.Logger.Warn("slow statement", zap.Duration("duration", elapsed), zap.String("user", c.settings.User.Name),
			zap.Uint32("pid", s.id), zap.Int64("rows", c.rows), zap.Bool("failed", err != nil), zap.String("statement", shown(text)))
	}
}

// DurationBounds are the upper ends of the ranges in which Stats counts statements by their time.
var DurationBounds = [...]time.Duration{
	100 * time.Microsecond, 300 * time.Microsecond, time.Millisecond, 3 * time.Millisecond, 10 * time.Millisecond, 30 * time.Millisecond,
	100 * time.Millisecond, 300 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second, 30 * time.Second, 100 * time.Second,
}

// Path is a way in which a query reads a table.
type Path int

// The paths. A query that takes several counts for each.
const (
	FromDynamicTable Path = iota // a mirror or dynamic table answers for the table
	FetchedBack                  // a mirror does, and the lake gives some columns
	FromLake                     // the lake is scanned
	paths
)

type counters struct {
	statements, failures, elapsed atomic.Int64
	durations                     [len(DurationBounds) + 1]atomic.Int64
	paths                         [paths]atomic.Int64
}

func (c *counters) count(elapsed time.Duration, err error) {
	bound, _ := slices.BinarySearch(DurationBounds[:], elapsed)
	c.durations[bound].Add(1)
	c.elapsed.Add(int64(elapsed))
	if c.statements.Add(1); err != nil {
		c.failures.Add(1)
	}
}

// Stats counts what an engine has done since it was made.
type Stats struct {
	// Sessions is the number now open.
	Sessions int64
	// Statements counts those that ran, and Failures those of them that ended in an error.
	Statements, Failures int64
	// Elapsed is the time of all statements, and Durations counts them up to each of DurationBounds, and beyond.
	Elapsed   time.Duration
	Durations [len(DurationBounds) + 1]int64
	Paths     [paths]int64
}

// Stats returns the engine's counters.
func (e *Engine) Stats() Stats {
	c := &e.counters
	stats := Stats{Statements: c.statements.Load(), Failures: c.failures.Load(), Elapsed: time.Duration(c.elapsed.Load())}
	for i := range c.durations {
		stats.Durations[i] = c.durations[i].Load()
	}
	for i := range c.paths {
		stats.Paths[i] = c.paths[i].Load()
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	stats.Sessions = int64(len(e.sessions))
	return stats
}
