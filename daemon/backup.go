package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon/backup"
	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/commitlog"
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
	place, err := backup.At(location, options)
	if err != nil {
		return "", err
	}
	if !d.backingUp.TryLock() {
		return "", sqlerr.New(sqlerr.ObjectInUse, "another backup is running")
	}
	defer d.backingUp.Unlock()
	m, sent, err := place.Save(ctx, d.identity, func(add func(string, io.Reader) error) error {
		if journal, err := os.Open(d.path(initFile)); err == nil {
			if err := errors.Join(add(initFile, journal), journal.Close()); err != nil {
				return err
			}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return d.store.Export(func(name string, content io.Reader) error { return add(path.Join(storeDir, name), content) })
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
}

// Restore fills an empty data directory from a backup, and returns a line on each thing that it did.
func Restore(ctx context.Context, dataDir string, options RestoreOptions) (report []string, err error) {
	place, err := backup.At(options.Location, options.Storage)
	if err != nil {
		return nil, err
	}
	m, err := place.Find(ctx, options.Name)
	if err != nil {
		return nil, err
	}
	staging, err := claimEmpty(dataDir)
	if err != nil {
		return nil, err
	}
	if err = place.Load(ctx, m, staging); err == nil && options.TakeOver {
		err = writeFile(filepath.Join(staging, identityFile), m.Identity+"\n")
	} else if err == nil {
		report, err = detach(ctx, filepath.Join(staging, storeDir))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(staging))
	}
	return append([]string{fmt.Sprintf("restored backup %s: %s", m.Name, humanize.IBytes(uint64(m.Size())))}, report...), moveUp(staging)
}

// claimEmpty returns a new directory for a restore, in a data directory that has nothing else.
func claimEmpty(dataDir string) (staging string, err error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dataDir)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != "lost+found" }) {
		return "", fmt.Errorf("%s is not empty", dataDir)
	}
	staging = filepath.Join(dataDir, restoringDir)
	return staging, os.Mkdir(staging, 0o700)
}

func detach(ctx context.Context, dir string) (report []string, err error) {
	store, err := mirror.Open(dir, mirror.Options{Memory: memory.NewBudget(minMemoryLimit)})
	if err != nil {
		return nil, err
	}
	report, err = incremental.Detach(ctx, store)
	return report, errors.Join(err, store.Close())
}

// moveUp replaces a directory by its entries.
func moveUp(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	parent := filepath.Dir(dir)
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(dir, entry.Name()), filepath.Join(parent, entry.Name())); err != nil {
			return err
		}
	}
	return errors.Join(os.Remove(dir), commitlog.SyncDir(vfs.Default, parent))
}

func refuseHalfRestored(dataDir string) error {
	if _, err := os.Stat(filepath.Join(dataDir, restoringDir)); err == nil {
		return fmt.Errorf("a restore into %s has not finished: wait for it, or empty the directory and restore again", dataDir)
	}
	return nil
}

// Check verifies the data directory of a daemon that is not running, and changes nothing in it.
func Check(ctx context.Context, config Config) (*mirror.Report, error) {
	if err := refuseHalfRestored(config.DataDir); err != nil {
		return nil, err
	}
	return mirror.Verify(ctx, filepath.Join(config.DataDir, storeDir), memory.NewBudget(int64(config.MemoryLimit)/2))
}
