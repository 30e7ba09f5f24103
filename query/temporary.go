package query

import (
	"context"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/ddl"
)

// temporarySchema is where a session keeps its temporary tables.
type temporarySchema struct {
	name string
	// planKey is empty until the session has made the schema. From then on it shares no plan with others.
	planKey string
}

func (t *temporarySchema) is(schema string) bool { return schema == t.name }

func (t *temporarySchema) used() bool { return t.planKey != "" }

// planKey is equal in two scopes in which every statement has the same plan.
func (sc *Scope) planKey() string { return sc.settings.PlanKey + sc.session.temporary.planKey }

// TemporarySchema returns the name of the schema of the session's temporary tables, which may not exist.
func (sc *Scope) TemporarySchema() string { return sc.session.temporary.name }

// DropTemporaryTables removes those that the sessions of an earlier process left. It comes before any session is opened.
func (e *Engine) DropTemporaryTables(ctx context.Context) error {
	if e.options.Store.Follows() {
		return nil
	}
	return e.dropTemporary(ctx, bind.IsTemporary)
}

func (e *Engine) dropTemporary(ctx context.Context, drops func(schema string) bool) error {
	for {
		txn := e.options.Store.Begin()
		before := txn.View().Catalog()
		after := ddl.WithoutTemporary(before, drops)
		if after == before {
			txn.Rollback()
			return nil
		}
		err := txn.SetCatalog(after)
		if err == nil {
			err = e.options.Maintainer.Commit(ctx, txn)
		}
		if txn.Rollback(); !sqlerr.Is(err, sqlerr.SerializationFailure) {
			return err
		}
	}
}

// closeTemporary drops the temporary tables of a session that is ending.
func (s *Session) closeTemporary() {
	if !s.temporary.used() {
		return
	}
	if err := s.engine.dropTemporary(context.Background(), s.temporary.is); err != nil {
		s.engine.options.Logger.Warn("cannot drop a session's temporary tables before the next start", zap.Error(err))
	}
}

// discardTemporary drops the session's temporary tables in its transaction.
func (c *call) discardTemporary() error {
	temporary := &c.session.temporary
	if !temporary.used() {
		return nil
	}
	return c.mutate(func() error {
		return c.changeCatalog(func(env *ddl.Env) error {
			return env.Txn.SetCatalog(ddl.WithoutTemporary(env.Txn.View().Catalog(), temporary.is))
		})
	})
}
