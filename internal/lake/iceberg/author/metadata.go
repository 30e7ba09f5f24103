package author

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
)

const (
	formatVersion = 2
	// maxSnapshots bounds the metadata file, which every commit writes whole.
	maxSnapshots = 1000
)

// metadata is a metadata file. The table has no partitions and no sort order.
type metadata struct {
	Format          int               `json:"format-version"`
	UUID            string            `json:"table-uuid"`
	Location        string            `json:"location"`
	Sequence        int64             `json:"last-sequence-number"`
	Updated         int64             `json:"last-updated-ms"`
	LastFieldID     int               `json:"last-column-id"`
	SchemaID        int               `json:"current-schema-id"`
	Schemas         []*iceberg.Schema `json:"schemas"`
	SpecID          int               `json:"default-spec-id"`
	Specs           json.RawMessage   `json:"partition-specs"`
	LastPartitionID int               `json:"last-partition-id"`
	OrderID         int               `json:"default-sort-order-id"`
	Orders          json.RawMessage   `json:"sort-orders"`
	Properties      map[string]string `json:"properties"`
	SnapshotID      int64             `json:"current-snapshot-id"`
	Refs            map[string]ref    `json:"refs"`
	// Snapshots are oldest first, and the last is current.
	Snapshots   []snapshot `json:"snapshots"`
	SnapshotLog []logEntry `json:"snapshot-log"`
	MetadataLog []logEntry `json:"metadata-log"`
}

type ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

type logEntry struct {
	Millis     int64  `json:"timestamp-ms"`
	SnapshotID int64  `json:"snapshot-id,omitempty"`
	File       string `json:"metadata-file,omitempty"`
}

type snapshot struct {
	ID           int64             `json:"snapshot-id"`
	Parent       *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Millis       int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     int               `json:"schema-id"`
}

func (s *snapshot) count(name string) int64 {
	n, _ := strconv.ParseInt(s.Summary[name], 10, 64) // A count that is left out is 0.
	return n
}

func newMetadata(location string) metadata {
	const beforeFirstPartitionField = 999
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return metadata{
		Format: formatVersion, UUID: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), Location: location,
		Specs: json.RawMessage(`[{"spec-id":0,"fields":[]}]`), LastPartitionID: beforeFirstPartitionField,
		Orders: json.RawMessage(`[{"order-id":0,"fields":[]}]`), Properties: map[string]string{}, MetadataLog: []logEntry{},
	}
}

func (m *metadata) current() *snapshot { return &m.Snapshots[len(m.Snapshots)-1] }

// nextMillis returns the time, or the first moment after the last update if the clock is not past that.
func (m *metadata) nextMillis() int64 { return max(time.Now().UnixMilli(), m.Updated+1) }

// useSchema makes a schema of the fields current, and returns it.
func (m *metadata) useSchema(fields []iceberg.NestedField) *iceberg.Schema {
	schema := iceberg.NewSchema(m.SchemaID+1, fields...)
	if n := len(m.Schemas); n > 0 && m.Schemas[n-1].Equals(schema) {
		return m.Schemas[n-1]
	}
	m.Schemas, m.SchemaID, m.LastFieldID = append(m.Schemas, schema), schema.ID, max(m.LastFieldID, schema.HighestFieldID())
	return schema
}

// expire drops the snapshots that have not been current since a time, and the schemas of only those. It reports whether
// there were any.
func (m *metadata) expire(since time.Time) bool {
	n := max(len(m.Snapshots)-maxSnapshots, 0)
	for n+1 < len(m.Snapshots) && m.Snapshots[n+1].Millis <= since.UnixMilli() {
		n++
	}
	m.Snapshots = m.Snapshots[n:]
	m.Schemas = slices.DeleteFunc(m.Schemas, func(s *iceberg.Schema) bool { return s.ID < m.Snapshots[0].SchemaID })
	return n > 0
}

// marshal fills in what follows from the snapshots.
func (m *metadata) marshal() ([]byte, error) {
	m.SnapshotID, m.Sequence, m.SnapshotLog = m.current().ID, m.current().Sequence, nil
	m.Refs = map[string]ref{"main": {m.SnapshotID, "branch"}}
	for _, s := range m.Snapshots {
		m.SnapshotLog = append(m.SnapshotLog, logEntry{Millis: s.Millis, SnapshotID: s.ID})
	}
	return json.Marshal(m)
}
