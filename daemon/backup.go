package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon/backup"
	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// restoringDir holds a restore until it is whole. No daemon starts while it is there.
const restoringDir = "restoring"

// takeBackup is what CALL tarn.backup does.
func (d *Daemon) takeBackup(ctx context.Context, location string, options map[string]string) (summary string, err error) {
	keep := 0
	if text, given := options["keep"]; given {
		if keep, err = strconv.Atoi(text); err != nil || keep < 1 {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "keep must be at least 1, not %q", text)
		}
		delete(options, "keep")
	}
	place, err := backup.At(d.config.disk(), location, options)
	if err != nil {
		return "", err
	}
	if !d.backingUp.TryLock() {
		return "", sqlerr.New(sqlerr.ObjectInUse, "another backup is running")
	}
	defer d.backingUp.Unlock()
	m, sent, err := place.Save(ctx, d.identity, func(add func(string, io.Reader) error) error {
		return d.store.Export(ctx, func(name string, content io.Reader) error { return add(path.Join(storeDir, name), content) })
	})
	if err != nil {
		return "", err
	}
	d.logger.Info("made a backup", zap.String("name", m.Name), zap.Int64("bytes", m.Size()), zap.Int64("sent", sent))
	if keep > 0 {
		if err := place.Prune(ctx, keep); err != nil {
			return "", sqlerr.Prefix(err, "backup %s is complete, but older ones could not be removed", m.Name)
		}
	}
	return fmt.Sprintf("backup %s is complete: %s, of which %s is new", m.Name, humanize.IBytes(uint64(m.Size())), humanize.IBytes(uint64(sent))), nil
}

// RestoreOptions says what Restore reads.
type RestoreOptions struct {
	// Location is an absolute path or an s3:// URL, and Storage has the options of an external database that reach it.
	Location string
	Storage  map[string]string
	// Name chooses a backup other than the latest.
	Name string
	// TakeOver keeps the original's identity, sinks and pins. The original must never run again.
	TakeOver bool
	// FS is as in Config.
	FS vfs.FS
}

// Restore fills an empty data directory from a backup, and returns a line on each thing that it did.
func Restore(ctx context.Context, dataDir string, options RestoreOptions) (report []string, err error) {
	disk := cmp.Or(options.FS, vfs.Default)
	place, err := backup.At(disk, options.Location, options.Storage)
	if err != nil {
		return nil, err
	}
	m, err := place.Find(ctx, options.Name)
	if err != nil {
		return nil, err
	}
	staging, err := claimEmpty(disk, dataDir)
	if err != nil {
		return nil, err
	}
	if err = place.Load(ctx, m, staging); err == nil && options.TakeOver {
		err = durable.WriteSealed(disk, filepath.Join(staging, identityFile), []byte(m.Identity))
	} else if err == nil {
		report, err = detach(ctx, disk, filepath.Join(staging, storeDir))
	}
	if err != nil {
		return nil, errors.Join(err, disk.RemoveAll(staging))
	}
	return append([]string{fmt.Sprintf("restored backup %s: %s", m.Name, humanize.IBytes(uint64(m.Size())))}, report...), moveUp(disk, staging)
}

// claimEmpty returns a new directory for a restore, in a data directory that has nothing else.
func claimEmpty(disk vfs.FS, dataDir string) (staging string, err error) {
	if err := durable.MakeDir(disk, dataDir, 0o700); err != nil {
		return "", err
	}
	names, err := disk.List(dataDir)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
		return "", fmt.Errorf("%s is not empty", dataDir)
	}
	staging = filepath.Join(dataDir, restoringDir)
	return staging, durable.MakeDir(disk, staging, 0o700)
}

func detach(ctx context.Context, disk vfs.FS, dir string) (report []string, err error) {
	store, err := mirror.Open(dir, mirror.Options{FS: disk, Memory: memory.NewBudget(minMemoryLimit)})
	if err != nil {
		return nil, err
	}
	report, err = incremental.Detach(ctx, store)
	return report, errors.Join(err, store.Close())
}

// moveUp replaces a directory by its entries.
func moveUp(disk vfs.FS, dir string) error {
	names, err := disk.List(dir)
	if err != nil {
		return err
	}
	parent := filepath.Dir(dir)
	for _, name := range names {
		if err := disk.Rename(filepath.Join(dir, name), filepath.Join(parent, name)); err != nil {
			return err
		}
	}
	// The directory marks the restore as unfinished, so it goes only once the moves are durable.
	if err := durable.SyncDir(disk, parent); err != nil {
		return err
	}
	return errors.Join(disk.Remove(dir), durable.SyncDir(disk, parent))
}

func refuseHalfRestored(disk vfs.FS, dataDir string) error {
	if _, err := disk.Stat(filepath.Join(dataDir, restoringDir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("a restore into %s has not finished: wait for it, or empty the directory and restore again", dataDir)
}

// Check verifies the data directory of a daemon that is not running, and changes nothing in it.
func Check(ctx context.Context, config Config) (*mirror.Report, error) {
	if err := refuseHalfRestored(config.disk(), config.DataDir); err != nil {
		return nil, err
	}
	options := mirror.Options{FS: config.disk(), Memory: memory.NewBudget(int64(config.MemoryLimit) / 2), Cache: config.cache()}
	report, err := mirror.Verify(ctx, filepath.Join(config.DataDir, storeDir), options)
	if err != nil {
		return nil, err
	}
	if _, err := config.readIdentity(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		report.Faults = append(report.Faults, err)
	}
	return report, nil
}
