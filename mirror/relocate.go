package mirror

// A segment changes its place as it would in a merge of one that keeps every row: a record replaces it by a segment with
// a new serial. The bytes are the same, and so is the nonce, so what its indexes have stored goes on serving.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/mirror/remote"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// upload moves a local segment to the tablespace.
func (t *tablespace) upload(ctx context.Context, k *keeping, g *storedSegment) error {
	s := t.store
	if err := t.renew(ctx, s.limits.renewEvery); err != nil {
		return err
	}
	data, outline, err := segment.Outline(ctx, g.Source(), g.Path(), g.Form(), g.Rows())
	if err == nil {
		err = data.Verify(ctx)
	}
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s/%016x-%s%s", t.tenant().Prefix, g.Nonce(), strings.ToLower(rand.Text()[:8]), g.Form().Suffix())
	t.hold(name)
	defer t.release(name)
	sums, err := t.send(ctx, g, name)
	if err != nil {
		return err
	}
	return s.replaceByCold(ctx, k.def, g, coldFile{tablespace: t.id, name: name, size: g.FileBytes(), nonce: g.Nonce()}, func(serial uint64) error {
		return s.writeLocalFiles(serial, k, g.Segment, outline, sums)
	})
}

// send uploads a segment's file, and returns its sums.
func (t *tablespace) send(ctx context.Context, g *storedSegment, name string) ([]uint32, error) {
	file, err := t.store.fs.Open(g.Path())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var summer remote.Summer
	if _, err := io.CopyN(&summer, file, g.FileBytes()); err != nil {
		return nil, err
	}
	err = t.request(ctx, g.FileBytes(), func(ctx context.Context, objects objstore.Store) error {
		return objects.Upload(ctx, t.locate(name), file, g.FileBytes())
	})
	if err == nil {
		t.uploaded.Add(g.FileBytes())
	}
	return summer.Sums, err
}

// mend gives a cold segment a new stub and a new extract.
func (t *tablespace) mend(ctx context.Context, k *keeping, g *storedSegment) error {
	c, source := g.cold, segment.Source(&coldSource{File: g.cold.file})
	if !g.Damaged() {
		source = g.Source()
	}
	data, outline, err := segment.Outline(ctx, source, g.Path(), g.Form(), g.Rows())
	if err != nil {
		return err
	}
	if data = data.Within(ctx); !g.Damaged() {
		data = g.Within(ctx)
	}
	return t.store.replaceByCold(ctx, k.def, g, coldFile{tablespace: t.id, name: c.name, size: c.size, nonce: c.nonce}, func(serial uint64) error {
		return t.store.writeLocalFiles(serial, k, data, outline, c.sums)
	})
}

// replaceByCold replaces a segment by a cold one, whose local files write makes.
func (s *Store) replaceByCold(ctx context.Context, def *catalog.Table, g *storedSegment, c coldFile, write func(serial uint64) error) error {
	target := s.newSegment(s.lastSerial.Add(1), nil, g.visible)
	target.cold = &c
	err := write(target.serial)
	if err == nil {
		err = durable.SyncDir(s.fs, s.segmentDir())
	}
	if err == nil {
		target.Segment, err = s.openCold(ctx, target.serial, &c, g.Form(), g.Rows())
	}
	if target.Segment == nil {
		for _, path := range target.localFiles() {
			_ = s.fs.Remove(path) // or else at the next start
		}
		return err
	}
	return s.replace(ctx, def, g, target, err)
}

// download moves a cold segment to the data directory.
func (t *tablespace) download(ctx context.Context, k *keeping, g *storedSegment) error {
	s, form := t.store, g.Form()
	serial := s.lastSerial.Add(1)
	path := s.segmentPath(serial, form)
	file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, g.cold.file.Stream(ctx)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = durable.SyncDir(s.fs, s.segmentDir())
	}
	var data *segment.Segment
	if err == nil {
		data, err = segment.Open(s.fs, path, form, g.Rows())
	}
	if err != nil {
		_ = s.fs.Remove(path) // or else at the next start
		return err
	}
	return s.replace(ctx, k.def, g, s.newSegment(serial, data, g.visible), data.Verify(ctx))
}

// replace commits a copy of a segment in its place, unless making the copy failed.
func (s *Store) replace(ctx context.Context, def *catalog.Table, g, target *storedSegment, failure error) error {
	target.recovered, target.born, target.arrangement = true, g.born, g.arrangement
	target.sharesIndexes.Store(true)
	s.retain(target)
	defer s.release(target)
	if failure != nil {
		return failure
	}
	all := rowset.First(g.Rows())
	m := &merge{store: s, def: def, sources: []mergeSource{{storedSegment: g, kept: all, rows: all.Rows()}}, extent: extent{rows: g.Rows()}}
	if err := m.inheritIndexes(target); err != nil {
		return err
	}
	m.inheritVectors(ctx, target)
	if err := s.depositAhead(ctx, target); err != nil {
		return err
	}
	moves, installed := m.moves(target), false
	err := s.commit(ctx, func(head *Version) (*Version, error) {
		dropped := target.cold != nil && !head.hasTablespace(target.cold.tablespace)
		if t := head.table(def.ID); t == nil || dropped || findPart(t.snapshot.parts, g.serial, 0) < 0 {
			return head, nil
		}
		installed = true
		return m.install(head, moves), nil
	})
	if err == nil && installed {
		g.sharesIndexes.Store(true)
		target.sharesIndexes.Store(false)
	}
	return err
}
