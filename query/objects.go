package query

import (
	"maps"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/object"
)

// directory returns the objects of a catalog. The last one asked for is kept, since DDL is rare.
func (e *Engine) directory(cat *catalog.Catalog) *object.Directory {
	if d := e.objects.Load(); d != nil && d.Catalog == cat {
		return d
	}
	var system []*catalog.Table
	if e.options.System != nil {
		system = e.options.System.Tables()
	}
	d := object.NewDirectory(cat, system)
	e.objects.Store(d)
	return d
}

// Objects returns the objects that the statement sees.
func (sc *Scope) Objects() object.Names {
	return sc.session.engine.directory(sc.version.Catalog()).Along(sc.usableSchemas(sc.settings.SearchPath), sc.TemporarySchema())
}

// ObjectEncoder returns the text encoder of a type such as regclass.
func (sc *Scope) ObjectEncoder(t types.Type) codec.Encoder { return sc.Objects().Encoder(t) }

// objects returns the objects that the session's next statement will see, without taking its snapshot.
func (s *Session) objects() object.Names {
	var version *mirror.Version
	if s.tx.store != nil {
		version = s.tx.store.View()
	} else {
		version = s.engine.options.Store.Pin()
		defer version.Release()
	}
	return s.engine.directory(version.Catalog()).Along(s.Settings().SearchPath, s.temporary.name)
}

// TextEncoder returns the encoder of the text in which the session's client sees a type.
func (s *Session) TextEncoder(t types.Type) codec.Encoder {
	if t.Kind.NamesObject() {
		return s.objects().Encoder(t)
	}
	return codec.TextEncoder(t, s.Settings().Zone)
}

// ParseText appends a value that the session's client has sent as text.
func (s *Session) ParseText(dst *column.Vector, text string) error {
	if dst.Type.Kind.NamesObject() {
		return s.objects().ParseText(dst, text)
	}
	return codec.ParseText(dst, text, s.Settings().Zone)
}

// readSystem computes the system tables that a plan reads, while the session waits. So each has the same rows
// throughout the statement, or for the life of its cursor.
func (sc *Scope) readSystem(p *compiled) (err error) {
	for _, table := range p.system {
		if sc.system == nil {
			sc.system = map[*catalog.Table]scan.Table{}
		}
		if sc.system[table], err = sc.openSystem(table); err != nil {
			return err
		}
	}
	return nil
}

func (sc *Scope) openSystem(table *catalog.Table) (scan.Table, error) {
	if rows := sc.system[table]; rows != nil {
		return rows, nil
	}
	return sc.session.engine.options.System.Open(table, sc)
}

// PreparedStatement describes a named prepared statement.
type PreparedStatement struct {
	Name, SQL       string
	Params, Results []types.Type
	FromSQL         bool
}

// PreparedStatements lists those of the session. It is for System.Open, which runs while the session waits.
func (sc *Scope) PreparedStatements() (list []PreparedStatement) {
	for _, name := range slices.Sorted(maps.Keys(sc.session.prepared)) {
		if p := sc.session.prepared[name]; name != "" {
			list = append(list, PreparedStatement{name, p.sql, p.Params, fieldTypes(p.Fields), p.fromSQL})
		}
	}
	return list
}

// Cursor describes a cursor or a named portal.
type Cursor struct {
	Name, SQL            string
	Hold, Binary, Scroll bool
}

// Cursors lists those of the session. It is for System.Open, which runs while the session waits.
func (sc *Scope) Cursors() (list []Cursor) {
	for _, name := range slices.Sorted(maps.Keys(sc.session.portals)) {
		if p := sc.session.portals[name]; name != "" {
			list = append(list, Cursor{name, p.prepared.sql, p.hold, slices.Equal(p.Formats, binaryFormats), p.cursor != nil && p.cursor.scroll})
		}
	}
	return list
}
