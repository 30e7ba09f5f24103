package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
)

// The folders of numbered files. Each file is named <folder>/<folder>-<number>.
const (
	snapshotFolder = "snapshot"
	schemaFolder   = "schema"
)

// parallelRequests bounds the small files that one call reads at once.
const parallelRequests = 16

// home is where a table's files are.
type home struct {
	store objstore.Store
	cache *lake.Cache
	root  string
	// fence is the folder outside which blob descriptors are not followed.
	fence string
}

func (h *home) numbered(folder string, id int64) string {
	return objstore.Join(h.root, folder, folder+"-"+strconv.FormatInt(id, 10))
}

// numbers lists the numbered files of a folder, in ascending order.
func (h *home) numbers(ctx context.Context, folder string) ([]int64, error) {
	objects, err := h.store.List(ctx, objstore.Join(h.root, folder), false)
	if err != nil {
		return nil, err
	}
	var ids []int64
	for _, object := range objects {
		digits, ok := strings.CutPrefix(path.Base(object.Location), folder+"-")
		if id, err := strconv.ParseInt(digits, 10, 64); ok && err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// find returns a file's content, or nil if there is no such file.
func (h *home) find(ctx context.Context, location string) ([]byte, error) {
	data, err := h.store.Get(ctx, location)
	if errors.Is(err, objstore.ErrGone) {
		return nil, nil
	}
	if err == nil && len(data) == 0 {
		return []byte{}, nil
	}
	return data, err
}

// commit is a snapshot file. The zero value stands for a table before its first commit.
type commit struct {
	Version          int    `json:"version"`
	ID               int64  `json:"id"`
	SchemaID         int64  `json:"schemaId"`
	Base             string `json:"baseManifestList"`
	Delta            string `json:"deltaManifestList"`
	Changelog        string `json:"changelogManifestList"`
	Index            string `json:"indexManifest"`
	User             string `json:"commitUser"`
	WriterVersion    string `json:"writerVersion"`
	Kind             string `json:"commitKind"`
	Operation        string `json:"operation"`
	Millis           int64  `json:"timeMillis"`
	Identifier       *int64 `json:"commitIdentifier"`
	TotalRecords     *int64 `json:"totalRecordCount"`
	DeltaRecords     *int64 `json:"deltaRecordCount"`
	ChangelogRecords *int64 `json:"changelogRecordCount"`
	Watermark        *int64 `json:"watermark"`
	NextRowID        *int64 `json:"nextRowId"`
}

func parseCommit(data []byte, location string) (*commit, error) {
	c := new(commit)
	if err := json.Unmarshal(data, c); err != nil {
		return nil, corrupt("%s is not a Paimon snapshot: %w", location, err)
	}
	if c.ID < 1 || c.Base == "" || c.Delta == "" {
		return nil, corrupt("%s is not a Paimon snapshot: it lacks an id or a manifest list", location)
	}
	return c, nil
}

func (h *home) readCommit(ctx context.Context, id int64) (*commit, error) {
	location := h.numbered(snapshotFolder, id)
	data, err := h.store.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	return parseCommit(data, location)
}
