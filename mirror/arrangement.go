package mirror

// A distributed or clustered table has the rows of each segment sorted: by bucket, and then by the clustering key. So a
// bucket is one run of rows in each segment, and needs no file of its own. Commits never sort, since their rows have
// positions before they have a segment. Merges do, and until then the rows are loose.

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/bucket"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/rowset"
)

// sortBytesPerRow is about the memory that sorting a merge takes.
const sortBytesPerRow = 48

// arrangement is the order of a segment's rows. Its zero value is no order.
type arrangement struct {
	// distribution and clustering are the signatures of the two keys, or 0 for none.
	distribution, clustering uint64
	// ends has the row at which each bucket ends.
	ends []uint32
}

// signature stands for some columns in the types that they now have, each with its direction.
func signature(def *catalog.Table, columns []catalog.ClusterColumn) uint64 {
	if len(columns) == 0 {
		return 0
	}
	var w field.Writer
	for _, c := range columns {
		t := def.Column(c.ID).Type
		w.Int(int(c.ID))
		w.Int(int(t.Elem().Kind.Info().OID))
		w.Flag(t.IsArray)
		w.Flag(c.Descending)
	}
	return xxh3.Hash(w.Data) | 1
}

func distributionSignature(def *catalog.Table, key []catalog.ColumnID) uint64 {
	columns := make([]catalog.ClusterColumn, len(key))
	for i, id := range key {
		columns[i].ID = id
	}
	return signature(def, columns)
}

// wantedArrangement returns the arrangement of a table's segments, with every bucket empty.
func wantedArrangement(def *catalog.Table) (a arrangement) {
	s := &def.Storage
	if a.clustering = signature(def, s.Clustering); s.Distributed() {
		a.distribution, a.ends = distributionSignature(def, s.Distribution), make([]uint32, s.Buckets)
	}
	return a
}

// satisfies reports whether the rows are in the wanted order. Any order satisfies a table that wants none.
func (a *arrangement) satisfies(wanted *arrangement) bool {
	if wanted.distribution == 0 && wanted.clustering == 0 {
		return true
	}
	return a.distribution == wanted.distribution && len(a.ends) == len(wanted.ends) && (wanted.clustering == 0 || a.clustering == wanted.clustering)
}

// divides reports whether each of so many buckets, by the key with a signature, is a run of rows.
func (a *arrangement) divides(distribution uint64, buckets int) bool {
	return a.distribution == distribution && len(a.ends)%buckets == 0
}

// span returns the run of rows that is one of so many buckets.
func (a *arrangement) span(bucket, buckets int) (lo, hi int) {
	own := len(a.ends) / buckets
	if bucket > 0 {
		lo = int(a.ends[bucket*own-1])
	}
	return lo, int(a.ends[(bucket+1)*own-1])
}

func (a *arrangement) write(w *field.Writer) {
	w.Uint(a.clustering)
	w.Uint(a.distribution)
	w.Int(len(a.ends))
	for b := range a.ends {
		lo, hi := a.span(b, len(a.ends))
		w.Int(hi - lo)
	}
}

func readArrangement(r *field.Reader, rows int) arrangement {
	a, end := arrangement{clustering: r.Uint(), distribution: r.Uint()}, 0
	for range r.Int(catalog.MaxBuckets) {
		end += r.Int(rows - end)
		a.ends = append(a.ends, uint32(end))
	}
	r.Check(a.distribution == 0 && a.ends == nil || a.distribution != 0 && end == rows && a.ends != nil)
	return a
}

// arrange sorts some rows of a table, of which read returns a column. Rows that tie stay in their order.
func arrange(def *catalog.Table, rows int, read func(catalog.ColumnID) (*column.Vector, error)) (_ arrangement, clustered []uint32, err error) {
	a, s := wantedArrangement(def), &def.Storage
	if clustered, err = clusteredOrder(s.Clustering, rows, read); err != nil || !s.Distributed() {
		return a, clustered, err
	}
	vectors := make([]*column.Vector, len(s.Distribution))
	for i, id := range s.Distribution {
		if vectors[i], err = read(id); err != nil {
			return a, nil, err
		}
	}
	buckets := make([]int32, rows)
	new(bucket.Hasher).Assign(buckets, vectors, s.Buckets)
	for _, b := range buckets {
		a.ends[b]++
	}
	// Each end starts at the front of its bucket, and moves on as rows are put there.
	start, sorted := uint32(0), make([]uint32, rows)
	for b, count := range a.ends {
		a.ends[b], start = start, start+count
	}
	for _, row := range clustered {
		sorted[a.ends[buckets[row]]] = row
		a.ends[buckets[row]]++
	}
	return a, sorted, nil
}

func clusteredOrder(clustering []catalog.ClusterColumn, rows int, read func(catalog.ColumnID) (*column.Vector, error)) (_ []uint32, err error) {
	if len(clustering) == 0 {
		return rowset.First(rows).Rows(), nil
	}
	vectors, keys := make([]*column.Vector, len(clustering)), make([]order.Key, len(clustering))
	for i, c := range clustering {
		if vectors[i], err = read(c.ID); err != nil {
			return nil, err
		}
		keys[i] = order.Key{Column: i, Order: column.Order{Descending: c.Descending, NullsFirst: c.Descending}}
	}
	return new(order.Sorter).Sort(context.Background(), column.BatchOf(vectors...), keys)
}

// Rereads implements bucket.Table.
func (s *Snapshot) Rereads(key []catalog.ColumnID, buckets int) (rows int64) {
	distribution := distributionSignature(s.def, key)
	for _, p := range s.parts {
		if p.segment.arrangement.divides(distribution, buckets) {
			rows += int64(min(p.live.Len(), column.BatchRows))
		} else {
			rows += int64(p.live.Len())
		}
	}
	return rows
}

// Divide implements bucket.Table.
func (s *Snapshot) Divide(ctx context.Context, key []catalog.ColumnID, buckets int) ([]scan.Table, error) {
	distribution, parts := distributionSignature(s.def, key), make([][]part, buckets)
	for _, p := range s.parts {
		if a := &p.segment.arrangement; a.divides(distribution, buckets) {
			for b := range parts {
				parts[b] = appendPart(parts[b], part{p.segment, p.live.Between(a.span(b, buckets))})
			}
			continue
		}
		rows, err := s.looseRows(ctx, p, key, buckets)
		if err != nil {
			return nil, err
		}
		for b := range parts {
			parts[b] = appendPart(parts[b], part{p.segment, rowset.Of(rows[b])})
		}
	}
	tables := make([]scan.Table, buckets)
	for b := range tables {
		tables[b] = &Snapshot{def: s.def, parts: parts[b], stamp: s.stamp}
	}
	return tables, nil
}

// looseRows reads the keys of a part, and returns its rows in each bucket.
func (s *Snapshot) looseRows(ctx context.Context, p part, key []catalog.ColumnID, buckets int) ([][]uint32, error) {
	var (
		hasher bucket.Hasher
		live   []uint32
	)
	rows, found, values := make([][]uint32, buckets), make([]int32, column.BatchRows), make([]*column.Vector, len(key))
	for i, id := range key {
		values[i] = column.New(s.def.Column(id).Type)
	}
	for granule := range p.segment.Granules() {
		if live = p.live.AppendIn(live[:0], granule, uint32(granule*column.BatchRows)); len(live) == 0 {
			continue
		}
		for i, id := range key {
			values[i].Reset()
			if err := p.segment.Within(ctx).Gather(values[i], s.def, id, live); err != nil {
				return nil, err
			}
		}
		hasher.Assign(found[:len(live)], values, buckets)
		for i, row := range live {
			rows[found[i]] = append(rows[found[i]], row)
		}
	}
	return rows, nil
}

// Within implements bucket.Table.
func (s *Snapshot) Within(key []catalog.ColumnID, buckets int, wanted []int32) scan.Table {
	distribution, within := distributionSignature(s.def, key), &Snapshot{def: s.def, stamp: s.stamp}
	for _, p := range s.parts {
		if a := &p.segment.arrangement; a.divides(distribution, buckets) {
			var rows rowset.Set
			for _, b := range wanted {
				rows = rows.Union(p.live.Between(a.span(int(b), buckets)))
			}
			p.live = rows
		}
		within.parts = appendPart(within.parts, p)
	}
	return within
}
