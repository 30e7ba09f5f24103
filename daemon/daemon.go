// Package daemon connects the store, maintenance and the query engine, and serves them. Open runs the
// whole of tarn inside a Go program:
//
//	config := daemon.DefaultConfig()
//	config.Listen, config.HTTP, config.EmbeddedKafka = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
//	d, err := daemon.Open(ctx, config)
//	...
//	defer d.Close()
//	conn, err := pgx.Connect(ctx, d.URL())
package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon/console"
	"github.com/tarndb/tarn/daemon/replication"
	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/shared"
	"github.com/tarndb/tarn/query"
	_ "github.com/tarndb/tarn/query/function/roaringfn" // registers the functions that PostgreSQL has as an extension
	"github.com/tarndb/tarn/query/indexinfo"
	"github.com/tarndb/tarn/query/lakeinfo"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/pgcatalog"
	"github.com/tarndb/tarn/query/pgwire"
	"github.com/tarndb/tarn/query/storageinfo"
	"github.com/tarndb/tarn/query/system"
)

// What a data directory holds.
const (
	storeDir     = "store"
	spillDir     = "spill"
	kafkaDir     = "kafka"
	passwordFile = "password"
	addressFile  = "address"
	historyFile  = "refreshes"
	identityFile = "identity"
	streamFile   = "stream"
)

// Daemon is a running tarn.
type Daemon struct {
	config     Config // with the password and the addresses that are in use
	logger     *zap.Logger
	memory     *memory.Budget
	store      *mirror.Store
	identity   string
	shared     *shared.Location // may be nil
	maintainer *incremental.Engine
	engine     *query.Engine
	// engineOptions made engine.
	engineOptions query.Options
	// A daemon that ships has a writer, and one that follows has a replica. Either is its member.
	writer  *replication.Writer
	replica *replication.Replica
	member  replication.Member

	ready     atomic.Bool
	failed    chan error
	backingUp sync.Mutex
	closers   []func() error // in the order of opening
	// tls is nil if no certificate is configured.
	tls       *tls.Config
	closeOnce func() error
}

// Open starts a daemon, and returns once it serves queries. Port 0 in an address picks a free port. The
// context bounds only the start.
func Open(ctx context.Context, config Config) (*Daemon, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	logger, err := config.logger()
	if err != nil {
		return nil, err
	}
	d := &Daemon{config: config, logger: logger, failed: make(chan error, 1)}
	if d.shared, err = config.Sharing.Open(); err != nil {
		return nil, err
	}
	d.closeOnce = sync.OnceValue(d.close)
	d.memory = config.budget()
	go parse.Warm()

	// The store comes first, since its lock keeps a second daemon away from every other file.
	openStore, replicate := func() error { return d.openStore(ctx) }, func() error { return d.replicate(ctx) }
	for _, step := range []func() error{d.loadTLS, openStore, d.settleIdentity, d.settlePassword, replicate, d.startBroker, d.startEngines, d.serveHTTP} {
		if err := step(); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	if err := d.serveSQL(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if err := d.serveFlight(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.ready.Store(true)
	logger.Info("ready", zap.String("listen", d.Address()), zap.String("http", d.HTTPAddress()), zap.String("console", d.ConsoleURL()),
		zap.Strings("brokers", d.Brokers()), zap.String("data_dir", config.DataDir))
	return d, nil
}

// Address returns the host:port on which PostgreSQL clients connect.
func (d *Daemon) Address() string { return d.config.Listen }

// HTTPAddress returns the host:port of the console and of the health and metrics endpoints.
func (d *Daemon) HTTPAddress() string { return d.config.HTTP }

// Brokers returns the Kafka brokers that the daemon reads from: the embedded one, if it runs.
func (d *Daemon) Brokers() []string { return slices.Clone(d.config.Brokers) }

// Password returns the password of the user tarn.
func (d *Daemon) Password() string { return d.config.Password }

// URL returns a connection string for PostgreSQL clients, password included.
func (d *Daemon) URL() string { return connectionURL(d.Address(), user, d.Password()) }

// Failed delivers the error if the daemon can no longer accept connections, or has been fenced. The caller then closes it.
func (d *Daemon) Failed() <-chan error { return d.failed }

// Close cancels running statements, stops ingestion and refreshes, and closes the store. It may be called
// more than once.
func (d *Daemon) Close() error { return d.closeOnce() }

func (d *Daemon) close() error {
	wasReady := d.ready.Swap(false)
	if d.writer != nil && wasReady {
		defer time.AfterFunc(shutdownPatience, d.writer.Abandon).Stop()
	} else if d.writer != nil {
		d.writer.Abandon()
	}
	var errs []error
	for _, closer := range slices.Backward(d.closers) {
		errs = append(errs, closer())
	}
	if wasReady {
		d.logger.Info("stopped")
	}
	return errors.Join(errs...)
}

func (d *Daemon) onClose(closer func() error) { d.closers = append(d.closers, closer) }

func (d *Daemon) path(name string) string { return filepath.Join(d.config.DataDir, name) }

// serve runs a server's accept loop, which returns nil when the server is closed.
func (d *Daemon) serve(name string, loop func() error) {
	go func() {
		if err := loop(); err != nil {
			select {
			case d.failed <- fmt.Errorf("serve %s: %w", name, err):
			default:
			}
		}
	}()
}

func (d *Daemon) openStore(ctx context.Context) (err error) {
	if err := durable.MakeDir(d.config.disk(), d.config.DataDir, 0o700); err != nil {
		return fmt.Errorf("make the data directory: %w", err)
	}
	if err := refuseHalfRestored(d.config.disk(), d.config.DataDir); err != nil {
		return err
	}
	options, err := d.chooseRole(ctx, mirror.Options{
		FS: d.config.disk(), Logger: d.logger.Named("store"), Memory: d.memory, Shrink: d.config.Shrink, Cache: d.config.cache(),
	})
	if err == nil {
		d.store, err = mirror.Open(d.path(storeDir), options)
	}
	if err != nil {
		return fmt.Errorf("open %s: %w", d.config.DataDir, err)
	}
	d.onClose(d.store.Close)
	return nil
}

// budget leaves a quarter of the memory limit for garbage, stacks and connection buffers.
func (c *Config) budget() *memory.Budget { return memory.NewBudget(int64(c.MemoryLimit) / 4 * 3) }

func clearSpill(dir string) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return fmt.Errorf("clear temporary files: %w", err)
	}
	return nil
}

func (d *Daemon) startEngines() error {
	spill := d.path(spillDir)
	if err := clearSpill(spill); err != nil {
		return err
	}
	schemas, err := d.config.SchemaRegistry.load()
	if err != nil {
		return err
	}
	kafka := d.config.KafkaConfig()
	kafka.Registry = schemas
	lakes := warehouse.New(d.memory)
	maintaining := incremental.Options{
		Store: d.store, Kafka: kafka, Memory: d.memory, SpillDir: spill, Logger: d.logger,
		HistoryFile: d.path(historyFile), FS: d.config.disk(), Lakes: lakes, Identity: d.identity,
	}
	if d.replica != nil {
		maintaining.Writer = d.replica
	} else {
		d.connectWorkers(&maintaining)
	}
	d.maintainer = incremental.New(maintaining)
	d.onClose(func() error { d.maintainer.Close(); return nil })
	if d.writer != nil {
		stop := d.writer.Announce(d.maintainer.Bulletin)
		d.onClose(func() error { stop(); return nil })
	}
	d.engineOptions = query.Options{
		Store: d.store, Maintainer: d.maintainer, Lakes: lakes, Memory: d.memory, SpillDir: spill, Logger: d.logger.Named("query"),
		Password: d.config.Password, SlowStatement: d.config.SlowStatement, Backup: d.takeBackup,
		System: system.New(pgcatalog.Tables(), indexinfo.Tables(), storageinfo.Tables(), storageinfo.Tablespaces(d.store), lakeinfo.Tables(),
			console.Tables(), replication.Tables(d.member), d.maintainer.SystemTables()),
	}
	d.engine = query.NewEngine(d.engineOptions)
	return d.engine.DropTemporaryTables(context.Background())
}

// serveSQL claims the address at once, and accepts on it only after the init file has run.
func (d *Daemon) serveSQL(ctx context.Context) error {
	listener, err := d.listen(d.config.Listen)
	if err != nil {
		return fmt.Errorf("listen for PostgreSQL clients: %w", err)
	}
	d.config.Listen = listener.Addr().String()
	if err := d.runInit(ctx); err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := d.config.writeLine(addressFile, d.config.Listen); err != nil { // A full disk must not keep queries out.
		d.logger.Warn("commands will not find this daemon by its data directory", zap.Error(errors.Join(err, d.config.disk().RemoveAll(d.path(addressFile)))))
	}
	server := d.newSQLServer(d.engine)
	d.serve("PostgreSQL clients", func() error { return server.Serve(listener) })
	d.onClose(func() error { return errors.Join(server.Close(), d.config.disk().RemoveAll(d.path(addressFile))) })
	return nil
}

func (d *Daemon) newSQLServer(engine *query.Engine) *pgwire.Server {
	return pgwire.NewServer(engine, pgwire.Options{
		TLS: d.tls, AllowPlaintext: d.config.AllowPlaintext, LoginTimeout: d.config.LoginTimeout,
		MaxConnections: d.config.MaxConnections, Logger: d.logger.Named("pgwire"),
	})
}
