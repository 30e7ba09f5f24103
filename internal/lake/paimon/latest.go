// In a folder, the newest snapshot is the one that exists and has no successor, and so is the newest schema. Expiry
// removes the oldest first and rollback the newest first, so that holds whatever the hint files say. A poll therefore
// reads the two files that it read last time and their two successors, all at once, and lists nothing.

package paimon

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/objstore"
)

// folderFinder finds the head of a table in a folder.
type folderFinder struct {
	table *table
	home  *home
	last  atomic.Pointer[folderHead]
}

type folderHead struct {
	head
	snapshot, schema numberedFile
}

// numberedFile is a snapshot or schema file. Its data is nil if there is none.
type numberedFile struct {
	id   int64
	data []byte
}

func (f *folderFinder) head(ctx context.Context) (head, error) {
	var next folderHead
	last := f.last.Load()
	if last != nil {
		next = *last
	}
	err := f.both(
		func() (err error) { next.snapshot, err = f.newest(ctx, snapshotFolder, next.snapshot); return err },
		func() (err error) { next.schema, err = f.newest(ctx, schemaFolder, next.schema); return err },
	)
	if err != nil {
		return head{}, err
	}
	if last == nil || !bytes.Equal(next.snapshot.data, last.snapshot.data) {
		next.commit = &commit{}
		if data := next.snapshot.data; data != nil {
			if next.commit, err = parseCommit(data, f.home.numbered(snapshotFolder, next.snapshot.id)); err != nil {
				return head{}, err
			}
		}
	}
	if next.commit.SchemaID > next.schema.id { // It changed between the two reads.
		if next.schema, err = f.newest(ctx, schemaFolder, next.schema); err != nil {
			return head{}, err
		}
	}
	if next.schema.data == nil {
		return head{}, f.table.undefined()
	}
	if last == nil || !bytes.Equal(next.schema.data, last.schema.data) {
		if next.lineage, err = f.lineage(ctx, next.schema); err != nil {
			return head{}, err
		}
	}
	f.last.Store(&next)
	return next.head, nil
}

// lineage identifies the table by its first schema file, which holds the time of its creation.
func (f *folderFinder) lineage(ctx context.Context, newest numberedFile) (*lineage, error) {
	s, err := parseSchema(newest.data, f.home.numbered(schemaFolder, newest.id))
	if err != nil {
		return nil, err
	}
	first := newest.data
	if newest.id != 0 {
		if first, err = f.home.find(ctx, f.home.numbered(schemaFolder, 0)); err != nil {
			return nil, err
		}
	}
	return &lineage{home: f.home, identity: fmt.Sprintf("%016x", xxh3.Hash(first)), newest: s}, nil
}

// newest returns the last file of a folder, starting from the one that was last before.
func (f *folderFinder) newest(ctx context.Context, folder string, known numberedFile) (numberedFile, error) {
	if known.data != nil {
		if file, ok, err := f.follow(ctx, folder, known.id); ok || err != nil {
			return file, err
		}
	}
	if folder == snapshotFolder {
		hint, err := f.home.find(ctx, objstore.Join(f.home.root, folder, "LATEST"))
		if err != nil {
			return numberedFile{}, err
		}
		if id, err := strconv.ParseInt(string(bytes.TrimSpace(hint)), 10, 64); err == nil {
			if file, ok, err := f.follow(ctx, folder, id); ok || err != nil {
				return file, err
			}
		}
	}
	// A listed file can be gone by the time it is read, and then the listing is out of date.
	const listings = 5
	for attempt := 1; ; attempt++ {
		ids, err := f.home.numbers(ctx, folder)
		if err != nil || len(ids) == 0 {
			return numberedFile{}, err
		}
		id := ids[len(ids)-1]
		data, err := f.home.store.Get(ctx, f.home.numbered(folder, id))
		if !isGone(err) || attempt == listings {
			return numberedFile{id, data}, err
		}
	}
}

// follow looks for the last file at id or just after it.
func (f *folderFinder) follow(ctx context.Context, folder string, id int64) (numberedFile, bool, error) {
	var data, next []byte
	err := f.both(
		func() (err error) { next, err = f.home.find(ctx, f.home.numbered(folder, id+1)); return err },
		func() (err error) { data, err = f.home.find(ctx, f.home.numbered(folder, id)); return err },
	)
	if err == nil && next != nil {
		id, data = id+1, next
		next, err = f.home.find(ctx, f.home.numbered(folder, id+1))
	}
	return numberedFile{id, data}, data != nil && next == nil, err
}

// both makes two requests: at once, where that saves time.
func (f *folderFinder) both(first, second func() error) error {
	if !f.home.store.Remote() {
		if err := first(); err != nil {
			return err
		}
		return second()
	}
	var group errgroup.Group
	group.Go(func() error { return fault.Catch(first) })
	group.Go(func() error { return fault.Catch(second) })
	return group.Wait()
}
