package author

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// When more than mostSmallManifests of a kind have fewer than smallManifest files each, they become one.
const smallManifest, mostSmallManifests = 64, 16

type manifest struct {
	file iceberg.ManifestFile
	// entries are those of the files that it has not deleted.
	entries []iceberg.ManifestEntry
}

// Change is what a new snapshot does.
type Change struct {
	Fields []Field
	// Added has files that this Table wrote, and Removed some of the current snapshot's.
	Added, Removed []File
	// SameRows says that rows have only moved between files.
	SameRows bool
	// Properties are added to the table's, and Summary to the snapshot's.
	Properties, Summary map[string]string
	// Retention is how long a snapshot is kept after it was last current.
	Retention time.Duration
}

// snapshotWriter writes the manifests of a new snapshot.
type snapshotWriter struct {
	*Table
	snapshot
	schema    *iceberg.Schema
	removed   map[string]bool
	manifests []*manifest
	replaced  []string
}

// Commit makes a new snapshot current. It writes only the manifests that gain or lose a file.
func (t *Table) Commit(ctx context.Context, change Change) error {
	m := &t.metadata
	w := &snapshotWriter{Table: t, schema: m.useSchema(nestedFields(change.Fields)), removed: map[string]bool{}}
	w.snapshot = snapshot{ID: 1 + rand.Int64N(math.MaxInt64), Sequence: m.Sequence + 1, SchemaID: w.schema.ID}
	if t.version > 0 {
		w.Parent, w.replaced = new(m.current().ID), []string{m.current().ManifestList}
	}
	for _, file := range change.Removed {
		w.removed[file.FilePath()] = true
	}
	for _, content := range []iceberg.ManifestContent{iceberg.ManifestContentData, iceberg.ManifestContentDeletes} {
		if err := w.writeManifests(ctx, content, change.Added); err != nil {
			return err
		}
	}
	if err := w.writeList(ctx); err != nil {
		return err
	}
	t.manifests = w.manifests
	w.Summary, w.Millis = summarize(change, t.Files()), m.nextMillis()
	maps.Copy(m.Properties, change.Properties)
	next := *m
	next.Snapshots, next.Schemas = append(slices.Clip(m.Snapshots), w.snapshot), slices.Clone(m.Schemas)
	next.expire(time.Now().Add(-change.Retention))
	if err := t.putVersion(ctx, next, w.Millis); err != nil {
		return err
	}
	delete(t.retired, w.ManifestList)
	for _, written := range w.manifests {
		delete(t.retired, written.file.FilePath())
	}
	for _, file := range change.Added {
		delete(t.retired, file.FilePath())
	}
	for _, name := range slices.AppendSeq(w.replaced, maps.Keys(w.removed)) {
		t.retired[name] = w.Sequence - 1
	}
	return t.putHint(ctx)
}

// writeManifests keeps new files apart from old ones, since new ones tend to go again soon.
func (w *snapshotWriter) writeManifests(ctx context.Context, content iceberg.ManifestContent, added []File) error {
	own := slices.DeleteFunc(slices.Clone(w.Table.manifests), func(m *manifest) bool { return m.file.ManifestContent() != content })
	small := 0
	for _, m := range own {
		if len(m.entries) < smallManifest {
			small++
		}
	}
	var old, fresh []iceberg.ManifestEntry
	for _, m := range own {
		loses := slices.ContainsFunc(m.entries, func(e iceberg.ManifestEntry) bool { return w.removed[e.DataFile().FilePath()] })
		if loses || len(m.entries) == 0 || small > mostSmallManifests && len(m.entries) < smallManifest {
			old, w.replaced = append(old, m.entries...), append(w.replaced, m.file.FilePath())
		} else {
			w.manifests = append(w.manifests, m)
		}
	}
	for _, file := range added {
		if file.IsDeletes() == (content == iceberg.ManifestContentDeletes) {
			fresh = append(fresh, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(w.ID), new(w.Sequence), new(w.Sequence), file.DataFile))
		}
	}
	for _, entries := range slices.AppendSeq(slices.Collect(slices.Chunk(fresh, 4*smallManifest)), slices.Chunk(old, 4*smallManifest)) {
		if err := w.writeManifest(ctx, content, entries); err != nil {
			return err
		}
	}
	return nil
}

func (w *snapshotWriter) writeManifest(ctx context.Context, content iceberg.ManifestContent, entries []iceberg.ManifestEntry) error {
	var out bytes.Buffer
	writer, err := iceberg.NewManifestWriter(formatVersion, &out, *iceberg.UnpartitionedSpec, w.schema, w.ID, iceberg.WithManifestWriterContent(content))
	if err != nil {
		return err
	}
	m := new(manifest)
	for _, entry := range entries {
		switch {
		case w.removed[entry.DataFile().FilePath()]:
			err = errors.Join(err, writer.Delete(entry))
			continue
		case entry.SnapshotID() == w.ID:
			err = errors.Join(err, writer.Add(entry))
		default:
			err = errors.Join(err, writer.Existing(entry))
		}
		m.entries = append(m.entries, entry)
	}
	if err = errors.Join(err, writer.Close()); err != nil {
		return err
	}
	location, err := w.put(ctx, metadataFolder, ".manifest.avro", out.Bytes())
	if err == nil {
		m.file, err = writer.ToManifestFile(location, int64(out.Len()))
	}
	w.manifests = append(w.manifests, m)
	return err
}

// writeList reads the list back, which gives the new manifests their sequence numbers.
func (w *snapshotWriter) writeList(ctx context.Context) error {
	var files []iceberg.ManifestFile
	for _, m := range w.manifests {
		files = append(files, m.file)
	}
	var out bytes.Buffer
	err := iceberg.WriteManifestList(formatVersion, &out, w.ID, w.Parent, &w.Sequence, 0, files)
	if err == nil {
		files, err = iceberg.ReadManifestList(bytes.NewReader(out.Bytes()))
	}
	if err != nil {
		return err
	}
	for i, file := range files {
		w.manifests[i].file = file
	}
	w.ManifestList, err = w.put(ctx, metadataFolder, ".list.avro", out.Bytes())
	return err
}

func summarize(change Change, all []File) map[string]string {
	counts := map[string]int64{}
	tally := func(files []File, data, deletes string) {
		for _, file := range files {
			if counts[deletes+"-files-size"] += file.FileSizeBytes(); file.IsDeletes() {
				counts[deletes+"-delete-files"]++
				counts[deletes+"-position-deletes"] += file.Count()
			} else {
				counts[data+"-data-files"]++
				counts[data+"-records"] += file.Count()
			}
		}
	}
	for _, name := range []string{"records", "files-size", "data-files", "delete-files", "position-deletes", "equality-deletes"} {
		counts["total-"+name] = 0
	}
	tally(all, "total", "total")
	tally(change.Added, "added", "added")
	tally(change.Removed, "deleted", "removed")
	summary := map[string]string{"operation": "overwrite", "engine-name": "tarn"}
	switch {
	case len(change.Removed) == 0 && counts["added-delete-files"] == 0:
		summary["operation"] = "append"
	case change.SameRows:
		summary["operation"] = "replace"
	case counts["added-data-files"] == 0:
		summary["operation"] = "delete"
	}
	for name, count := range counts {
		summary[name] = strconv.FormatInt(count, 10)
	}
	maps.Copy(summary, change.Summary)
	return summary
}

// Check fails if the table is no longer at the version that this Table knows.
func (t *Table) Check(ctx context.Context) error {
	for version := max(t.version, 1); version <= t.version+1; version++ {
		_, err := t.Store.Stat(ctx, t.versionPath(version))
		if err != nil && !errors.Is(err, objstore.ErrGone) {
			return err
		} else if exists := err == nil; exists != (version == t.version) {
			t.inDoubt = true
			return sqlerr.New(sqlerr.SerializationFailure, "%s has been changed from outside", t.Location)
		}
	}
	return nil
}

// putVersion is the commit point.
func (t *Table) putVersion(ctx context.Context, next metadata, millis int64) error {
	if t.version > 0 {
		next.MetadataLog = append(slices.Clip(next.MetadataLog), logEntry{Millis: next.Updated, File: t.versionPath(t.version)})
		next.MetadataLog = next.MetadataLog[max(len(next.MetadataLog)-keptVersions, 0):]
	}
	next.Updated = millis
	next.Properties[ownerProperty], next.Properties[versionProperty] = t.Owner, strconv.FormatInt(t.version+1, 10)
	data, err := next.marshal()
	if err == nil {
		err = t.Confirm(ctx)
	}
	if err == nil {
		err = t.Check(ctx)
	}
	if err != nil {
		return err
	}
	if err := t.Store.Put(ctx, t.versionPath(t.version+1), data); err != nil {
		t.inDoubt = true
		return err
	}
	if t.version, t.metadata = t.version+1, next; t.version > keptVersions+1 {
		t.retired[t.versionPath(t.version-keptVersions-1)] = 0
	}
	return nil
}

func (t *Table) putHint(ctx context.Context) error {
	err := t.Store.Put(ctx, t.hintPath(), strconv.AppendInt(nil, t.version, 10))
	if err == nil {
		t.hinted = t.version
	}
	return err
}

// Expire drops the snapshots that have not been current for the retention, and returns when the next will not have been, or
// the zero time if only the current one is left.
func (t *Table) Expire(ctx context.Context, retention time.Duration) (due time.Time, err error) {
	if t.version == 0 {
		return due, nil
	}
	next := t.metadata
	if next.Schemas = slices.Clone(next.Schemas); next.expire(time.Now().Add(-retention)) {
		err = t.putVersion(ctx, next, next.nextMillis())
	}
	if len(next.Snapshots) > 1 {
		due = time.UnixMilli(next.Snapshots[1].Millis).Add(retention)
	}
	return due, err
}

// Tidy brings the hint up to date, and then removes the files that no kept snapshot names.
func (t *Table) Tidy(ctx context.Context) error {
	var unwanted []string
	for name, last := range t.retired {
		if last == 0 || last < t.metadata.Snapshots[0].Sequence {
			unwanted = append(unwanted, name)
		}
	}
	if t.inDoubt || unwanted == nil && t.hinted == t.version {
		return nil
	}
	err := t.Confirm(ctx)
	if err == nil && t.hinted != t.version {
		err = t.putHint(ctx)
	}
	if err == nil {
		err = parallel.Each(ctx, len(unwanted), Requests, func(ctx context.Context, i int) error { return t.Store.Delete(ctx, unwanted[i]) })
	}
	if err == nil {
		for _, name := range unwanted {
			delete(t.retired, name)
		}
	}
	return err
}
