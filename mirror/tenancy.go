package mirror

// A data directory writes beneath a prefix of its own in each tablespace, and deletes nothing else. A copy of the
// directory must therefore take another prefix, and two things tell it that it is one:
//
//   - A copy of the files has another inode than the directory that took the prefix.
//   - A copy of the disk has the same. But the tenant counts up a number, first in its directory and then in an object
//     beneath the prefix, so a directory that finds a greater number than its own has been left behind by another.
//
// What a copy has beneath the old prefix it moves to its own, as it would from another tablespace.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// markerName is the object that has the tenant's number.
const markerName = "tenant"

// tenancy is a data directory's right to a prefix.
type tenancy struct {
	Prefix string `json:"prefix"`
	Inode  uint64 `json:"inode"`
	Number uint64 `json:"number"`
	// renewed is when the marker was last written.
	renewed time.Time
}

func (n tenancy) owns(name string) bool { return strings.HasPrefix(name, n.Prefix+"/") }

func (n tenancy) marker() string { return n.Prefix + "/" + markerName }

func (s *Store) tenancyPath(id catalog.ID) string {
	return s.fs.PathJoin(s.dir, fmt.Sprintf("tablespace-%d", id))
}

func (s *Store) newTenancy() tenancy {
	n := tenancy{Prefix: strings.ToLower(rand.Text())}
	if info, err := s.fs.Stat(s.dir); err == nil {
		n.Inode = objstore.Inode(info)
	}
	return n
}

// loadTenancy returns the tenancy that this very directory has, or else a new one.
func (s *Store) loadTenancy(def catalog.Tablespace) tenancy {
	var saved tenancy
	content, err := durable.ReadSealed(s.fs, s.tenancyPath(def.ID))
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	fresh := s.newTenancy()
	switch {
	case err == nil && saved.Inode == fresh.Inode:
		return saved
	case err == nil:
		s.reportCopy(def, saved)
	case !errors.Is(err, os.ErrNotExist):
		s.logger.Warn("a tablespace's segments will be copied to a new prefix", zap.String("tablespace", def.Name), zap.Error(err))
	}
	return fresh
}

func (s *Store) reportCopy(def catalog.Tablespace, old tenancy) {
	s.logger.Warn("this data directory is a copy; it will copy its segments to a prefix of its own, and leave the original's alone",
		zap.String("tablespace", def.Name), zap.String("original", objstore.Join(def.Location, old.Prefix)))
}

func (t *tablespace) tenant() tenancy {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tenancy
}

// renew makes sure that the prefix is still this directory's, unless that was done within the given time. The caller has the turn.
func (t *tablespace) renew(ctx context.Context, within time.Duration) error {
	s, n := t.store, t.tenant()
	if time.Since(n.renewed) < within && t.origin.Health().Failure == nil {
		return nil
	}
	found, err := t.readMarker(ctx, n)
	if err != nil {
		return err
	}
	copied := found > n.Number
	if copied {
		t.mu.Lock()
		s.reportCopy(t.def, n)
		n = s.newTenancy()
		t.tenancy, t.unused = n, map[string]uint64{}
		t.mu.Unlock()
	}
	return t.writeMarker(ctx, n)
}

// readMarker returns the number in a tenancy's marker, or 0 if there is none.
func (t *tablespace) readMarker(ctx context.Context, n tenancy) (found uint64, err error) {
	err = t.request(ctx, 0, func(ctx context.Context, objects objstore.Store) error {
		content, err := objects.Get(ctx, t.locate(n.marker()))
		if err == nil {
			found, _ = strconv.ParseUint(string(content), 10, 64) // A damaged marker is written again.
		}
		if !errors.Is(err, objstore.ErrGone) {
			return err
		}
		// What is written to the mount point of an absent disk is lost when the disk returns.
		if err := t.findAny(ctx, objects, n.owns); !errors.Is(err, objstore.ErrGone) {
			return err
		}
		return sqlerr.New(sqlerr.IOError, "%s lacks the files that were put there", t.locate(n.Prefix))
	})
	return found, err
}

func (t *tablespace) writeMarker(ctx context.Context, n tenancy) error {
	n.Number++
	content, err := json.Marshal(n)
	if err == nil {
		err = durable.WriteSealed(t.store.fs, t.store.tenancyPath(t.id), content)
	}
	if err != nil {
		return ioError(err, "save a tablespace's prefix")
	}
	err = t.request(ctx, 0, func(ctx context.Context, objects objstore.Store) error {
		return objects.Put(ctx, t.locate(n.marker()), strconv.AppendUint(nil, n.Number, 10))
	})
	if err == nil {
		n.renewed = time.Now()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tenancy = n
	return err
}
