package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// entry is a data file or a delete file, as a manifest lists it.
type entry struct {
	path, format         string
	content              iceberg.ManifestEntryContent
	size, rows, sequence int64
	partition            *partition
	// statistics are in order of field id.
	statistics []statistics

	// keyIDs are the fields that an equality delete compares.
	keyIDs []int
	// target is the only data file to which position deletes apply, if that is known.
	target string
	// A deletion vector is length bytes of its file, from offset.
	offset, length int64
}

// statistics describe a column of a file. Bounds are in Iceberg's binary form, or nil.
type statistics struct {
	id               int32
	noNulls, noNaNs  bool
	lowest, greatest []byte
}

func (e *entry) isVector() bool { return e.format == string(iceberg.PuffinFile) }

func (e *entry) statisticsOf(id int32) statistics {
	if i, found := slices.BinarySearchFunc(e.statistics, id, func(s statistics, id int32) int { return cmp.Compare(s.id, id) }); found {
		return e.statistics[i]
	}
	return statistics{}
}

// bounds returns what is known of a column in the file, or nil.
func (e *entry) bounds(c *tableColumn) *scan.Bounds {
	if value := e.partition.constant(c); value != nil {
		return &scan.Bounds{Min: value, Max: value, HasNulls: []bool{value.IsNull(0)}}
	}
	s, t := e.statisticsOf(c.ID), c.wanted.Type
	least, greatest := c.decode(s.lowest), c.decode(s.greatest)
	switch t.Kind {
	case types.UUID:
		// Java orders them as signed numbers.
		least, greatest = nil, nil
	case types.Float4, types.Float8:
		// Bounds leave out NaN, which is the greatest value in SQL.
		if least != nil && column.Compare(least, 0, c.fromNumber(0, math.NaN()), 0) == 0 {
			least = nil
		}
		if !s.noNaNs {
			greatest = nil
		}
	}
	if least == nil && greatest == nil {
		least, greatest = e.partition.bounds(c)
	}
	if least == nil && greatest == nil && !s.noNulls {
		return nil
	}
	if least == nil {
		least = column.Null(t)
	}
	if greatest == nil {
		greatest = column.Null(t)
	}
	return &scan.Bounds{Min: least, Max: greatest, HasNulls: []bool{!s.noNulls}}
}

// decodeAvro gives decode the content of a file. iceberg-go can panic on a file that has the wrong schema.
func (h home) decodeAvro(ctx context.Context, recorded string, decode func(io.Reader) error) (err error) {
	location := h.locate(recorded)
	data, err := h.store.Get(ctx, location)
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
			err = damaged("Iceberg manifest %s is damaged: %w", location, err)
		}
	}()
	return decode(bytes.NewReader(data))
}

func (h home) readManifestList(ctx context.Context, location string) (manifests []iceberg.ManifestFile, err error) {
	err = h.decodeAvro(ctx, location, func(in io.Reader) (err error) {
		manifests, err = iceberg.ReadManifestList(in)
		return err
	})
	return manifests, err
}

// readManifest returns the files that a manifest has not deleted. They are shared by all the snapshots that list it.
func (h home) readManifest(ctx context.Context, manifest iceberg.ManifestFile, specs []partitionSpec) ([]*entry, error) {
	if len(manifest.KeyMetadata()) > 0 {
		return nil, sqlerr.Unsupported("Iceberg table encryption, in %s,", manifest.FilePath())
	}
	// Entries inherit the manifest's sequence number.
	name := fmt.Sprint(h.locate(manifest.FilePath()), "\x00", manifest.SequenceNum())
	return lake.Load(ctx, h.cache, h.store, name, func() (entries []*entry, size int, err error) {
		err = h.decodeAvro(ctx, manifest.FilePath(), func(in io.Reader) (err error) {
			spec := slices.IndexFunc(specs, func(s partitionSpec) bool { return s.ID == manifest.PartitionSpecID() })
			if spec < 0 {
				return fmt.Errorf("its table has no partition spec %d", manifest.PartitionSpecID())
			}
			entries, err = decodeEntries(manifest, in, specs[spec])
			return err
		})
		for _, e := range entries {
			size += 320 + len(e.path) + len(e.target) + 96*len(e.statistics)
		}
		return entries, size, err
	})
}

func decodeEntries(manifest iceberg.ManifestFile, in io.Reader, spec partitionSpec) ([]*entry, error) {
	reader, err := iceberg.NewManifestReader(manifest, in)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	var entries []*entry
	partitions := map[string]*partition{}
	for {
		listed, err := reader.ReadEntry()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if listed.Status() == iceberg.EntryStatusDELETED {
			continue
		}
		e, err := newEntry(listed, spec)
		if err != nil {
			return nil, err
		}
		e.partition = cmp.Or(partitions[e.partition.key], e.partition)
		partitions[e.partition.key], entries = e.partition, append(entries, e)
	}
	// A file that is cut short between two blocks still parses.
	if added, existing := manifest.AddedDataFiles(), manifest.ExistingDataFiles(); added >= 0 && existing >= 0 && len(entries) < int(added+existing) {
		return nil, fmt.Errorf("it lists %d files of %d", len(entries), added+existing)
	}
	return entries, nil
}

func newEntry(listed iceberg.ManifestEntry, spec partitionSpec) (e *entry, err error) {
	file := listed.DataFile()
	if len(file.KeyMetadata()) > 0 {
		return nil, sqlerr.Unsupported("Iceberg table encryption, in %s,", file.FilePath())
	}
	e = &entry{
		path: file.FilePath(), format: strings.ToUpper(string(file.FileFormat())), content: file.ContentType(),
		size: file.FileSizeBytes(), rows: file.Count(), sequence: listed.SequenceNum(), statistics: statisticsOf(file),
		keyIDs: slices.Sorted(slices.Values(file.EqualityFieldIDs())),
		target: orZero(file.ReferencedDataFile()), offset: orZero(file.ContentOffset()), length: orZero(file.ContentSizeInBytes()),
	}
	if paths := e.statisticsOf(pathColumn.ID); e.target == "" && bytes.Equal(paths.lowest, paths.greatest) {
		e.target = string(paths.lowest)
	}
	switch {
	case e.rows < 0 || e.sequence < 0:
		return nil, fmt.Errorf("%s has no row count or sequence number", e.path)
	case e.content == iceberg.EntryContentEqDeletes && len(e.keyIDs) == 0:
		return nil, fmt.Errorf("the equality deletes in %s name no columns", e.path)
	case e.isVector() && e.target == "":
		return nil, fmt.Errorf("a deletion vector in %s names no data file", e.path)
	}
	e.partition, err = newPartition(spec, file.Partition())
	return e, err
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func statisticsOf(file iceberg.DataFile) []statistics {
	lowest, greatest, nulls, nans := file.LowerBoundValues(), file.UpperBoundValues(), file.NullValueCounts(), file.NaNValueCounts()
	ids := slices.AppendSeq(slices.Collect(maps.Keys(lowest)), maps.Keys(nulls))
	slices.Sort(ids)
	ids = slices.Compact(ids)
	all := make([]statistics, len(ids))
	for i, id := range ids {
		nullCount, hasNullCount := nulls[id]
		nanCount, hasNaNCount := nans[id]
		all[i] = statistics{
			id: int32(id), lowest: lowest[id], greatest: greatest[id],
			noNulls: hasNullCount && nullCount == 0, noNaNs: hasNaNCount && nanCount == 0,
		}
	}
	return all
}

func (h home) object(e *entry) objstore.Object {
	return objstore.Object{Location: h.locate(e.path), Size: e.size}
}
