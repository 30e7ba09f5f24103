package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/commitlog"
)

// Load durably writes the files of a backup beneath a directory, verifying each chunk.
func (p *Place) Load(ctx context.Context, m *Manifest, dir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, file := range m.Files {
		group.Go(func() error { return p.loadFile(ctx, file, filepath.Join(dir, file.Path)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return commitlog.SyncDir(vfs.Default, path)
	})
}

func (p *Place) loadFile(ctx context.Context, file File, path string) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	for _, chunk := range file.Chunks {
		location := p.join(chunksFolder, chunk)
		data, err := p.store.Get(ctx, location)
		if err != nil {
			return sqlerr.Prefix(err, "read %s", file.Path)
		}
		if digest(data) != chunk {
			return sqlerr.New(sqlerr.DataCorrupted, "%s, which is part of %s, fails its checksum", location, file.Path)
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	return out.Sync()
}
