// Package mirror is the table store.
//
// A Version is an immutable state of the catalog and of every table. A table in it is a Snapshot: a list
// of segments, each with the set of its rows that are live. A Txn is a private overlay on a version.
// To commit, it
//
//  1. writes its large segments to files, and syncs them;
//  2. takes the gate, rebases on the latest version, and queues the difference as one record;
//  3. lets go of the gate, and writes the queue to the commit log, or waits for whoever is doing so;
//  4. makes the version visible.
//
// These things hold:
//
//  1. No reader sees a version before its record is durable.
//  2. A segment's file is durable before a record names it, and stays while any version or transaction
//     holds the segment.
//  3. A row that is not live in one version is live in no later one. An update adds a row under the same id.
//  4. A row that is live both in a table and in a follower's pin of it is in the same segment in both, so
//     the change between them is a difference of sets. Compaction moves pins along with the table.
//  5. Indexes belong to segments, and can always be rebuilt from them.
//
// docs/formats.md describes the files.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/commitlog"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/remote"
	"github.com/tarndb/tarn/mirror/segment"
)

// Options configures a Store. The zero value is ready to use.
type Options struct {
	// FS holds the store's files. Nil means the operating system's. On any other, such as vfs.NewMem(),
	// there is no Badger, and indexes are kept in memory alone.
	FS     vfs.FS
	Logger *zap.Logger
	Memory *memory.Budget
	// Cache configures the reading of cold segments.
	Cache remote.Options
	// Shrink, if above 1, divides the sizes and times at which the store writes files, checkpoints, merges and indexes,
	// so that a test of few rows meets them all.
	Shrink int
	// Outbox, if not nil, ships every commit before it is visible.
	Outbox Outbox
	// Follow opens a replica, which builds indexes, and takes no commit but a Receiver's.
	Follow bool

	// Tests set these.
	limits      *limits
	indexDir    string
	openObjects func(location string, options objstore.Options) (objstore.Store, error)
}

// Store holds every table of one data directory. It is safe for concurrent use.
type Store struct {
	fs     vfs.FS
	dir    string
	logger *zap.Logger
	memory *memory.Budget
	limits limits
	lock   io.Closer
	vault  *key.Vault // may be nil
	cache  *key.Cache
	blocks *segment.Cache
	// coldCache keeps what is read of cold segments.
	coldCache   *remote.Cache
	tablespaces tablespaces

	// The last catalog ID, row id, and serial given out. Serials name segments and stamp writes.
	lastID, lastRowID, lastSerial atomic.Uint64
	// spareBuffers is indexed by table ID, so that a buffer mostly returns to a table that it suits.
	spareBuffers [32]sync.Pool

	counters counters
	timeline timeline

	// follows says that the store is a replica. outbox is set in a store that ships.
	follows bool
	outbox  Outbox
	// resident has each segment whose file is in use or yet to be removed, by serial.
	resident sync.Map

	// gate is held by the one commit that is choosing its place in history.
	gate chan struct{}
	// logMu is held while the log is written, and guards log and doubtful.
	logMu sync.Mutex
	log   *commitlog.Log
	// doubtful holds the versions of failed commits, whose records may be on disk even so.
	doubtful []*Version

	mu      sync.Mutex
	visible *Version
	queue   []*pendingCommit
	changed chan struct{}
	closed  bool
	// halted is why the store takes no commit.
	halted error

	compactor compactor
	paces     paces
	builders  map[catalog.IndexMethod]*builder
	janitor   janitor
	stop      context.CancelFunc
	workers   sync.WaitGroup
}

// Open opens the store in dir, making it if need be.
func Open(dir string, options Options) (*Store, error) {
	s, err := newStore(dir, options)
	if err == nil {
		err = s.lockDir()
	}
	if err != nil {
		return nil, ioError(err, "open the data directory")
	}
	if err := s.recover(); err != nil {
		return nil, ioError(errors.Join(err, s.log.Close(), s.lock.Close()), "open the data directory")
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(remote.Impatient(context.Background()))
	s.workers.Go(func() { s.runJanitor(ctx) })
	s.workers.Go(func() { s.runMovers(ctx) })
	if !s.limits.manual {
		s.workers.Go(func() { s.runSmallMerges(ctx) })
		s.workers.Go(func() { s.runUpkeep(ctx) })
	}
	return s, nil
}

func newStore(dir string, options Options) (s *Store, err error) {
	s = &Store{
		fs: cmp.Or(options.FS, vfs.Default), dir: dir, logger: cmp.Or(options.Logger, zap.NewNop()), memory: options.Memory,
		limits: *cmp.Or(options.limits, limitsFor(options.Memory).shrunk(options.Shrink)),
		gate:   make(chan struct{}, 1), changed: make(chan struct{}),
		counters: counters{live: map[catalog.ID]*counter{}, logged: map[catalog.ID]mark{}},
	}
	if s.follows, s.outbox = options.Follow, options.Outbox; s.follows {
		s.halted = errFollows
	}
	if s.fs == vfs.Default {
		// A process can tell that it holds a lock only by the lock's name.
		if s.dir, err = filepath.Abs(dir); err != nil {
			return nil, err
		}
		options.indexDir = filepath.Join(s.dir, vaultName)
	}
	if options.indexDir != "" {
		s.vault = key.NewVault(options.indexDir, s.logger)
	}
	s.cache = key.NewCache(s.limits.indexBytes, s.memory, s.vault)
	s.blocks = segment.NewCache(s.limits.blockBytes, s.memory)
	s.log = commitlog.New(s.fs, s.dir)
	s.janitor.wake = make(chan struct{}, 1)
	s.compactor.turn = make(chan struct{}, 1)
	s.startIndexers()
	s.prepareTablespaces(options)
	return s, nil
}

func (s *Store) lockDir() error {
	if _, err := commitlog.Check(s.fs, s.dir); err != nil {
		return err
	}
	if err := durable.MakeDir(s.fs, s.segmentDir(), 0o700); err != nil {
		return err
	}
	return s.takeLock()
}

func (s *Store) takeLock() (err error) {
	s.lock, err = s.fs.Lock(s.fs.PathJoin(s.dir, "LOCK"))
	if _, isErrno := errors.AsType[syscall.Errno](err); err != nil && (!isErrno || errors.Is(err, syscall.EAGAIN)) {
		return sqlerr.New(sqlerr.ObjectInUse, "data directory %s is in use by another tarn", s.dir).
			WithDetail("%v", err).WithHint("Stop the other tarn, or choose another --data-dir.")
	}
	return err
}

// Pin returns the latest durable version, which the caller releases.
func (s *Store) Pin() *Version {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return s.emptyVersion()
	}
	s.visible.refs.Add(1)
	return s.visible
}

// Changed returns a channel that is closed at the next commit. Call it before Pin.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// Close stops the store, after any commit in progress. Versions that are still pinned stay readable; a
// version pinned afterwards is empty, and commits fail.
func (s *Store) Close() error {
	s.stop()
	s.workers.Wait()
	if err := s.returnSpareValues(); err != nil {
		s.logger.Warn("sequences will skip some values after the next start", zap.Error(err))
	}
	s.gate <- struct{}{}
	defer func() { <-s.gate }()
	s.logMu.Lock()
	defer s.logMu.Unlock()
	s.flushLocked()

	s.mu.Lock()
	closed := s.closed
	s.closed = true
	s.mu.Unlock()
	if closed {
		return nil
	}
	s.retireJanitor()
	err := errors.Join(s.closeIndexers(), s.log.Close(), s.coldCache.Close())
	s.visible.Release()
	s.releaseDoubtfulLocked()
	if s.vault != nil {
		s.vault.Close()
	}
	return errors.Join(err, s.lock.Close())
}

// ioError gives a failure of the file system its SQLSTATE, and leaves other errors alone.
func ioError(err error, action string) error { return durable.Failure(err, action) }
