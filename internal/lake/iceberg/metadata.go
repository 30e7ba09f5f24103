package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	newestFormat     = 3
	maxMetadataBytes = 256 << 20
)

// metadata is the part of a table's metadata file that a reader needs.
type metadata struct {
	Format     int               `json:"format-version"`
	UUID       string            `json:"table-uuid"`
	Location   string            `json:"location"`
	Updated    int64             `json:"last-updated-ms"`
	Properties map[string]string `json:"properties"`
	Schemas    []*schema         `json:"schemas"`
	SchemaID   int64             `json:"current-schema-id"`
	Specs      []partitionSpec   `json:"partition-specs"`
	Snapshots  []commit          `json:"snapshots"`
	SnapshotID int64             `json:"current-snapshot-id"`
	// Version 1 may have only these.
	Schema *schema          `json:"schema"`
	Spec   []partitionField `json:"partition-spec"`

	mapping nameMapping
}

// commit is a snapshot as the metadata lists it.
type commit struct {
	ID           int64             `json:"snapshot-id"`
	Sequence     int64             `json:"sequence-number"`
	Millis       int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     *int64            `json:"schema-id"`
	FirstRowID   *int64            `json:"first-row-id"`
	AddedRows    int64             `json:"added-rows"`
}

const mappingProperty = "schema.name-mapping.default"

func gunzip(data []byte, location string) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, maxMetadataBytes))
	}
	if err != nil {
		return nil, damaged("Iceberg metadata in %s is damaged: %w", location, err)
	}
	return data, nil
}

func parseMetadata(data []byte, source string) (*metadata, error) {
	m := &metadata{}
	err := json.Unmarshal(data, m)
	if m.Format > newestFormat {
		return nil, sqlerr.Unsupported("Iceberg format version %d, in %s,", m.Format, source)
	}
	if text := m.Properties[mappingProperty]; text != "" && err == nil {
		err = json.Unmarshal([]byte(text), &m.mapping)
	}
	if err != nil {
		return nil, damaged("Iceberg metadata in %s is damaged: %w", source, err)
	}
	if m.Properties["encryption.key-id"] != "" {
		return nil, sqlerr.Unsupported("Iceberg table encryption, in %s,", source)
	}
	if len(m.Schemas) == 0 && m.Schema != nil {
		m.Schemas, m.SchemaID = []*schema{m.Schema}, m.Schema.ID
	}
	if len(m.Specs) == 0 {
		m.Specs = []partitionSpec{{Fields: m.Spec}}
	}
	for _, spec := range m.Specs {
		spec.numberFields()
	}
	if m.SnapshotID == -1 {
		m.SnapshotID = 0
	}
	if m.Format < 1 || slices.Contains(m.Schemas, nil) || m.schema(m.SchemaID) == nil || m.commit(m.SnapshotID) == nil {
		return nil, damaged("Iceberg metadata in %s lacks its format version, current schema or current snapshot", source)
	}
	return m, nil
}

func (m *metadata) identity() string { return cmp.Or(m.UUID, m.Location) }

func (m *metadata) schema(id int64) *schema {
	for _, s := range m.Schemas {
		if s.ID == id {
			return s
		}
	}
	return nil
}

// commit returns a snapshot, or nil. Snapshot 0 is the empty table.
func (m *metadata) commit(id int64) *commit {
	if id == 0 {
		return &commit{}
	}
	for _, c := range slices.Backward(m.Snapshots) {
		if c.ID == id {
			return &c
		}
	}
	return nil
}

// schemaOf returns the id of the schema under which a snapshot was written.
func (m *metadata) schemaOf(c *commit) int64 {
	if c.SchemaID == nil {
		return m.SchemaID
	}
	return *c.SchemaID
}

func (m *metadata) history() []lake.Commit {
	commits := slices.Clone(m.Snapshots)
	slices.SortStableFunc(commits, func(a, b commit) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Millis, b.Millis))
	})
	history := make([]lake.Commit, len(commits))
	for i, c := range commits {
		operation := c.Summary["operation"]
		history[i] = lake.Commit{
			ID: c.ID, SchemaID: m.schemaOf(&c), Time: time.UnixMilli(c.Millis).UTC(), Identifier: new(c.Sequence),
			Kind: strings.ToUpper(operation), Operation: operation, WriterVersion: c.Summary["iceberg-version"], BaseManifestList: c.ManifestList,
		}
		if _, counted := c.Summary["total-records"]; counted {
			history[i].TotalRecords = new(c.count("total-records"))
			history[i].DeltaRecords = new(c.count("added-records") - c.count("deleted-records"))
		}
		if c.FirstRowID != nil {
			history[i].NextRowID = new(*c.FirstRowID + c.AddedRows)
		}
	}
	return history
}

// count returns a figure of the summary, which leaves out zeros.
func (c *commit) count(name string) int64 {
	n, _ := strconv.ParseInt(c.Summary[name], 10, 64)
	return n
}
