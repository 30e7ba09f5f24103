package query

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// Portal is a prepared statement with its parameters, or a cursor. It lasts until its transaction ends.
type Portal struct {
	// SQL is the text that the offsets of errors refer to.
	SQL string
	// Fields is nil if there are no rows.
	Fields []Field
	// Formats has the protocol's format code for each field, or one for all of them, or none for text.
	Formats []int16

	prepared *Prepared
	params   []*column.Vector
	// ran says that the statement has been started, and tag is what it said of itself.
	ran bool
	tag Tag
	// cursor holds the rows that are yet to be asked for, or is nil.
	cursor *cursor

	number, weight int
	// hold says that the portal outlives a commit, and committed that it has.
	hold, committed bool
}

// Bind makes a portal of a prepared statement; the empty name is replaced freely. The portal keeps the lists.
func (s *Session) Bind(name string, prepared *Prepared, params []*column.Vector, formats []int16) error {
	if err := s.admit(prepared.statement); err != nil {
		return err
	}
	if name == "" {
		s.ClosePortal(name)
	}
	return s.addPortal(name, &Portal{SQL: prepared.sql, Fields: prepared.Fields, Formats: formats, prepared: prepared, params: params})
}

func (s *Session) addPortal(name string, portal *Portal) error {
	if s.portals[name] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name)
	}
	portal.weight = cursorWeight + weighValues(portal.params)
	if err := s.takeOn(portal.weight); err != nil {
		return err
	}
	s.portalsMade++
	s.portals[name], portal.number = portal, s.portalsMade
	return nil
}

// Portal returns the portal with the name.
func (s *Session) Portal(name string) (*Portal, error) { return s.findPortal("portal", name) }

func (s *Session) findPortal(noun, name string) (*Portal, error) {
	if portal := s.portals[name]; portal != nil {
		return portal, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "%s %q does not exist", noun, name)
}

// ClosePortal ends a portal, if there is one with the name.
func (s *Session) ClosePortal(name string) {
	if portal := s.portals[name]; portal != nil {
		portal.cursor.close()
		s.kept.weight -= portal.weight
		delete(s.portals, name)
	}
}

func (s *Session) closePortals(chosen func(*Portal) bool) {
	for name, portal := range s.portals {
		if chosen(portal) {
			s.ClosePortal(name)
		}
	}
}

// Execute runs a portal, or goes on with it. With a positive limit it stops after that many rows, and
// reports that the portal is suspended.
func (s *Session) Execute(portal *Portal, limit int64) (suspended bool, err error) {
	ctx := s.interrupts.begin()
	defer s.settle(&err)
	if portal.prepared.statement == nil {
		s.complete(Tag{})
		return false, nil
	}
	c := s.newCall(ctx, portal.prepared.statement)
	c.portal, c.prepared, c.execution.Params = portal, portal.prepared, portal.params
	if limit <= 0 || portal.Fields == nil {
		limit = math.MaxInt64
	}
	tag, err := c.within(func() (Tag, error) { return c.advance(limit) })
	if err != nil {
		return false, err
	}
	if suspended = c.rows == limit || portal.cursor != nil && portal.cursor.endless; !suspended {
		s.complete(tag)
	}
	return suspended, nil
}

// advance sends up to limit rows of the call's portal.
func (c *call) advance(limit int64) (tag Tag, err error) {
	portal := c.portal
	if !portal.ran {
		if portal.ran = true; limit == math.MaxInt64 {
			portal.tag, err = c.dispatch()
			return portal.tag, err
		}
		if err := c.startPortal(); err != nil {
			return Tag{}, err
		}
	}
	switch {
	case portal.cursor != nil && portal.cursor.endless && limit == math.MaxInt64:
		err = c.emitForever(portal.cursor)
	case portal.cursor != nil:
		err = portal.cursor.forward(c.ctx(), limit, c.emit)
	case portal.Fields == nil || portal.tag.Command == "":
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "portal cannot be run")
	}
	tag = portal.tag
	tag.Rows = c.rows
	return tag, err
}

// startPortal readies a portal whose rows are asked for a few at a time. A query runs only as far as they
// are asked for. Any other statement runs to its end, and its rows are kept.
func (c *call) startPortal() error {
	portal := c.portal
	if subscribe, ok := c.statement.Extension.(*parse.Subscribe); ok {
		return c.startSubscription(subscribe)
	}
	if c.statement.Node.GetSelectStmt() != nil {
		p, err := c.plan()
		if err == nil {
			err = c.announce(p.fields, nil)
		}
		if err == nil {
			portal.tag, portal.cursor = counted("SELECT", 0), &cursor{source: newStream(&c.Scope, rowsOf(p))}
		}
		return err
	}
	held := c.session.newSpool(portal.Fields)
	c.held = held
	tag, err := c.dispatch()
	if c.held, c.rows = nil, 0; err != nil {
		held.Close()
		return err
	}
	portal.tag, portal.cursor = tag, &cursor{source: held}
	return nil
}
