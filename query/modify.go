package query

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/ddl"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/spool"
	"github.com/tarndb/tarn/query/write"
)

// write runs INSERT, UPDATE, DELETE or MERGE.
func (c *call) write() (Tag, error) {
	return c.writeThen(func(p *compiled, returned *spool.Spool) error {
		if returned == nil {
			return nil
		}
		if err := c.announce(p.fields, nil); err != nil {
			return err
		}
		_, err := returned.Read(c.ctx(), 0, returned.Rows(), c.emit)
		return err
	})
}

// writeThen runs the statement's write, and when that is sure to stand, calls deliver with the rows of
// RETURNING, or with nil if there is none.
func (c *call) writeThen(deliver func(*compiled, *spool.Spool) error) (Tag, error) {
	var (
		p        *compiled
		returned *spool.Spool
		rows     int64
	)
	defer func() { returned.Close() }()
	err := c.mutate(func() (err error) {
		if p, err = c.plan(); err != nil {
			return err
		}
		if c.prepared != nil && c.statement.isPlanned() && !sameTypes(c.prepared.Fields, p.fields) {
			return errResultChanged
		}
		if returned.Close(); p.fields != nil {
			returned = c.session.newSpool(p.fields)
		}
		writer, err := c.newWriter(p.command, p.write, returned)
		if err != nil {
			return err
		}
		clear(c.execution.Profile)
		if err := c.execute(p.query, writer.Write); err != nil {
			return err
		}
		rows = writer.Rows()
		return writer.Finish()
	})
	if err != nil {
		return Tag{}, err
	}
	return counted(p.command, rows), deliver(p, returned)
}

func (c *call) newWriter(command string, bound *bind.Write, returned *spool.Spool) (*write.Writer, error) {
	if err := c.writable(command); err != nil && !bind.IsTemporary(bound.Table.Schema) {
		return nil, err
	}
	tx := &c.session.tx
	tx.touch(bound.Table.ID)
	env := write.Env{Txn: tx.store, Start: c.version, Functions: &c.functions, Params: c.execution.Params, Run: c.optimizeAndExecute}
	if returned != nil {
		env.Return = returned.Append
	}
	return write.New(env, bound, command == "DELETE"), nil
}

func (c *call) truncate(stmt *pg.TruncateStmt) (Tag, error) {
	const command = "TRUNCATE TABLE"
	if err := c.writable(command); err != nil {
		return Tag{}, err
	}
	// With no foreign keys, CASCADE has nothing more to act on.
	return Tag{Command: command}, c.mutate(func() error {
		c.snapshot()
		for _, name := range stmt.Relations {
			table, err := bind.Table(c.names(), name.GetRangeVar())
			if err != nil {
				return err
			}
			if err := cmp.Or(c.Authorize(table, catalog.Truncate), write.Allowed(table)); err != nil {
				return err
			}
			c.session.tx.touch(table.ID)
			if err := c.session.tx.store.Truncate(table.ID); err != nil {
				return err
			}
			if stmt.RestartSeqs && table.Sequences() != nil {
				if err := c.changeCatalog(func(env *ddl.Env) error { return env.RestartIdentity(table) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// define runs a statement that changes the catalog.
func (c *call) define(command string, apply func(*ddl.Env) error) (Tag, error) {
	if err := c.writable(command); err != nil {
		return Tag{}, err
	}
	alone, defined := c.alone(), catalog.ID(0)
	err := c.mutate(func() error {
		return c.changeCatalog(func(e *ddl.Env) error {
			e.Define = func(table *catalog.Table) error {
				defined = table.ID
				return c.Maintainer().Define(c.ctx(), e.Txn, table, alone, e.Notice)
			}
			return apply(e)
		})
	})
	if err == nil && alone && defined != 0 {
		err = c.Maintainer().Fill(c.ctx(), defined)
	}
	return Tag{Command: command}, err
}

func (c *call) changeCatalog(apply func(*ddl.Env) error) error {
	c.snapshot()
	s, before := c.session, c.version.Catalog()
	zone, err := c.settings.Get("TimeZone")
	if err != nil {
		return err
	}
	env := &ddl.Env{
		User: c.User(), SessionUser: catalog.ID(c.settings.SessionUser.ID), Warn: s.warn,
		Txn: s.tx.store, Names: *c.names(), TimeZone: zone, Settings: c.settings, Functions: &c.functions, Notice: s.notice,
		Define: func(table *catalog.Table) error {
			return s.engine.options.Maintainer.Define(c.ctx(), s.tx.store, table, false, s.notice)
		},
		Attach:        c.attach,
		TryTablespace: func(space catalog.Tablespace) error { return s.engine.options.Store.TryTablespace(c.ctx(), space) },
		Run: func(q plan.Query, emit func(*column.Batch) error) error {
			c.snapshot()
			return c.optimizeAndExecute(q, emit)
		},
	}
	if err = apply(env); err == nil {
		err = env.Settle(before)
	}
	s.tx.touch(0)
	after := s.tx.store.View().Catalog()
	if _, made := after.Schema(s.temporary.name); made {
		s.temporary.planKey = "\x00" + s.temporary.name
	}
	for _, table := range before.Tables() {
		if after.Table(table.ID) != table {
			s.tx.touch(table.ID)
		}
	}
	return err
}

func (c *call) createTableAs(stmt *pg.CreateTableAsStmt) (Tag, error) {
	tag := Tag{Command: "CREATE TABLE AS"}
	if stmt.Objtype != pg.ObjectType_OBJECT_TABLE {
		return Tag{}, sqlerr.Unsupported("CREATE MATERIALIZED VIEW").WithHint("Use CREATE DYNAMIC TABLE.")
	}
	if stmt.Query.GetSelectStmt() == nil {
		return Tag{}, sqlerr.Unsupported("CREATE TABLE AS EXECUTE")
	}
	if err := c.writable(tag.Command); err != nil {
		return Tag{}, err
	}
	err := c.mutate(func() error {
		p, err := c.plan()
		if err != nil {
			return err
		}
		columns := make([]catalog.Column, len(p.fields))
		for i, field := range p.fields {
			columns[i] = catalog.Column{Name: field.Name, Type: field.Type}
		}
		var table *catalog.Table
		err = c.changeCatalog(func(env *ddl.Env) (err error) {
			table, err = env.CreateTableAs(stmt, columns)
			return err
		})
		if err != nil || table == nil || stmt.Into.SkipData {
			return err
		}
		tag = counted("SELECT", 0)
		return c.execute(p.query, func(batch *column.Batch) error {
			tag.Rows += int64(batch.Rows)
			return c.session.tx.store.Insert(table.ID, batch)
		})
	})
	return tag, err
}
