// Package author writes an Iceberg table of format version 2, as its only writer.
//
// The table is laid out as Hadoop's catalog has it. Putting metadata/v<N>.metadata.json is the commit point, and all that it
// names is durable before. So after any error, or a crash, the table is at the last version or the next, and Open finds
// which. Files are removed only when no kept snapshot names them, and only if their names show that this owner wrote them.
package author

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	dataFolder, metadataFolder = "data", "metadata"
	hintName                   = "version-hint.text"
	ownerProperty              = "tarn.owner"
	// versionProperty tells a metadata file of tarn's from one that another writer derived from it.
	versionProperty = "tarn.version"
	// keptVersions is how many metadata files stay beside the current one.
	keptVersions = 10
	// Requests is how many requests to the store may be under way at once.
	Requests = 16
)

var (
	versionName = regexp.MustCompile(`^v([1-9]\d{0,17})\.metadata\.json$`)
	// draftName is that of a file which a crash kept a folder's store from finishing.
	draftName = regexp.MustCompile(`^\.[0-9a-f]{16}\.tmp$`)
)

// Options says where a table is, and who writes it.
type Options struct {
	Store    objstore.Store
	Location string
	// Owner names the writer for life. A table that another made is refused.
	Owner string
	// Confirm is called before a commit and before files are removed, and stops that by failing.
	Confirm func(context.Context) error
}

// Table is an Iceberg table, which need not exist yet. It is for one goroutine. After an error only Tidy may be called.
type Table struct {
	Options
	// version is that of metadata, and is 0 before the first commit. hinted is the one that the hint names.
	version, hinted int64
	metadata        metadata
	manifests       []*manifest
	// retired has the files that the current snapshot does not need, each with the last sequence number that does, or 0.
	retired map[string]int64
	// inDoubt says that a commit may or may not have happened.
	inDoubt bool
}

// Open reads the table at a location, and finds the files that earlier attempts left there.
func Open(ctx context.Context, options Options) (*Table, error) {
	t := &Table{Options: options, retired: map[string]int64{}, metadata: newMetadata(options.Location)}
	var listed []objstore.Object
	for _, folder := range []string{metadataFolder, dataFolder} {
		objects, err := t.Store.List(ctx, objstore.Join(t.Location, folder), false)
		if err != nil {
			return nil, err
		}
		listed = append(listed, objects...)
	}
	for _, object := range listed {
		name := path.Base(object.Location)
		if t.version = max(t.version, versionOf(name)); versionOf(name) == 0 && strings.Contains(name, ".metadata.json") {
			return nil, t.taken("holds an Iceberg table that another program writes")
		}
	}
	if t.version > 0 {
		if err := t.readMetadata(ctx); err != nil {
			return nil, err
		}
	}
	for _, object := range listed {
		name := path.Base(object.Location)
		isOld := versionOf(name) > 0 && versionOf(name) < t.version-keptVersions
		if isOld || strings.HasPrefix(name, t.prefix()) || t.version > 0 && draftName.MatchString(name) {
			t.retired[objstore.Join(t.Location, path.Base(path.Dir(object.Location)), name)] = 0
		}
	}
	return t, t.readSnapshots(ctx)
}

func versionOf(name string) (version int64) {
	if match := versionName.FindStringSubmatch(name); match != nil {
		version, _ = strconv.ParseInt(match[1], 10, 64) // It has at most 18 digits.
	}
	return version
}

func (t *Table) versionPath(version int64) string {
	return objstore.Join(t.Location, metadataFolder, fmt.Sprintf("v%d.metadata.json", version))
}

func (t *Table) hintPath() string { return objstore.Join(t.Location, metadataFolder, hintName) }

// prefix starts the names of the owner's data files and manifests.
func (t *Table) prefix() string { return fmt.Sprintf("tarn-%08x-", uint32(xxh3.HashString(t.Owner))) }

// put writes a new file, which is retired until a commit names it.
func (t *Table) put(ctx context.Context, folder, suffix string, data []byte) (string, error) {
	location := objstore.Join(t.Location, folder, fmt.Sprintf("%s%d-%s%s", t.prefix(), t.metadata.Sequence+1, strings.ToLower(rand.Text()[:16]), suffix))
	t.retired[location] = 0
	return location, t.Store.Put(ctx, location, data)
}

func (t *Table) taken(why string) error {
	return sqlerr.New(sqlerr.ObjectInUse, "%s %s", t.Location, why).WithHint("Choose another publish_location, or empty this one.")
}

func (t *Table) damaged(location string, cause error) error {
	return sqlerr.New(sqlerr.DataCorrupted, "%s is damaged: %w", location, cause).WithHint("Empty %s, and the table is published there anew.", t.Location)
}

func (t *Table) readMetadata(ctx context.Context) error {
	location := t.versionPath(t.version)
	data, err := t.Store.Get(ctx, location)
	if err != nil {
		return err
	}
	m := metadata{}
	if err := json.Unmarshal(data, &m); err != nil {
		return t.damaged(location, err)
	}
	switch owner := m.Properties[ownerProperty]; {
	case owner == "":
		return t.taken("holds an Iceberg table that another program writes")
	case owner != t.Owner:
		return t.taken("holds a table that is published from another data directory")
	case m.Properties[versionProperty] != strconv.FormatInt(t.version, 10):
		return t.taken("has been written by another program")
	case m.Location != t.Location:
		return t.taken("holds a table that was published at " + m.Location)
	case len(m.Snapshots) == 0 || len(m.Schemas) == 0 || slices.Contains(m.Schemas, nil):
		return t.damaged(location, errors.New("it has no snapshot or no schema"))
	}
	t.metadata = m
	hint, err := t.Store.Get(ctx, t.hintPath())
	if string(hint) == m.Properties[versionProperty] {
		t.hinted = t.version
	} else if errors.Is(err, objstore.ErrGone) {
		return nil
	}
	return err
}

// decode passes on the content of an Avro file. iceberg-go can panic on one that has the wrong schema.
func (t *Table) decode(ctx context.Context, location string, use func(*bytes.Reader) error) error {
	data, err := t.Store.Get(ctx, location)
	if err == nil {
		if err = fault.Catch(func() error { return use(bytes.NewReader(data)) }); err == nil {
			return nil
		}
	} else if !errors.Is(err, objstore.ErrGone) {
		return err
	}
	return t.damaged(location, err)
}

// readSnapshots reads the manifests of the current snapshot, and learns until when each other file is needed.
func (t *Table) readSnapshots(ctx context.Context) error {
	snapshots := t.metadata.Snapshots
	lists := make([][]iceberg.ManifestFile, len(snapshots))
	err := parallel.Each(ctx, len(lists), Requests, func(ctx context.Context, i int) error {
		return t.decode(ctx, snapshots[i].ManifestList, func(in *bytes.Reader) (err error) {
			lists[i], err = iceberg.ReadManifestList(in)
			return err
		})
	})
	if err != nil || len(lists) == 0 {
		return err
	}
	byPath := map[string]*manifest{}
	for i, list := range lists {
		t.retired[snapshots[i].ManifestList] = snapshots[i].Sequence
		for _, file := range list {
			byPath[file.FilePath()], t.retired[file.FilePath()] = &manifest{file: file}, snapshots[i].Sequence
		}
	}
	manifests := slices.Collect(maps.Values(byPath))
	err = parallel.Each(ctx, len(manifests), Requests, func(ctx context.Context, i int) error {
		return t.decode(ctx, manifests[i].file.FilePath(), func(in *bytes.Reader) (err error) {
			manifests[i].entries, err = iceberg.ReadManifest(manifests[i].file, in, true)
			return err
		})
	})
	if err != nil {
		return err
	}
	for _, m := range manifests {
		for _, entry := range m.entries {
			name := entry.DataFile().FilePath()
			t.retired[name] = max(t.retired[name], t.retired[m.file.FilePath()])
		}
	}
	for _, file := range lists[len(lists)-1] {
		t.manifests = append(t.manifests, byPath[file.FilePath()])
	}
	maps.DeleteFunc(t.retired, func(name string, last int64) bool {
		return last == t.metadata.Sequence || !strings.HasPrefix(name, objstore.Join(t.Location, dataFolder)+"/") && !strings.HasPrefix(name, objstore.Join(t.Location, metadataFolder)+"/")
	})
	return nil
}

// Property returns a property of the table, or "".
func (t *Table) Property(key string) string { return t.metadata.Properties[key] }

// Files returns the data files and the delete files of the current snapshot.
func (t *Table) Files() (files []File) {
	for _, m := range t.manifests {
		for _, entry := range m.entries {
			files = append(files, File{entry.DataFile()})
		}
	}
	return files
}

// Description says what a table has come to.
type Description struct {
	// MetadataLocation is empty before the first commit.
	MetadataLocation             string
	SnapshotID                   int64
	Committed                    time.Time
	Snapshots                    int
	Rows, DataFiles, DeleteFiles int64
	// Summary is that of the current snapshot. The caller must not change it.
	Summary map[string]string
}

// Describe describes the current snapshot.
func (t *Table) Describe() Description {
	if t.version == 0 {
		return Description{}
	}
	s := t.metadata.current()
	return Description{
		MetadataLocation: t.versionPath(t.version), SnapshotID: s.ID, Committed: time.UnixMilli(s.Millis), Snapshots: len(t.metadata.Snapshots),
		Rows: s.count("total-records") - s.count("total-position-deletes"), DataFiles: s.count("total-data-files"), DeleteFiles: s.count("total-delete-files"),
		Summary: s.Summary,
	}
}
