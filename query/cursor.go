package query

import (
	"context"
	"math"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The bits of DeclareCursorStmt.Options that matter here. Every cursor is INSENSITIVE.
const (
	cursorBinary   = 0x01
	cursorScroll   = 0x02
	cursorNoScroll = 0x04
	cursorHold     = 0x20
)

var binaryFormats = []int16{1}

// rowSource is a result that is read a part at a time: a stream, a spool or a subscription.
type rowSource interface {
	// Read gives emit up to count rows after the first skip, and returns how many.
	Read(ctx context.Context, skip, count int64, emit func(*column.Batch) error) (int64, error)
	// Rows returns the number of rows, once Read has met their end.
	Rows() int64
	Close()
}

// cursor is a place in a result: before it at 0, on a row counted from 1, or just after it.
type cursor struct {
	source rowSource
	at     int64
	ended  bool // at is after the last row
	scroll bool
	// endless says that the source may give fewer rows than were asked for, and more later.
	endless bool
}

func (c *cursor) close() {
	if c != nil {
		c.source.Close()
	}
}

// forward moves over up to count rows, and gives them to emit.
func (c *cursor) forward(ctx context.Context, count int64, emit func(*column.Batch) error) error {
	if c.ended {
		return nil
	}
	n, err := c.source.Read(ctx, c.at, count, emit)
	if c.at += n; err == nil && n < count && !c.endless {
		c.at, c.ended = c.source.Rows()+1, true
	}
	return err
}

// backward is forward in the other direction.
func (c *cursor) backward(ctx context.Context, count int64, emit func(*column.Batch) error) error {
	for c.ended = false; count > 0 && c.at > 0; count-- {
		if c.at--; c.at > 0 {
			if _, err := c.source.Read(ctx, c.at-1, 1, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

// seek moves to a row, or off the end that it lies beyond, and gives emit the row if there is one.
func (c *cursor) seek(ctx context.Context, row int64, emit func(*column.Batch) error) error {
	if c.ended = c.ended && row >= c.at; c.ended {
		return nil
	}
	if c.at = max(row-1, 0); row <= 0 {
		return nil
	}
	return c.forward(ctx, 1, emit)
}

// step is a move of a cursor: forward, backward or seek, and its count or row.
type step struct {
	move func(context.Context, int64, func(*column.Batch) error) error
	n    int64
}

// stepFor returns the step that a FETCH asks for, if the cursor can take it.
func (c *cursor) stepFor(direction pg.FetchDirection, n int64) (step, error) {
	s, back := step{c.seek, n}, true
	switch {
	case direction == pg.FetchDirection_FETCH_ABSOLUTE && n < 0:
		s.n += c.source.Rows() + 1
	case direction == pg.FetchDirection_FETCH_ABSOLUTE:
		back = n <= c.at && c.at > 0
	case direction == pg.FetchDirection_FETCH_RELATIVE || n == 0:
		s.n, back = c.at+n, n <= 0 && c.at > 0
	case (direction == pg.FetchDirection_FETCH_FORWARD) == (n > 0):
		s, back = step{c.forward, max(n, -n)}, false
	default:
		s = step{c.backward, max(n, -n)}
	}
	if back && !c.scroll {
		return step{}, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
			WithHint("Declare it with SCROLL option to enable backward scan.")
	}
	return s, nil
}

// declare opens a cursor. One that scrolls, or outlives its transaction, has all its rows computed now.
func (c *call) declare(stmt *pg.DeclareCursorStmt) (Tag, error) {
	s, hold, scroll := c.session, stmt.Options&cursorHold != 0, stmt.Options&cursorScroll != 0
	switch {
	case scroll && stmt.Options&cursorNoScroll != 0:
		return Tag{}, sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	case !hold && !s.tx.block && !c.among:
		return Tag{}, needsBlock("DECLARE CURSOR")
	}
	p, err := c.plan()
	if err != nil {
		return Tag{}, err
	}
	portal, err := c.addCursor(stmt, p.fields)
	if err != nil {
		return Tag{}, err
	}
	if hold || scroll {
		rows := s.newSpool(p.fields)
		portal.cursor = &cursor{source: rows, scroll: scroll}
		err = c.executePlan(p, rows.Append)
	} else {
		portal.cursor = &cursor{source: newStream(&c.Scope, rowsOf(p))}
	}
	return Tag{Command: "DECLARE CURSOR"}, err
}

// addCursor makes the portal of a DECLARE, for the caller to give its rows.
func (c *call) addCursor(stmt *pg.DeclareCursorStmt, fields []Field) (*Portal, error) {
	portal := &Portal{
		Fields: fields, prepared: &Prepared{Fields: fields, sql: c.statement.Text, statement: c.statement},
		ran: true, tag: counted("SELECT", 0), hold: stmt.Options&cursorHold != 0,
	}
	if stmt.Options&cursorBinary != 0 {
		portal.Formats = binaryFormats
	}
	return portal, c.session.addPortal(stmt.Portalname, portal)
}

// cursorOf returns a cursor, or a portal of the protocol that can be read as one.
func (c *call) cursorOf(name string) (*Portal, error) {
	s := c.session
	portal, err := s.findPortal("cursor", name)
	if err != nil {
		return nil, err
	}
	if !portal.ran && portal.Fields != nil && portal.prepared.statement.Node.GetSelectStmt() != nil {
		start := s.newCall(c.ctx(), portal.prepared.statement)
		start.portal, start.prepared, start.execution.Params, portal.ran = portal, portal.prepared, portal.params, true
		if err := start.startPortal(); err != nil {
			return nil, err
		}
	}
	if portal.cursor == nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "portal %q cannot be run", name)
	}
	return portal, nil
}

func (c *call) fetch(stmt *pg.FetchStmt) (Tag, error) {
	portal, err := c.cursorOf(stmt.Portalname)
	if err != nil {
		return Tag{}, err
	}
	count := stmt.HowMany
	if count == math.MaxInt32 {
		// This is ALL, where the parser was built with a 32-bit long.
		count = math.MaxInt64
	}
	cur, tag := portal.cursor, counted("MOVE", 0)
	if stmt.Ismove && count == 0 && stmt.Direction != pg.FetchDirection_FETCH_ABSOLUTE {
		if cur.at > 0 && !cur.ended {
			tag.Rows = 1
		}
		return tag, nil
	}
	next, err := cur.stepFor(stmt.Direction, count)
	if err != nil {
		return Tag{}, err
	}
	if stmt.Ismove {
		err = next.move(c.ctx(), next.n, func(batch *column.Batch) error {
			tag.Rows += int64(batch.Rows)
			return nil
		})
		return tag, err
	}
	if err := c.announce(portal.Fields, portal.Formats); err != nil {
		return Tag{}, err
	}
	err = next.move(c.ctx(), next.n, c.emit)
	return counted("FETCH", c.rows), err
}

func (c *call) closeCursor(stmt *pg.ClosePortalStmt) (Tag, error) {
	if stmt.Portalname == "" {
		c.session.closePortals(func(p *Portal) bool { return p != c.portal })
		return Tag{Command: "CLOSE CURSOR ALL"}, nil
	}
	_, err := c.session.findPortal("cursor", stmt.Portalname)
	c.session.ClosePortal(stmt.Portalname)
	return Tag{Command: "CLOSE CURSOR"}, err
}
