package backup

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Load durably writes the files of a backup beneath a directory, verifying each chunk.
func (p *Place) Load(ctx context.Context, m *Manifest, dir string) error {
	var folders []string
	for _, file := range m.Files {
		if folder := filepath.Dir(filepath.Join(dir, file.Path)); !slices.Contains(folders, folder) {
			if err := durable.MakeDir(p.disk, folder, 0o700); err != nil {
				return err
			}
			folders = append(folders, folder)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, file := range m.Files {
		group.Go(func() error { return p.loadFile(ctx, file, filepath.Join(dir, file.Path)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, folder := range folders {
		if err := durable.SyncDir(p.disk, folder); err != nil {
			return err
		}
	}
	return nil
}

func (p *Place) loadFile(ctx context.Context, file File, path string) (err error) {
	out, err := p.disk.Create(path, vfs.WriteCategoryUnspecified)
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
