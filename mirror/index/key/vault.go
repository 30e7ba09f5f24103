package key

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"go.uber.org/zap"
)

const (
	// idleAfter is how long Badger stays open unused. While open it polls, and holds memory.
	idleAfter = 10 * time.Second
	// diskReserve is left free, because Badger writes through mappings and a full disk would kill the process.
	diskReserve = 256 << 20
	// collectAfter is how many bytes are dropped between collections of the value log.
	collectAfter = 64 << 20
)

var errVaultClosed = errors.New("the index store is closed")

// Vault keeps index blocks in Badger, which it opens on demand. It holds nothing that cannot be rebuilt,
// so files that Badger cannot open are thrown away.
type Vault struct {
	dir    string
	logger *zap.Logger

	mu      sync.RWMutex // held to read while db is in use
	db      *badger.DB
	closed  bool
	idle    *time.Timer
	used    atomic.Bool
	dropped atomic.Int64
}

// NewVault returns a vault in a directory of the operating system, and touches nothing yet.
func NewVault(dir string, logger *zap.Logger) *Vault { return &Vault{dir: dir, logger: logger} }

// Close closes Badger for good.
func (v *Vault) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	return v.closeLocked()
}

// Drop removes the indexes of the segment with the nonce.
func (v *Vault) Drop(nonce uint64) error {
	return v.remove(binary.BigEndian.AppendUint64(nil, nonce), nil)
}

// Sweep removes all that is not wanted. shelf is the number of a Shelf, or 0 for an Index.
func (v *Vault) Sweep(wanted func(nonce, shelf uint64) bool) error { return v.remove(nil, wanted) }

func (v *Vault) remove(prefix []byte, wanted func(nonce, shelf uint64) bool) error {
	if !v.exists() {
		return nil
	}
	err := v.use(func(db *badger.DB) error {
		batch, txn := db.NewWriteBatch(), db.NewTransaction(false)
		defer batch.Cancel()
		defer txn.Discard()
		it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if name := it.Item().KeyCopy(nil); len(name) < 8 || wanted == nil || !wanted(binary.BigEndian.Uint64(name), shelfOf(name)) {
				v.dropped.Add(it.Item().ValueSize())
				if err := batch.Delete(name); err != nil {
					return err
				}
			}
		}
		return batch.Flush()
	})
	if err != nil || v.dropped.Load() < collectAfter {
		return err
	}
	v.dropped.Store(0)
	return v.collect()
}

// collect reclaims the value log. Badger learns what is garbage only when it compacts its keys, and they
// are so few that it does so only on closing.
func (v *Vault) collect() error {
	v.mu.Lock()
	err := v.closeLocked()
	v.mu.Unlock()
	for err == nil {
		if err = checkDisk(v.dir, 0); err == nil {
			err = v.use(func(db *badger.DB) error { return db.RunValueLogGC(0.5) })
		}
	}
	if errors.Is(err, badger.ErrNoRewrite) {
		return nil
	}
	return err
}

func (v *Vault) read(name []byte, decode func(value []byte) error) error {
	if !v.exists() {
		return badger.ErrKeyNotFound
	}
	return v.use(func(db *badger.DB) error {
		return db.View(func(txn *badger.Txn) error {
			item, err := txn.Get(name)
			if err != nil {
				return err
			}
			// Badger logs a value that it cannot read, and passes on no bytes; the checksum catches that.
			return item.Value(decode)
		})
	})
}

// write stores the values that fill puts, which come to about size bytes.
func (v *Vault) write(size int, fill func(put func(name, value []byte) error) error) error {
	if err := checkDisk(v.dir, size); err != nil {
		return err
	}
	return v.use(func(db *badger.DB) error {
		batch := db.NewWriteBatch()
		defer batch.Cancel()
		if err := fill(batch.Set); err != nil {
			return err
		}
		return batch.Flush()
	})
}

func (v *Vault) report(err error) {
	v.logger.Warn("the index store failed; the index is built from its segment", zap.Error(err))
}

func (v *Vault) exists() bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.db != nil {
		return true
	}
	_, err := os.Stat(v.dir)
	return err == nil
}

func (v *Vault) use(action func(*badger.DB) error) error {
	for {
		v.mu.RLock()
		if v.db != nil {
			defer v.mu.RUnlock()
			v.used.Store(true)
			return guarded(func() error { return action(v.db) })
		}
		v.mu.RUnlock()
		if err := v.open(); err != nil {
			return err
		}
	}
}

func (v *Vault) open() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.closed:
		return errVaultClosed
	case v.db != nil:
		return nil
	}
	if err := checkDisk(v.dir, 0); err != nil {
		return err
	}
	if err := guarded(v.openLocked); err != nil {
		v.logger.Warn("discarding the index store, which will be rebuilt", zap.String("dir", v.dir), zap.Error(err))
		if err := errors.Join(os.RemoveAll(v.dir), guarded(v.openLocked)); err != nil {
			return err
		}
	}
	v.idle = time.AfterFunc(idleAfter, v.closeIfIdle)
	return nil
}

func (v *Vault) openLocked() error {
	settings := badger.DefaultOptions(v.dir).WithLogger(nil).WithMetricsEnabled(false).
		WithBypassLockGuard(true).WithDetectConflicts(false).
		WithMemTableSize(2 << 20).WithNumMemtables(2).WithNumCompactors(2).WithCompactL0OnClose(true).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithValueThreshold(1 << 10).WithValueLogFileSize(64 << 20).
		WithChecksumVerificationMode(options.OnTableAndBlockRead).WithVerifyValueChecksum(true)
	if err := checkFiles(settings); err != nil {
		return err
	}
	db, err := badger.Open(settings)
	if err == nil {
		v.db = db // a failed Open may return a DB as well
	}
	return err
}

func (v *Vault) closeIfIdle() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.db != nil && v.used.Swap(false) {
		v.idle.Reset(idleAfter)
	} else if err := v.closeLocked(); err != nil {
		v.report(err)
	}
}

func (v *Vault) closeLocked() error {
	db := v.db
	if db == nil {
		return nil
	}
	v.db = nil
	v.idle.Stop()
	return guarded(db.Close)
}

// checkFiles finds damage before Badger does. A failed Open leaks goroutines, and a damaged table panics
// on one of Badger's own, where it could not be recovered.
func checkFiles(settings badger.Options) error {
	// Nothing is encrypted, so a new registry of keys serves as well as the old.
	if err := os.RemoveAll(filepath.Join(settings.Dir, badger.KeyRegistryFileName)); err != nil {
		return err
	}
	file, err := os.Open(filepath.Join(settings.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, settings.ExternalMagicVersion, settings)
	for id := range manifest.Tables {
		err = errors.Join(err, checkTable(settings.Dir, id))
	}
	return err
}

func checkTable(dir string, id uint64) error {
	data, err := os.ReadFile(table.NewFilename(id, dir))
	if err != nil {
		return err
	}
	t, err := table.OpenInMemoryTable(data, id, &table.Options{})
	if err != nil {
		return err
	}
	return t.VerifyChecksum()
}

func checkDisk(dir string, size int) error {
	usage, err := vfs.Default.GetDiskUsage(filepath.Dir(dir))
	if err == nil && usage.AvailBytes < diskReserve+2*uint64(size) {
		return fmt.Errorf("only %d bytes of disk are free", usage.AvailBytes)
	}
	return err
}

// guarded turns Badger's panics and faults on damaged files into errors.
func guarded(action func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("badger: %v", r)
		}
	}()
	return action()
}
