package paimon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// postponedBucket holds rows that no reader sees until a compaction has given them buckets.
const postponedBucket = -2

// view is a commit read under a schema.
type view struct {
	*lineage
	commit  *commit
	schema  *schema
	fields  []*field
	columns map[catalog.ColumnID]*field
	// engine is nil unless the table has a primary key.
	engine *engine
	past   past
}

func newView(l *lineage, c *commit, s *schema, tracked bool) (*view, error) {
	v := &view{lineage: l, commit: c, schema: s, fields: s.Fields, columns: map[catalog.ColumnID]*field{}}
	if tracked {
		if !s.enabled("row-tracking.enabled") {
			return nil, sqlerr.New(sqlerr.UndefinedTable, "$%s needs the table option row-tracking.enabled", rowTrackingSuffix)
		}
		v.fields = append(slices.Clone(s.Fields), rowIDField, sequenceField)
	}
	for _, f := range v.fields {
		v.columns[f.column()] = f
	}
	var err error
	if len(s.PrimaryKeys) > 0 {
		v.engine, err = newEngine(s)
	}
	return v, err
}

func (v *view) describe() []lake.Field {
	fields := make([]lake.Field, len(v.fields))
	for i, f := range v.fields {
		fields[i] = lake.Field{
			ID: f.column(), Name: f.Name, Type: f.Type.sql(), NotNull: f.Type.notNull,
			Comment: f.Description, Unsupported: v.unsupported(f),
		}
	}
	return fields
}

// field returns a column that can be read.
func (v *view) field(id catalog.ColumnID) (*field, error) {
	f := v.columns[id]
	if f == nil {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "the Paimon table has no field %d", id-1)
	}
	if name := v.unsupported(f); name != "" {
		return nil, sqlerr.Unsupported("reading the Paimon column %q (%s)", f.Name, name)
	}
	return f, nil
}

// content spells what a column's values depend on, besides its files.
func (v *view) content(id catalog.ColumnID) string {
	if f := v.columns[id]; f != nil {
		return fmt.Sprint(id, f.Type, f.Type.root == "BLOB" && v.schema.enabled("blob-as-descriptor"))
	}
	return ""
}

func (v *view) units(ctx context.Context) ([]lake.Unit, error) {
	if err := v.checkFeatures(); err != nil || v.commit.ID == 0 {
		return nil, err
	}
	files, err := v.files(ctx)
	if err != nil {
		return nil, err
	}
	var units []lake.Unit
	switch {
	case v.engine != nil && !v.engine.hidesLevelZero:
		return v.buckets(files), nil
	case v.engine == nil && v.schema.enabled("data-evolution.enabled"):
		return v.evolvedRuns(files)
	}
	for _, f := range files {
		if f.isBlob() || f.isVector() {
			return nil, sqlerr.Unsupported("a blob or vector file without data evolution")
		}
		if v.engine == nil || f.Level > 0 {
			units = append(units, lake.UnitOf(runOf(f)))
		}
	}
	return units, nil
}

// files returns the commit's visible files, with their deletion vectors.
func (v *view) files(ctx context.Context) ([]*file, error) {
	entries, err := v.liveEntries(ctx, v.commit)
	if err != nil {
		return nil, err
	}
	deletions, err := v.deletionVectors(ctx, v.commit)
	if err != nil {
		return nil, err
	}
	var files []*file
	partitions := map[string]*partition{}
	for _, e := range entries {
		if e.Bucket == postponedBucket || e.File.Rows == 0 {
			continue
		}
		p := partitions[string(e.Partition)]
		if p == nil {
			if p, err = v.schema.parsePartition(e.Partition); err != nil {
				return nil, err
			}
			partitions[string(e.Partition)] = p
		}
		f, err := v.newFile(ctx, e, p)
		if err != nil {
			return nil, err
		}
		f.deletions = deletions[placedFile{e.bucketID(), f.Name}]
		files = append(files, f)
	}
	return files, nil
}

func (v *view) bucketFolder(p *partition, bucket int32) string {
	return objstore.Join(v.root, v.schema.Options["data-file.path-directory"], fmt.Sprintf("%sbucket-%d", p.folder, bucket))
}

func (h *home) indexEntries(ctx context.Context, c *commit) ([]indexEntry, error) {
	if c.Index == "" {
		return nil, nil
	}
	return readManifest[indexEntry](ctx, h, c.Index)
}

func (v *view) indexFiles(ctx context.Context) ([]lake.IndexFile, error) {
	entries, err := v.indexEntries(ctx, v.commit)
	if err != nil {
		return nil, err
	}
	var files []lake.IndexFile
	for _, e := range entries {
		p, err := v.schema.parsePartition(e.Partition)
		if err != nil {
			return nil, err
		}
		f := lake.IndexFile{
			Partition: "{" + strings.Join(p.texts, ", ") + "}", Bucket: e.Bucket, Type: e.Type, Name: e.Name,
			Size: e.Size, Rows: e.Rows, DeletionRanges: spellRanges(orZero(e.Deletions)),
		}
		if e.Global != nil {
			global := *e.Global
			f.FirstRowID, f.LastRowID, f.FieldID = &global.FirstRowID, &global.LastRowID, &global.FieldID
			f.FieldName = orZero(v.schema.byID[global.FieldID]).Name
		}
		if e.Kind == added {
			files = append(files, f)
		}
	}
	return files, nil
}

func spellRanges(ranges []*deletionRange) string {
	if ranges == nil {
		return ""
	}
	var parts []string
	for _, r := range ranges {
		r, count := orZero(r), "null"
		if r.Cardinality != nil {
			count = fmt.Sprint(*r.Cardinality)
		}
		parts = append(parts, fmt.Sprintf("{%s, %d, %d, %s}", r.DataFile, r.Offset, r.Length, count))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
