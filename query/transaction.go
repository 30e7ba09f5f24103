package query

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// Status says what kind of transaction a session is in, as the protocol's letter.
type Status byte

// The statuses.
const (
	Idle    Status = 'I'
	InBlock Status = 'T'
	Failed  Status = 'E'
)

// transaction is a session's present transaction. It reads one snapshot, taken by its first statement that
// needs one, and its writes and DDL stay in the store's overlay until it commits.
type transaction struct {
	// started is the time of the first statement, or 0.
	started int64
	// block says that BEGIN was given, and failed that an error has since stopped the block.
	block, failed bool
	// store is nil until the snapshot is taken.
	store *mirror.Txn
	// touched lists the tables that were written or redefined, and has 0 for any change to the catalog.
	touched    []catalog.ID
	savepoints []savepoint
	gauge      memory.Gauge
}

const maxSavepoints = 1_000_000

type savepoint struct {
	name        string
	store       mirror.Savepoint
	settings    settingsState
	portalsMade int
}

func (t *transaction) touch(id catalog.ID) {
	if !slices.Contains(t.touched, id) {
		t.touched = append(t.touched, id)
	}
}

// Status returns the state of the session's transaction.
func (s *Session) Status() Status {
	switch {
	case s.tx.failed:
		return Failed
	case s.tx.block:
		return InBlock
	}
	return Idle
}

// Abort fails the transaction after an error. A block then takes nothing but its own end.
func (s *Session) Abort() {
	if s.tx.failed = s.tx.block; !s.tx.block {
		s.rollback()
	}
}

// admit refuses a statement in a failed block, unless it is a way out of it.
func (s *Session) admit(st *statement) error {
	if !s.tx.failed || st == nil {
		return nil
	}
	switch st.Node.GetTransactionStmt().GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return nil
	}
	return errFailedTransaction
}

var errFailedTransaction = sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

func (s *Session) endImplicit(ctx context.Context) error {
	if s.tx.block {
		return nil
	}
	return stopped(ctx, s.commit(ctx))
}

// commit ends the transaction, whatever the outcome.
func (s *Session) commit(ctx context.Context) error {
	s.closePortals(func(p *Portal) bool { return !p.hold })
	if err := s.publish(ctx, false); err != nil {
		s.rollback()
		return err
	}
	for _, p := range s.portals {
		p.committed = true
	}
	s.settings.commit()
	s.tx = transaction{touched: s.tx.touched[:0]}
	return nil
}

// publish commits the writes and gives up the snapshot. The caller may already be alone behind the gates.
func (s *Session) publish(ctx context.Context, gated bool) error {
	defer s.dropSnapshot()
	if len(s.tx.touched) == 0 || s.tx.store == nil {
		return nil
	}
	if !gated {
		leave, err := s.engine.gates.enter(ctx, s.tx.touched, shared)
		if err != nil {
			return err
		}
		defer leave()
	}
	return s.engine.options.Maintainer.Commit(ctx, s.tx.store)
}

func (s *Session) dropSnapshot() {
	if s.tx.store != nil {
		s.tx.store.Rollback()
		s.tx.store = nil
	}
}

func (s *Session) rollback() {
	s.closePortals(func(p *Portal) bool { return !p.committed })
	s.dropSnapshot()
	s.settings.rollback()
	s.tx = transaction{}
}

func (c *call) controlTransaction(stmt *pg.TransactionStmt) (Tag, error) {
	switch stmt.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN:
		return Tag{Command: "BEGIN"}, c.begin(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_START:
		return Tag{Command: "START TRANSACTION"}, c.begin(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		return c.end("COMMIT", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return c.end("ROLLBACK", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return Tag{Command: "SAVEPOINT"}, c.savepoint(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		return Tag{Command: "RELEASE"}, c.session.release(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return Tag{Command: "ROLLBACK"}, c.session.rollbackTo(stmt.SavepointName)
	}
	return Tag{}, sqlerr.Unsupported("two-phase commit")
}

func (c *call) begin(modes []*pg.Node) error {
	s := c.session
	if s.tx.block {
		s.warn(sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if err := s.setModes("", modes); err != nil {
		return err
	}
	s.tx.block = true
	return nil
}

// end is COMMIT or ROLLBACK. With chain, a block with the same modes follows.
func (c *call) end(command string, chain bool) (Tag, error) {
	s := c.session
	switch {
	case !s.tx.block && chain:
		return Tag{}, needsBlock(command + " AND CHAIN")
	case !s.tx.block:
		s.warn(sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	case s.tx.failed:
		command = "ROLLBACK"
	}
	if command == "ROLLBACK" {
		s.rollback()
	} else if err := s.commit(c.ctx()); err != nil {
		return Tag{}, err
	}
	if chain {
		s.tx.block = true
		return Tag{Command: command}, s.settings.keepModes(c.settings)
	}
	return Tag{Command: command}, nil
}

func needsBlock(command string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

func (c *call) savepoint(name string) error {
	s := c.session
	if !s.tx.block {
		return needsBlock("SAVEPOINT")
	}
	if len(s.tx.savepoints) >= maxSavepoints {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction can have at most %d savepoints open", maxSavepoints)
	}
	if err := s.tx.gauge.Reach(len(s.tx.savepoints)*statementWeight/4, "savepoints"); err != nil {
		return err
	}
	c.snapshot()
	s.tx.savepoints = append(s.tx.savepoints, savepoint{name, s.tx.store.Savepoint(), s.settings.save(), s.portalsMade})
	return nil
}

func (s *Session) release(name string) error {
	i, err := s.findSavepoint("RELEASE SAVEPOINT", name)
	if err == nil {
		s.tx.savepoints = slices.Delete(s.tx.savepoints, i, len(s.tx.savepoints))
	}
	return err
}

func (s *Session) rollbackTo(name string) error {
	i, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err != nil {
		return err
	}
	point := s.tx.savepoints[i]
	s.closePortals(func(p *Portal) bool { return p.number > point.portalsMade })
	s.tx.store.RollbackTo(point.store)
	s.settings.restore(point.settings)
	s.tx.savepoints, s.tx.failed = slices.Delete(s.tx.savepoints, i+1, len(s.tx.savepoints)), false
	return nil
}

func (s *Session) findSavepoint(command, name string) (int, error) {
	if !s.tx.block {
		return 0, needsBlock(command)
	}
	for i, point := range slices.Backward(s.tx.savepoints) {
		if point.name == name {
			return i, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidSavepointSpecification, "savepoint %q does not exist", name)
}
