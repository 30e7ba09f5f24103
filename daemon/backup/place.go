// Package backup keeps sets of files in a folder or in S3.
//
// A file is cut into chunks, each stored under its SHA-256, so a chunk that the place already has is not sent again. A
// manifest lists the files of one backup, and is written after all their chunks: a backup with no manifest does not exist.
package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	format = 1

	chunksFolder, manifestsFolder = "chunks", "manifests"
	nameLayout                    = "20060102T150405.000Z"

	chunkSize = 8 << 20
	// transfers is how many chunks are in memory at once.
	transfers = 4
)

// Manifest describes one backup.
type Manifest struct {
	Format int `json:"format"`
	// Name is the time at which the backup began. Later backups have greater names.
	Name string `json:"name"`
	// Identity is that of the data directory.
	Identity string `json:"identity"`
	Files    []File `json:"files"`
}

// File is a file of a backup. Each of its chunks but the last is full.
type File struct {
	Path   string   `json:"path"`
	Size   int64    `json:"size"`
	Chunks []string `json:"chunks"`
}

// Size returns the bytes in all the files.
func (m *Manifest) Size() (size int64) {
	for _, file := range m.Files {
		size += file.Size
	}
	return size
}

// Place holds the backups of one data directory.
type Place struct {
	store    objstore.Store
	location string
	// disk holds a place that is a folder, and what is loaded.
	disk vfs.FS
}

// At returns the place at an absolute path or an s3:// URL, with the options that package objstore reads.
func At(disk vfs.FS, location string, options map[string]string) (*Place, error) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(objstore.OptionNames, name) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", name).
				WithHint("A location takes %s.", strings.Join(objstore.OptionNames, ", "))
		}
	}
	parsed, err := objstore.ParseOptions(options)
	if err != nil {
		return nil, err
	}
	parsed.FS = disk
	store, err := objstore.Open(location, parsed)
	if err != nil {
		return nil, err
	}
	if !store.Remote() {
		location = filepath.Clean(strings.TrimPrefix(location, "file:"))
	}
	return &Place{store, location, disk}, nil
}

func (p *Place) join(names ...string) string { return objstore.Join(p.location, names...) }

// makeFolders keeps other users out of a local place, since a backup has every row and credential.
func (p *Place) makeFolders() error {
	if p.store.Remote() {
		return nil
	}
	err := errors.Join(durable.MakeDir(p.disk, p.join(chunksFolder), 0o700), durable.MakeDir(p.disk, p.join(manifestsFolder), 0o700))
	return durable.Failure(err, "write to "+p.location)
}

// sync makes the entries of a folder durable.
func (p *Place) sync(folder string) error {
	if p.store.Remote() {
		return nil
	}
	return durable.Failure(durable.SyncDir(p.disk, p.join(folder)), "sync "+p.location)
}

// names lists the backups, oldest first.
func (p *Place) names(ctx context.Context) (names []string, err error) {
	objects, err := p.store.List(ctx, p.join(manifestsFolder), false)
	for _, object := range objects {
		if _, err := time.Parse(nameLayout, path.Base(object.Location)); err == nil {
			names = append(names, path.Base(object.Location))
		}
	}
	return names, err
}

// chunks returns the size of each chunk that the place has.
func (p *Place) chunks(ctx context.Context) (map[string]int64, error) {
	objects, err := p.store.List(ctx, p.join(chunksFolder), false)
	sizes := map[string]int64{}
	for _, object := range objects {
		if name := path.Base(object.Location); isDigest(name) {
			sizes[name] = object.Size
		}
	}
	return sizes, err
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func isDigest(name string) bool {
	sum, err := hex.DecodeString(name)
	return err == nil && len(sum) == sha256.Size
}

func (p *Place) write(ctx context.Context, m *Manifest) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return p.store.Put(ctx, p.join(manifestsFolder, m.Name), append([]byte(digest(body)+"\n"), body...))
}

func (p *Place) read(ctx context.Context, name string) (*Manifest, error) {
	location, m := p.join(manifestsFolder, name), new(Manifest)
	data, err := p.store.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	switch {
	case string(sum) != digest(body) || json.Unmarshal(body, m) != nil:
		return nil, sqlerr.New(sqlerr.DataCorrupted, "%s fails its checksum", location)
	case m.Format != format:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has format %d, and this tarn reads format %d", location, m.Format, format)
	}
	for _, file := range m.Files {
		if !filepath.IsLocal(file.Path) || file.Size < 0 || int64(len(file.Chunks)) != (file.Size+chunkSize-1)/chunkSize ||
			slices.ContainsFunc(file.Chunks, func(name string) bool { return !isDigest(name) }) {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "%s has an invalid entry for %q", location, file.Path)
		}
	}
	return m, nil
}

// Find returns the backup with a name, or the latest if that is empty.
func (p *Place) Find(ctx context.Context, name string) (*Manifest, error) {
	switch names, err := p.names(ctx); {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, sqlerr.New(sqlerr.UndefinedFile, "%s has no complete backup", p.location)
	case name == "":
		name = names[len(names)-1]
	case !slices.Contains(names, name):
		return nil, sqlerr.New(sqlerr.UndefinedFile, "%s has no backup %q, only %s", p.location, name, strings.Join(names, ", "))
	}
	return p.read(ctx, name)
}
