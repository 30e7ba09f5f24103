package files

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// nullPartition is the folder value that stands for NULL.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

var (
	// formats gives the format of each extension. A file with none, as Hive and Trino write, is told by its content.
	formats = map[string]string{".parquet": "parquet", ".parq": "parquet", ".pq": "parquet", ".orc": "orc", "": ""}
	// otherData are extensions of files whose rows a table would lack if they were passed over, as all others are.
	otherData = []string{".avro", ".csv", ".tsv", ".json", ".jsonl", ".gz", ".arrow", ".lance"}
	// otherTables are folders that show that not every data file beneath a table belongs to it.
	otherTables = map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
)

// list returns the table's data files, of which there is at least one.
func (t *table) list(ctx context.Context) (files []objstore.Object, err error) {
	var objects []objstore.Object
	if t.folder != "" {
		if objects, err = t.store.List(ctx, t.folder, true); err != nil {
			return nil, err
		}
	}
	for _, object := range objects {
		names := strings.Split(strings.TrimPrefix(object.Location, t.folder), "/")
		extension := extensionOf(object)
		switch _, isData := formats[extension]; {
		case otherTables[names[0]] != "":
			return nil, sqlerr.Unsupported("reading the %s table %s as a folder of files", otherTables[names[0]], t.name)
		case object.Size == 0 || slices.ContainsFunc(names, isHidden):
		case isData:
			files = append(files, object)
		case slices.Contains(otherData, extension):
			return nil, errFormat(object)
		}
	}
	if len(files) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "table %s does not exist: it has no Parquet or ORC file", t.name)
	}
	return files, nil
}

func extensionOf(object objstore.Object) string { return strings.ToLower(path.Ext(object.Location)) }

func errFormat(object objstore.Object) error {
	return sqlerr.Unsupported("reading %s, which is neither Parquet nor ORC,", object.Location).
		WithHint("A file or folder whose name starts with . or _ is passed over.")
}

func (t *table) formatOf(ctx context.Context, object objstore.Object) (string, error) {
	if format := formats[extensionOf(object)]; format != "" {
		return format, nil
	}
	head := make([]byte, min(4, object.Size))
	switch err := t.store.ReadAt(ctx, object, head, 0); {
	case err != nil:
		return "", err
	case string(head) == "PAR1":
		return "parquet", nil
	case strings.HasPrefix(string(head), "ORC"):
		return "orc", nil
	}
	return "", errFormat(object)
}

func (t *table) unitName(object objstore.Object) string {
	return strings.TrimPrefix(object.Location, t.folder) + "@" + object.Version
}

// refOf names a listing by a hash of its files' names and versions, and dates it by the newest.
func (t *table) refOf(files []objstore.Object) (ref lake.Ref) {
	hasher := xxh3.New()
	for _, object := range files {
		_, _ = hasher.WriteString(t.unitName(object) + "\x00")
		ref.Time = max(ref.Time, object.Modified.UnixMicro())
	}
	hash := hasher.Sum128()
	ref.ID, ref.Token = int64(hash.Hi>>1|1), fmt.Sprintf("%016x", hash.Lo)
	return ref
}

// partition is a folder named key=value.
type partition struct{ key, value string }

func (t *table) partitionsOf(object objstore.Object) (partitions []partition, err error) {
	for folder := range strings.SplitSeq(path.Dir(strings.TrimPrefix(object.Location, t.folder)), "/") {
		key, value, ok := strings.Cut(folder, "=")
		if !ok || key == "" {
			continue
		}
		p := partition{unescape(key), unescape(value)}
		if err := codec.CheckText(p.key + "=" + p.value); err != nil {
			return nil, sqlerr.Prefix(err, "folder %q of table %s", folder, t.name)
		}
		if slices.ContainsFunc(partitions, func(outer partition) bool { return outer.key == p.key }) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "the folders of %s give column %q twice", object.Location, p.key)
		}
		partitions = append(partitions, p)
	}
	return partitions, nil
}

// unescape reads %XX. A name with any other % was not escaped.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}
