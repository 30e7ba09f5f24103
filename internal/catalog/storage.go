package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Model is the way in which a segment file holds its rows.
type Model string

// The storage models.
const (
	Columnar Model = "" // tarn's own, which chooses an encoding for each column
	RowWise  Model = "row"
	Parquet  Model = "parquet"
	ORC      Model = "orc"
)

// Models lists every model.
var Models = []Model{Columnar, RowWise, Parquet, ORC}

// String returns the model as the option orientation names it.
func (m Model) String() string { return cmp.Or(string(m), "column") }

// Compression is a general-purpose codec that a model applies to its blocks.
type Compression string

// The codecs.
const (
	Uncompressed Compression = ""
	Snappy       Compression = "snappy"
	Zlib         Compression = "zlib"
	Gzip         Compression = "gzip"
	LZ4          Compression = "lz4"
	Zstd         Compression = "zstd"
)

// String returns the codec as the option compresstype names it.
func (c Compression) String() string { return cmp.Or(string(c), "none") }

// Compressions lists the codecs that the model takes, Uncompressed first.
func (m Model) Compressions() []Compression {
	switch m {
	case RowWise:
		return []Compression{Uncompressed, Snappy, Zlib}
	case Parquet:
		return []Compression{Uncompressed, Snappy, Gzip, Zstd}
	case ORC:
		return []Compression{Uncompressed, Snappy, LZ4, Zstd}
	}
	return []Compression{Uncompressed}
}

// MaxBuckets is the most buckets that a table can have.
const MaxBuckets = 4096

// Storage says how and where a table wants its rows kept. Its zero value is the default. Segments written under other
// wishes stay readable until compaction has rewritten them. Its lists are shared among copies, so they are replaced,
// never changed.
type Storage struct {
	Model       Model       `json:"model,omitempty"`
	Compression Compression `json:"compression,omitempty"`

	// Distribution lists the columns whose hash chooses a row's bucket, or is empty for random distribution. Buckets
	// is the number of buckets, which is positive if there are such columns.
	Distribution []ColumnID `json:"distribution,omitempty"`
	Buckets      int        `json:"buckets,omitempty"`
	// Clustering orders the rows of a segment, within each bucket.
	Clustering []ClusterColumn `json:"clustering,omitempty"`

	// TimeToLive is how long after its insertion a row is deleted, or 0 for never.
	TimeToLive time.Duration `json:"time_to_live,omitempty"`

	// Tablespace names the tablespace, or is empty for the data directory.
	Tablespace string `json:"tablespace,omitempty"`
	// Publish is the open format that the table is published in, such as "iceberg", or empty.
	Publish     string      `json:"publish,omitempty"`
	Publication Publication `json:"publication,omitzero"`
}

// Publication says where and when a table is published. A duration of 0 stands for its default.
type Publication struct {
	Location  string        `json:"location,omitempty"`
	Interval  time.Duration `json:"interval,omitempty"`
	Retention time.Duration `json:"retention,omitempty"`
	Paused    bool          `json:"paused,omitempty"`
}

// ClusterColumn is one column of a clustering key.
type ClusterColumn struct {
	ID         ColumnID `json:"id"`
	Descending bool     `json:"descending,omitempty"`
}

// Distributed reports whether rows are put in buckets by a hash of some columns.
func (s *Storage) Distributed() bool { return len(s.Distribution) > 0 }

// Ordered reports whether the rows of a segment are sorted: by bucket, by a clustering key, or by both.
func (s *Storage) Ordered() bool { return s.Distributed() || len(s.Clustering) > 0 }

// Orders reports whether a column has a part in the order of rows.
func (s *Storage) Orders(id ColumnID) bool {
	return slices.Contains(s.Distribution, id) || slices.ContainsFunc(s.Clustering, func(c ClusterColumn) bool { return c.ID == id })
}

// Properties returns a table's Options together with its Storage, as the WITH list that would make it. Defaults are
// left out, and so is the tablespace, which has a clause of its own.
func (t *Table) Properties() map[string]string {
	s, all := &t.Storage, map[string]string{}
	maps.Copy(all, t.Options)
	add := func(name, value string, given bool) {
		if given {
			all[name] = value
		}
	}
	var distribution, clustering []string
	for _, id := range s.Distribution {
		distribution = append(distribution, listedName(t.Column(id).Name))
	}
	for _, c := range s.Clustering {
		name := listedName(t.Column(c.ID).Name)
		if c.Descending {
			name += ":desc"
		}
		clustering = append(clustering, name)
	}
	add("orientation", s.Model.String(), s.Model != Columnar)
	add("compresstype", s.Compression.String(), s.Compression != Uncompressed)
	add("distribution_key", strings.Join(distribution, ","), distribution != nil)
	add("bucketnum", strconv.Itoa(s.Buckets), s.Buckets > 0)
	add("clustering_key", strings.Join(clustering, ","), clustering != nil)
	add("time_to_live_in_seconds", strconv.FormatInt(int64(s.TimeToLive/time.Second), 10), s.TimeToLive > 0)
	add("storage_mode", "cold", s.Tablespace != "")
	add("publish", s.Publish, s.Publish != "")
	add("publish_location", s.Publication.Location, s.Publication.Location != "")
	add("publish_paused", "true", s.Publication.Paused)
	for name, duration := range map[string]time.Duration{"publish_interval": s.Publication.Interval, "publish_retention": s.Publication.Retention} {
		add(name, strconv.FormatFloat(duration.Seconds(), 'f', -1, 64)+" seconds", duration > 0)
	}
	return all
}

// listedName spells a column's name for a list within an option.
func listedName(name string) string {
	if name == strings.ToLower(name) && !strings.ContainsAny(name, "\",: \t\r\n") {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
