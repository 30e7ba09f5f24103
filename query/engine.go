// Package query runs SQL statements in sessions: it parses, binds, plans and executes them inside
// transactions, with PostgreSQL's behaviour. It knows nothing of sockets; package pgwire puts it on the wire.
package query

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/rewrite"
	"github.com/tarndb/tarn/query/secret"
)

// Maintainer keeps source and dynamic tables up to date.
type Maintainer interface {
	// Define checks a new or altered Source or Dynamic table, completes it (hidden columns, key, state
	// tables), puts it in the transaction's catalog and, for a new dynamic table with auto refresh on,
	// fills it. The caller has set ID, names, Kind, visible Columns, Checks, Options, Query and Mirrors.
	// Alone says that the statement is the whole of its transaction, and will call Fill once that has committed.
	Define(ctx context.Context, txn *mirror.Txn, table *catalog.Table, alone bool, notice func(*sqlerr.Error)) error
	// Fill runs a first fill that Define left for later, if it did, and drops the table if that fails.
	Fill(ctx context.Context, id catalog.ID) error
	// Advance brings a mirror of a lake table to the lake's latest snapshot, within the transaction.
	Advance(ctx context.Context, txn *mirror.Txn, id catalog.ID) error
	// Refresh returns once a stored table reflects everything that its inputs held when it was called.
	Refresh(ctx context.Context, request RefreshRequest) error
	// ExplainRefresh returns the plans of a dynamic table's refresh. With Analyze, it runs them.
	ExplainRefresh(ctx context.Context, request RefreshRequest, options ExplainOptions) ([]string, error)
	// Cancel stops the running refresh that has a process ID, and reports whether there is one. It first asks
	// allow about the refresh's table.
	Cancel(processID uint32, allow func(*catalog.Table) error) (bool, error)
	// DataAsOf returns the time up to which a table reflects its sources, in a version that was the latest at a
	// given time. It is zero if that is not known.
	DataAsOf(version *mirror.Version, id catalog.ID, at time.Time) time.Time
	// Commit commits a transaction that has written, and ends it whatever the outcome.
	Commit(ctx context.Context, txn *mirror.Txn) error
	// Failure says why the table is stopped or its refreshes fail, or returns nil.
	Failure(id catalog.ID) error
	// SinkFailure says why a table's changes are not being published, to a topic or as an Iceberg table, or returns nil.
	SinkFailure(id catalog.ID) error
}

// System supplies the tables that are computed when they are read, such as those of pg_catalog.
type System interface {
	// Table returns the table or view with the name, or nil.
	Table(schema, name string) *catalog.Table
	// Tables lists them all.
	Tables() []*catalog.Table
	// Open returns the rows that a statement sees in a table of kind catalog.System.
	Open(table *catalog.Table, scope *Scope) (scan.Table, error)
}

// Options configures an Engine. Store and Maintainer are required.
type Options struct {
	Store      *mirror.Store
	Maintainer Maintainer
	System     System
	// Password is that of the user tarn. With none, tarn cannot log in.
	Password string
	// Lakes reads external databases. If it is nil, the engine makes a pool of its own.
	Lakes  *warehouse.Pool
	Memory *memory.Budget
	// Backup, if not nil, serves CALL tarn.backup, and describes what it made.
	Backup func(ctx context.Context, location string, options map[string]string) (string, error)
	// SlowStatement is the time from which a statement is logged, or zero for never.
	SlowStatement time.Duration
	// SpillDir holds the temporary files of statements that exceed Memory.
	SpillDir string
	Logger   *zap.Logger
}

// Engine is what the sessions of one database share. It is safe for concurrent use, and needs no closing
// beyond that of its sessions.
type Engine struct {
	rewriter        rewrite.Rewriter
	options         Options
	cache           statementCache
	gates           gates
	counters        counters
	lakeScans       scanLog
	superuserSecret func() (secret.Secret, error)
	objects         atomic.Pointer[object.Directory]

	mutex    sync.Mutex
	sessions map[uint32]*Session
	lastID   uint32
}

// NewEngine returns an engine.
func NewEngine(options Options) *Engine {
	parse.Warm()
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	if options.Lakes == nil {
		options.Lakes = warehouse.New(options.Memory)
	}
	e := &Engine{options: options, gates: newGates(), sessions: map[uint32]*Session{}}
	e.superuserSecret = sync.OnceValues(func() (secret.Secret, error) { return secret.New(options.Password) })
	return e
}

// register gives a session an ID that is positive as an int32, which is how clients read it, unless its role has
// all the sessions that it may.
func (e *Engine) register(s *Session, role *catalog.Role) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if room := role.Connections; room >= 0 && !role.Super {
		for _, other := range e.sessions {
			if other.login == role.ID {
				room--
			}
		}
		if room <= 0 {
			return sqlerr.New(sqlerr.TooManyConnections, "too many connections for role %q", role.Name)
		}
	}
	for s.id == 0 || e.sessions[s.id] != nil {
		e.lastID = e.lastID%math.MaxInt32 + 1
		s.id = e.lastID
	}
	e.sessions[s.id], s.temporary.name = s, bind.TemporaryPrefix+strconv.Itoa(int(s.id))
	if e.options.Store.Follows() {
		s.temporary.name = bind.TemporaryPrefix + "0" // The others belong to the writer's sessions.
	}
	return nil
}

func (e *Engine) unregister(s *Session) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	delete(e.sessions, s.id)
}

func (e *Engine) session(id uint32) *Session {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.sessions[id]
}
