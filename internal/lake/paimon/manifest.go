package paimon

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// listed is a record of a manifest list.
type listed struct {
	Name string `avro:"_FILE_NAME" json:"_FILE_NAME"`
}

// entry is a record of a manifest: it adds a data file to a bucket, or removes one.
type entry struct {
	Kind      int32    `avro:"_KIND"      json:"_KIND"`
	Partition raw      `avro:"_PARTITION" json:"_PARTITION"`
	Bucket    int32    `avro:"_BUCKET"    json:"_BUCKET"`
	File      fileMeta `avro:"_FILE"      json:"_FILE"`
}

// added is the Kind of an entry that adds.
const added = 0

type fileMeta struct {
	Name         string     `avro:"_FILE_NAME"           json:"_FILE_NAME"`
	Size         int64      `avro:"_FILE_SIZE"           json:"_FILE_SIZE"`
	Rows         int64      `avro:"_ROW_COUNT"           json:"_ROW_COUNT"`
	MinKey       raw        `avro:"_MIN_KEY"             json:"_MIN_KEY"`
	MaxKey       raw        `avro:"_MAX_KEY"             json:"_MAX_KEY"`
	KeyStats     statistics `avro:"_KEY_STATS"           json:"_KEY_STATS"`
	ValueStats   statistics `avro:"_VALUE_STATS"         json:"_VALUE_STATS"`
	MinSequence  int64      `avro:"_MIN_SEQUENCE_NUMBER" json:"_MIN_SEQUENCE_NUMBER"`
	MaxSequence  int64      `avro:"_MAX_SEQUENCE_NUMBER" json:"_MAX_SEQUENCE_NUMBER"`
	SchemaID     int64      `avro:"_SCHEMA_ID"           json:"_SCHEMA_ID"`
	Level        int32      `avro:"_LEVEL"               json:"_LEVEL"`
	ExtraFiles   []string   `avro:"_EXTRA_FILES"         json:"_EXTRA_FILES"`
	Retractions  *int64     `avro:"_DELETE_ROW_COUNT"    json:"_DELETE_ROW_COUNT"`
	Index        *raw       `avro:"_EMBEDDED_FILE_INDEX" json:"_EMBEDDED_FILE_INDEX"`
	StatsColumns *[]string  `avro:"_VALUE_STATS_COLS"    json:"_VALUE_STATS_COLS"`
	ExternalPath *string    `avro:"_EXTERNAL_PATH"       json:"_EXTERNAL_PATH"`
	FirstRowID   *int64     `avro:"_FIRST_ROW_ID"        json:"_FIRST_ROW_ID"`
	Columns      *[]string  `avro:"_WRITE_COLS"          json:"_WRITE_COLS"`
}

// indexEntry is a record of an index manifest.
type indexEntry struct {
	Kind         int32             `avro:"_KIND"                     json:"_KIND"`
	Partition    raw               `avro:"_PARTITION"                json:"_PARTITION"`
	Bucket       int32             `avro:"_BUCKET"                   json:"_BUCKET"`
	Type         string            `avro:"_INDEX_TYPE"               json:"_INDEX_TYPE"`
	Name         string            `avro:"_FILE_NAME"                json:"_FILE_NAME"`
	Size         int64             `avro:"_FILE_SIZE"                json:"_FILE_SIZE"`
	Rows         int64             `avro:"_ROW_COUNT"                json:"_ROW_COUNT"`
	Deletions    *[]*deletionRange `avro:"_DELETIONS_VECTORS_RANGES" json:"_DELETIONS_VECTORS_RANGES"`
	ExternalPath *string           `avro:"_EXTERNAL_PATH"            json:"_EXTERNAL_PATH"`
	Global       *globalIndex      `avro:"_GLOBAL_INDEX"             json:"_GLOBAL_INDEX"`
}

// deletionRange locates the deletion vector of a data file in an index file.
type deletionRange struct {
	DataFile    string `avro:"f0"           json:"f0"`
	Offset      int32  `avro:"f1"           json:"f1"`
	Length      int32  `avro:"f2"           json:"f2"`
	Cardinality *int64 `avro:"_CARDINALITY" json:"_CARDINALITY"`
}

type globalIndex struct {
	FirstRowID int64 `avro:"_ROW_RANGE_START" json:"_ROW_RANGE_START"`
	LastRowID  int64 `avro:"_ROW_RANGE_END"   json:"_ROW_RANGE_END"`
	FieldID    int32 `avro:"_INDEX_FIELD_ID"  json:"_INDEX_FIELD_ID"`
}

// raw is bytes, which jsonb spells in hexadecimal.
type raw []byte

// UnmarshalJSON reads a bytea in jsonb.
func (r *raw) UnmarshalJSON(data []byte) (err error) {
	var text string
	if err = json.Unmarshal(data, &text); err == nil {
		*r, err = hex.DecodeString(strings.TrimPrefix(text, `\x`))
	}
	return err
}

// orZero returns what p points to, if anything.
func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// readManifest returns the records of a file in the manifest folder. They are shared, and must not be changed.
func readManifest[T any](ctx context.Context, h *home, name string) ([]T, error) {
	const recordBytes, expansion = 512, 4
	location := objstore.Join(h.root, "manifest", name)
	return lake.Load(ctx, h.cache, h.store, location, func() (records []T, size int, err error) {
		data, err := h.store.Get(ctx, location)
		if err != nil {
			return nil, 0, err
		}
		if bytes.HasPrefix(data, []byte("ORC")) {
			records, err = decodeORC[T](ctx, h, objstore.Object{Location: location, Size: int64(len(data))})
		} else if records, err = decodeAvro[T](data); err != nil {
			err = corrupt("%w", err)
		}
		if err != nil {
			return nil, 0, sqlerr.Prefix(err, "manifest %s", location)
		}
		return records, len(records)*recordBytes + len(data)*expansion, nil
	})
}

func decodeAvro[T any](data []byte) ([]T, error) {
	reader, err := ocf.NewReader(bytes.NewReader(data), ocf.WithDecodeOpts(avro.SkipUnknown()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	var records []T
	for {
		var record T
		if err := reader.Decode(&record); errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
}

// decodeORC goes by way of JSON, which is how the ORC reader returns nested values.
func decodeORC[T any](ctx context.Context, h *home, object objstore.Object) ([]T, error) {
	file, err := h.cache.File(ctx, h.store, object, "orc")
	if err != nil || file.Rows() == 0 {
		return nil, err
	}
	var records []T
	for i, f := range file.Fields() {
		cursor, err := file.Open(ctx, i)
		if err != nil {
			return nil, err
		}
		values, encode := column.New(f.Type), codec.TextEncoder(f.Type, time.UTC)
		err = cursor.Read(values, 0, int(file.Rows()))
		cursor.Close()
		if err != nil {
			return nil, err
		}
		if records == nil {
			records = make([]T, values.Len())
		}
		for row := range records {
			if values.IsNull(row) {
				continue
			}
			value := encode(nil, values, row)
			if f.Type.Layout() == types.LayoutBytes && !f.Type.Is(types.JSONB) || f.Type.IsArray {
				value = jsonb.AppendQuoted(nil, value)
			}
			member := slices.Concat(jsonb.AppendQuoted([]byte("{"), []byte(f.Name)), []byte(":"), value, []byte("}"))
			if err := json.Unmarshal(member, &records[row]); err != nil {
				return nil, corrupt("%w", err)
			}
		}
	}
	return records, nil
}

// readEntries returns the entries of each manifest in some lists, in order.
func (h *home) readEntries(ctx context.Context, lists ...string) ([][]entry, error) {
	var names []listed
	for _, list := range lists {
		records, err := readManifest[listed](ctx, h, list)
		if err != nil {
			return nil, err
		}
		names = append(names, records...)
	}
	manifests := make([][]entry, len(names))
	return manifests, parallel.Each(ctx, len(names), parallelRequests, func(ctx context.Context, i int) (err error) {
		manifests[i], err = readManifest[entry](ctx, h, names[i].Name)
		return err
	})
}

// bucketID names a bucket of a partition.
type bucketID struct {
	partition string
	bucket    int32
}

func (e *entry) bucketID() bucketID { return bucketID{string(e.Partition), e.Bucket} }

// entryID is what an entry that removes a file has in common with the one that added it.
type entryID struct {
	bucketID
	level                        int32
	name, extra, index, external string
}

func (e *entry) id() entryID {
	f := &e.File
	return entryID{e.bucketID(), f.Level, f.Name, strings.Join(f.ExtraFiles, "/"), string(orZero(f.Index)), orZero(f.ExternalPath)}
}

// liveEntries returns the files of a commit, in the order of their adding.
func (h *home) liveEntries(ctx context.Context, c *commit) ([]*entry, error) {
	manifests, err := h.readEntries(ctx, c.Base, c.Delta)
	if err != nil {
		return nil, err
	}
	var live []*entry
	places := map[entryID]int{}
	for _, manifest := range manifests {
		for i := range manifest {
			e, id := &manifest[i], manifest[i].id()
			if place, ok := places[id]; ok {
				live[place] = nil
			}
			if e.Kind == added {
				places[id], live = len(live), append(live, e)
			}
		}
	}
	return slices.DeleteFunc(live, func(e *entry) bool { return e == nil }), nil
}
