// A copy of a bucket remembers only a hash of the bucket's files. To bring it up to date, the commits are undone, newest
// first, until the files have that hash. If they were all appends and compactions, only the keys that were appended
// can have changed, and only they are read. Otherwise, as after an overwrite, a rollback or the expiry of those
// commits, the copy is made again.

package paimon

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/types"
)

// The state of a copy is a version byte; 64-bit hashes of the columns and merge options, of the files, and of the
// deletion vectors; and a CRC-32 of all that. Numbers are big-endian.
const (
	bucketStateVersion = 0x81 // It differs from that of every run.
	filesAt            = 1 + 8
	bucketStateBytes   = filesAt + 8 + 8 + crc32.Size
)

// maxUndone bounds the commits that are searched for a copy's files.
const maxUndone = 2000

func (b *bucket) state(columns []catalog.ColumnID) []byte {
	content := b.view.engine.signature
	for _, id := range columns {
		content += "\x00" + b.view.content(id)
	}
	var files, deletions uint64
	for _, f := range b.files {
		files += xxh3.HashString(f.Name)
		if f.deletions != nil {
			deletions += xxh3.HashString(f.deletions.String())
		}
	}
	state := []byte{bucketStateVersion}
	for _, hash := range []uint64{xxh3.HashString(content), files, deletions} {
		state = binary.BigEndian.AppendUint64(state, hash)
	}
	return binary.BigEndian.AppendUint32(state, crc32.ChecksumIEEE(state))
}

// hashes are sums, over a bucket's files and over their deletion vectors.
type hashes struct{ files, deletions uint64 }

func hashesIn(state []byte) hashes {
	return hashes{binary.BigEndian.Uint64(state[filesAt:]), binary.BigEndian.Uint64(state[filesAt+8:])}
}

func (b *bucket) Changes(ctx context.Context, state []byte, columns []catalog.ColumnID, sink lake.Sink) ([]byte, error) {
	next := b.state(columns)
	if bytes.Equal(state, next) {
		return next, nil
	}
	files, err := b.sorted()
	if err != nil {
		return nil, err
	}
	if state != nil {
		const end = bucketStateBytes - crc32.Size
		if len(state) != bucketStateBytes || state[0] != next[0] || crc32.ChecksumIEEE(state[:end]) != binary.BigEndian.Uint32(state[end:]) {
			return nil, corrupt("the record of what was copied from %s is damaged, or of a later version", b.Name())
		}
		if bytes.HasPrefix(state, next[:filesAt]) {
			done, err := b.catchUp(ctx, hashesIn(state), hashesIn(next), files, columns, sink)
			if done && err == nil {
				return next, nil
			} else if err != nil && !isGone(err) {
				return nil, err
			}
		}
		if err := sink.Clear(); err != nil {
			return nil, err
		}
	}
	if err := newMerger(ctx, b.view, files).each(func(w *window) error { return w.put(columns, sink) }); err != nil {
		return nil, err
	}
	return next, nil
}

// catchUp sends the rows whose keys were touched between two sets of files, and reports whether it could tell which.
func (b *bucket) catchUp(ctx context.Context, from, to hashes, files []sortedFile, columns []catalog.ColumnID, sink lake.Sink) (bool, error) {
	touched, ok, err := b.touched(ctx, from, to)
	if err != nil || !ok {
		return false, err
	}
	sorted, err := sortFiles(touched)
	if err != nil {
		return false, err
	}
	changed := newMerger(ctx, b.view, sorted)
	if b.supersede(touched) {
		return true, changed.each(func(w *window) error { return w.send(columns, sink) })
	}
	all := newMerger(ctx, b.view, files)
	defer changed.close()
	defer all.close()
	for changed.size = min(changed.size, all.size); ; {
		if ok, err := changed.next(); !ok {
			return true, err
		}
		if err := all.find(changed.window.keys); err != nil {
			return false, err
		}
		if err := all.window.send(columns, sink); err != nil {
			return false, err
		}
	}
}

// supersede reports whether some files alone decide the rows of their keys: the newest version wins, they are all
// still in the bucket, and every other file is older.
func (b *bucket) supersede(files []*file) bool {
	e := b.view.engine
	if e.name != deduplicate || len(e.sequence) > 0 || len(files) == 0 {
		return false
	}
	oldest, names := files[0].MinSequence, map[string]bool{}
	for _, f := range files {
		if e.ignoreDelete && f.mayRetract() {
			return false
		}
		oldest, names[f.Name] = min(oldest, f.MinSequence), true
	}
	for _, f := range b.files {
		if f.deletions != nil || !names[f.Name] && f.MaxSequence >= oldest {
			return false
		}
		delete(names, f.Name)
	}
	return len(names) == 0
}

// touched returns files that hold every key whose row may differ between two hashes of the bucket's files.
func (b *bucket) touched(ctx context.Context, from, to hashes) (files []*file, ok bool, err error) {
	v, hash := b.view, to.files
	levels := map[int32]int{}
	for _, f := range b.files {
		levels[f.Level]++
	}
	for id := v.commit.ID; ; id-- {
		if id < 1 || v.commit.ID-id >= maxUndone || hash == 0 {
			return nil, false, nil
		}
		// The same files can come back with other deletion vectors, once a file of deletions has been compacted.
		if hash == from.files {
			if deletions, err := b.deletionsAt(ctx, id); err != nil || deletions == from.deletions {
				return files, err == nil, err
			}
		}
		d, err := v.delta(ctx, id)
		if err != nil {
			return nil, false, err
		}
		entries := d.entries[b.id]
		if !v.isTraceable(d.kind, entries) {
			return nil, false, nil
		}
		// A compaction keeps the rows, except that folding some of a key's versions can differ from folding them all.
		matters := d.kind == "APPEND" || v.engine.folds() && (len(levels) != 1 || levels[0] > 0)
		for _, e := range entries {
			if e.Kind != added {
				hash += xxh3.HashString(e.File.Name)
				levels[e.File.Level]++
				continue
			}
			hash -= xxh3.HashString(e.File.Name)
			if levels[e.File.Level]--; levels[e.File.Level] == 0 {
				delete(levels, e.File.Level)
			}
			moved := func(old *entry) bool { return old.Kind != added && old.File.Name == e.File.Name }
			if matters && e.File.Rows > 0 && (d.kind == "APPEND" || !slices.ContainsFunc(entries, moved)) {
				f, err := v.newFile(ctx, e, b.files[0].partition)
				if err != nil {
					return nil, false, err
				}
				files = append(files, f)
			}
		}
	}
}

// deletionsAt returns the hash of the bucket's deletion vectors as of a commit.
func (b *bucket) deletionsAt(ctx context.Context, id int64) (hash uint64, err error) {
	if !b.view.schema.enabled("deletion-vectors.enabled") {
		return 0, nil
	}
	c, err := b.view.readCommit(ctx, id)
	if err != nil {
		return 0, err
	}
	vectors, err := b.view.deletionVectors(ctx, c)
	for placed, vector := range vectors {
		if placed.bucketID == b.id {
			hash += xxh3.HashString(vector.String())
		}
	}
	return hash, err
}

// isTraceable reports whether a commit can have changed a bucket's rows only through the files that it added.
func (v *view) isTraceable(kind string, entries []*entry) bool {
	s := v.schema
	switch kind {
	case "APPEND":
		return !slices.ContainsFunc(entries, func(e *entry) bool { return e.Kind != added })
	case "COMPACT": // It can also expire rows, or bring in postponed ones.
		return entries == nil || s.Options["record-level.expire-time"] == "" && s.Options["bucket"] != "-2"
	}
	return entries == nil && !s.enabled("deletion-vectors.enabled")
}

// past has what earlier commits did, for all the buckets of a view.
type past struct {
	mu     sync.Mutex
	deltas map[int64]*delta
}

type delta struct {
	kind    string
	entries map[bucketID][]*entry
}

func (v *view) delta(ctx context.Context, id int64) (d *delta, err error) {
	v.past.mu.Lock()
	defer v.past.mu.Unlock()
	if d = v.past.deltas[id]; d != nil {
		return d, nil
	}
	c := v.commit
	if id != c.ID {
		if c, err = v.readCommit(ctx, id); err != nil {
			return nil, err
		}
	}
	manifests, err := v.readEntries(ctx, c.Delta)
	if err != nil {
		return nil, err
	}
	d = &delta{kind: c.Kind, entries: map[bucketID][]*entry{}}
	for _, manifest := range manifests {
		for i := range manifest {
			e := &manifest[i]
			d.entries[e.bucketID()] = append(d.entries[e.bucketID()], e)
		}
	}
	if v.past.deltas == nil {
		v.past.deltas = map[int64]*delta{}
	}
	v.past.deltas[id] = d
	return d, nil
}

// send removes the window's keys that have no row, and puts the others.
func (w *window) send(columns []catalog.ColumnID, sink lake.Sink) error {
	if len(w.dead) > 0 {
		if err := sink.Remove(w.locators(w.dead)); err != nil {
			return err
		}
	}
	return w.put(columns, sink)
}

func (w *window) put(columns []catalog.ColumnID, sink lake.Sink) error {
	if len(w.live) == 0 {
		return nil
	}
	rows, err := w.batch(columns)
	if err != nil {
		return err
	}
	return sink.Put(w.locators(w.live), rows)
}

func (w *window) locators(keys []uint32) *column.Vector {
	if len(keys) == w.keys.Len() {
		return w.keys
	}
	locators := column.New(types.Bytea.Type())
	locators.AppendRows(w.keys, keys)
	return locators
}
