package mirror

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
)

// indexKinds is the registry of index methods. It is a function, since the kinds refer back to it.
func indexKinds() map[catalog.IndexMethod]indexKind {
	return map[catalog.IndexMethod]indexKind{
		catalog.Bitmap:     postingsKind(catalog.Bitmap),
		catalog.Multivalue: postingsKind(catalog.Multivalue),
		catalog.Fulltext:   {check: checkFulltext, start: perSegment(fulltextSegments)},
		catalog.BTree:      {check: checkBTree, start: func(*Store) indexer { return btreeIndexer{} }},
		catalog.HGraph:     vectorKind(catalog.HGraph),
		catalog.IVFPQ:      vectorKind(catalog.IVFPQ),
	}
}

// indexKind is all that the store knows of an index method.
type indexKind struct {
	// check rejects an index whose column types, operator class or options the method does not take. Unless it is a
	// btree, the index has one column and is not unique.
	check func(def *catalog.Table, index catalog.Index) error
	// start returns the method's indexer for a store that has not yet read its log. perSegment makes one.
	start func(*Store) indexer
}

// indexer builds the indexes of one method in one store. step and sweep are never called at once.
type indexer interface {
	// step does the next piece of building for an index of a committed snapshot, and reports whether there was one.
	// It is called until there is none: after commits, when the table falls quiet, and by VACUUM.
	step(ctx context.Context, snapshot *Snapshot, index catalog.Index, urgency urgency) (worked bool, err error)
	// progress may be called at any time, with any snapshot.
	progress(snapshot *Snapshot, index catalog.Index) IndexProgress
	// sweep removes what is stored for indexes that the version lacks. It is called at the start, and after DDL. Older
	// versions may still be in use.
	sweep(v *Version) error
	// close is called once, when the store closes.
	close() error
}

// urgency says how much an indexer may leave for later.
type urgency uint8

const (
	whileBusy urgency = iota // the table is being written, so young segments may soon be merged away
	whenQuiet                // the table has not been written for a while
	toFinish                 // someone waits until every row is indexed
)

// IndexProgress says how much of a snapshot an index covers.
type IndexProgress struct {
	Rows, BuiltRows         int64
	Segments, BuiltSegments int
	// Bytes is the size of what is built.
	Bytes int64
}

func (p *IndexProgress) add(rows int, built bool, bytes int64) {
	p.Rows, p.Segments = p.Rows+int64(rows), p.Segments+1
	if built {
		p.BuiltRows, p.BuiltSegments, p.Bytes = p.BuiltRows+int64(rows), p.BuiltSegments+1, p.Bytes+bytes
	}
}

// CheckIndex reports whether an index suits its method and the table.
func CheckIndex(def *catalog.Table, index catalog.Index) error {
	kind, ok := indexKinds()[index.Method]
	switch {
	case slices.Contains([]catalog.IndexMethod{"brin", "gist", "hash", "spgist"}, index.Method):
		return sqlerr.Unsupported("the index access method %s", index.Method).WithHint("Use btree, bitmap, gin, fulltext, hnsw or ivfpq.")
	case !ok:
		return sqlerr.New(sqlerr.UndefinedObject, "access method %q does not exist", index.Using())
	case index.Method == catalog.BTree:
	case index.Unique:
		return sqlerr.New(sqlerr.FeatureNotSupported, "access method %q does not support unique indexes", index.Using())
	case len(index.Columns) > 1:
		return sqlerr.New(sqlerr.FeatureNotSupported, "access method %q does not support multicolumn indexes", index.Using()).
			WithHint("Make an index on each column.")
	case index.Orders != nil:
		return sqlerr.New(sqlerr.FeatureNotSupported, "access method %q does not support ASC/DESC or NULLS FIRST/LAST options", index.Using())
	}
	return kind.check(def, index)
}

// checkIndexOptions rejects any option of the index that is not among those known.
func checkIndexOptions(index catalog.Index, known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(index.Options)) {
		switch {
		case slices.Contains(known, name):
		case slices.Contains([]string{"deduplicate_items", "fastupdate", "fillfactor", "gin_pending_list_limit"}, name):
			return sqlerr.Unsupported("the index option %s", name)
		default:
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q for an index using %s", name, index.Using())
		}
	}
	return nil
}

// IndexProgress reports on an index of the snapshot's table.
func (s *Snapshot) IndexProgress(index catalog.Index) IndexProgress {
	if len(s.parts) == 0 {
		return IndexProgress{}
	}
	return s.parts[0].segment.store.indexer(index.Method).progress(s, index)
}

// fingerprint names an index by all that its content depends on, so that renaming it builds nothing. It is not 0.
func fingerprint(def *catalog.Table, index catalog.Index) uint64 {
	w := field.Writer{Data: make([]byte, 0, 128)}
	w.Bytes([]byte(index.Method))
	w.Bytes([]byte(index.Class))
	w.Int(index.Generation)
	for _, id := range index.Columns {
		c := def.Column(id)
		w.Uint(uint64(id))
		w.Bytes([]byte(c.Type.String()))
		w.Bytes(c.Missing)
	}
	hash := xxh3.Hash(w.Data)
	for name, value := range index.Options {
		hash += xxh3.HashStringSeed(value, xxh3.HashString(name))
	}
	return hash | 1
}

// indexer returns the indexer of a registered method.
func (s *Store) indexer(method catalog.IndexMethod) indexer { return s.builders[method].indexer }

func (s *Store) startIndexers() {
	s.builders = map[catalog.IndexMethod]*builder{}
	for method, kind := range indexKinds() {
		s.builders[method] = &builder{
			store: s, method: method, indexer: kind.start(s), turn: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		}
	}
}

func (s *Store) closeIndexers() (err error) {
	for _, b := range s.builders {
		err = errors.Join(err, b.indexer.close())
	}
	return err
}
