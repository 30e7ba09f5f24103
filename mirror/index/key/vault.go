package key

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/durable"
)

const (
	// idleAfter is how long Badger stays open unused. While open it polls, and holds memory.
	idleAfter = 10 * time.Second
	// diskReserve is left free, because Badger writes through mappings and a full disk would kill the process.
	// It writes on closing too, for which it needs closingRoom.
	diskReserve, closingRoom = 256 << 20, 32 << 20
	// closingPatience is how long others wait for Badger to close. It tries for ever to write what it has in memory.
	closingPatience = 20 * time.Second
	// collectAfter is how many bytes are dropped between collections of the value log.
	collectAfter = 64 << 20
)

var (
	errVaultClosed = errors.New("the index store is closed")
	errVaultStuck  = errors.New("the index store has yet to finish closing")
)

// Vault keeps index blocks in Badger, which it opens on demand. It holds nothing that cannot be rebuilt,
// so files that Badger cannot open are thrown away.
type Vault struct {
	dir    string
	logger *zap.Logger

	mu     sync.RWMutex // held to read while db is in use
	db     *badger.DB
	closed bool
	// closing has the outcome of the last closing, if that was not waited for to its end.
	closing chan error
	idle    *time.Timer
	used    atomic.Bool
	dropped atomic.Int64
}

// NewVault returns a vault in a directory of the operating system, and touches nothing yet.
func NewVault(dir string, logger *zap.Logger) *Vault { return &Vault{dir: dir, logger: logger} }

// Close closes Badger for good.
func (v *Vault) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	if err := v.closeLocked(); err != nil {
		v.logger.Warn("the index store was not closed, and is left as a kill would leave it", zap.Error(err))
	}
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
		if err := checkDisk(v.dir, closingRoom); err != nil {
			return err
		}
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
		if err = checkDisk(v.dir, diskReserve); err == nil {
			err = v.use(func(db *badger.DB) error { return db.RunValueLogGC(0.5) })
		}
	}
	// Badger rejects a collection while another runs.
	if errors.Is(err, badger.ErrNoRewrite) || errors.Is(err, badger.ErrRejected) {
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
	if err := checkDisk(v.dir, diskReserve+2*size); err != nil {
		return err
	}
	return v.use(func(db *badger.DB) error {
		batch := db.NewWriteBatch()
		defer batch.Cancel()
		err := fill(func(name, value []byte) error {
			if err := checkDisk(v.dir, diskReserve/2); err != nil { // Others write to the disk meanwhile.
				return err
			}
			return batch.Set(name, value)
		})
		if err != nil {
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
	case v.closing != nil && len(v.closing) == 0:
		return errVaultStuck
	}
	if err := checkDisk(v.dir, diskReserve); err != nil {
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
	} else if err := v.closeLocked(); v.db != nil && !v.closed {
		v.idle.Reset(idleAfter)
	} else if err != nil {
		v.report(err)
	}
}

// closeLocked leaves Badger open if the disk has no room for it to close.
func (v *Vault) closeLocked() error {
	db := v.db
	if db == nil {
		return nil
	}
	if err := checkDisk(v.dir, closingRoom); durable.IsFull(err) {
		return err
	}
	v.idle.Stop()
	_ = os.MkdirAll(v.dir, 0o700) // in case it was deleted
	done := make(chan error, 1)
	go func() { done <- guarded(db.Close) }()
	select {
	case err := <-done:
		v.db, v.closing = nil, nil
		return err
	case <-time.After(closingPatience):
		v.db, v.closing = nil, done
		return errVaultStuck
	}
}

// checkFiles finds damage before Badger does. A failed Open leaks goroutines, and a damaged table panics
// on one of Badger's own, where it could not be recovered.
func checkFiles(settings badger.Options) error {
	// Nothing is encrypted, so a new registry of keys serves as well as the old.
	if err := os.RemoveAll(filepath.Join(settings.Dir, badger.KeyRegistryFileName)); err != nil {
		return err
	}
	if err := checkLogHeaders(settings.Dir); err != nil {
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

// checkLogHeaders requires that each log of values or of a memory table starts with the ID of no key, and has a whole header.
func checkLogHeaders(dir string) error {
	entries, _ := os.ReadDir(dir) // Badger makes the directory, or fails on it.
	for _, entry := range entries {
		if suffix := filepath.Ext(entry.Name()); suffix != ".vlog" && suffix != ".mem" {
			continue
		}
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		header := make([]byte, logHeaderSize)
		_, err = io.ReadFull(file, header)
		if errors.Join(err, file.Close()) != nil || binary.BigEndian.Uint64(header) != 0 {
			return fmt.Errorf("%s has no sound header", entry.Name())
		}
	}
	return nil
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

func checkDisk(dir string, needed int) error {
	usage, err := vfs.Default.GetDiskUsage(filepath.Dir(dir))
	if err == nil && usage.AvailBytes < uint64(needed) {
		return fmt.Errorf("%w: the index store needs %d MiB free", syscall.ENOSPC, needed>>20)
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
