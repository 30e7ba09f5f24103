package delta

// A fill can be split into shares that are computed apart, if every table that it writes is then exactly the union of
// what the shares write. The rows of some inputs are divided by a key, and every share reads the other inputs whole.
// division.go proves, for the plans at hand, that this is so.

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// Fill is the tables that a rebuild writes, in order, with the query of each.
type Fill struct {
	Tables  []*catalog.Table
	Queries []plan.Query
	// Partition is the last table's partition key, or 0.
	Partition catalog.ColumnID
}

// Split returns from two to most shares, by the buckets of the largest input or else by partition, each with about
// leastRows of that input or more. It returns none if the fill is too small for that, or cannot be split.
func (f Fill) Split(ctx context.Context, open func(plan.Source) (scan.Table, error), most int, leastRows int64) ([]Share, error) {
	var inputs []*catalog.Table
	var largest *catalog.Table
	var rows scan.Table
	for _, source := range f.sources() {
		table, err := open(source)
		if err != nil {
			return nil, err
		}
		if inputs = append(inputs, source.Table); rows == nil || table.Rows() > rows.Rows() {
			largest, rows = source.Table, table
		}
	}
	if rows == nil {
		return nil, nil
	}
	n := int(min(int64(most), rows.Rows()/leastRows))
	if n < 2 {
		return nil, nil
	}
	if shares := f.byBucket(inputs, largest, n); shares != nil {
		return shares, nil
	}
	return f.byPartition(ctx, largest, rows, n)
}

// sources lists the inputs, each once.
func (f Fill) sources() (sources []plan.Source) {
	seen := map[catalog.ID]bool{}
	for i, q := range f.Queries {
		plan.Walk(q.Root, func(n plan.Node) {
			if scan, ok := n.(*plan.Scan); ok && !seen[scan.Table.ID] {
				seen[scan.Table.ID], sources = true, append(sources, scan.Source)
			}
		})
		seen[f.Tables[i].ID] = true
	}
	return sources
}

// byBucket divides every input that is distributed as the largest is, or failing that the largest alone.
func (f Fill) byBucket(inputs []*catalog.Table, largest *catalog.Table, n int) []Share {
	buckets := largest.Storage.Buckets
	if !largest.Storage.Distributed() || buckets < 2 {
		return nil
	}
	alike := slices.DeleteFunc(slices.Clone(inputs), func(t *catalog.Table) bool {
		return t.Storage.Buckets != buckets || !slices.EqualFunc(t.Storage.Distribution, largest.Storage.Distribution, func(a, b catalog.ColumnID) bool {
			return t.Column(a).Type == largest.Column(b).Type
		})
	})
	for _, divided := range [][]*catalog.Table{alike, {largest}} {
		keys := map[catalog.ID][]catalog.ColumnID{}
		for _, t := range divided {
			keys[t.ID] = t.Storage.Distribution
		}
		if _, ok := f.divide(keys); ok {
			return bucketShares(keys, buckets, min(n, buckets))
		}
	}
	return nil
}

// partitionKinds are those of the partition keys that a fill is split by.
var partitionKinds = []types.Kind{types.Int2, types.Int4, types.Int8, types.Text, types.Varchar, types.Date, types.Timestamp, types.TimestampTZ}

// byPartition divides the largest input by its partition key, or by the column that becomes the result's.
func (f Fill) byPartition(ctx context.Context, largest *catalog.Table, rows scan.Table, n int) ([]Share, error) {
	for _, c := range largest.Columns {
		if c.Type.IsArray || !slices.Contains(partitionKinds, c.Type.Kind) || f.Partition == 0 && c.ID != largest.PartitionKey {
			continue
		}
		keys := map[catalog.ID][]catalog.ColumnID{largest.ID: {c.ID}}
		result, ok := f.divide(keys)
		if !ok || c.ID != largest.PartitionKey && !slices.Contains(result[0], f.Partition) {
			continue
		}
		firsts, err := quantiles(ctx, rows, c, n)
		if err != nil || firsts.Len() < 2 {
			return nil, err
		}
		return rangeShares(keys, firsts), nil
	}
	return nil, nil
}

// quantiles returns up to n ascending values of a column, at which runs of about as many rows begin. Any would be right.
func quantiles(ctx context.Context, rows scan.Table, c catalog.Column, n int) (*column.Vector, error) {
	const sampledGranules, sampledRows = 64, 16
	parts, err := rows.Parts(ctx)
	if err != nil {
		return nil, err
	}
	sample, scratch := column.New(c.Type), column.New(c.Type)
	var order []uint32
	step, granule := int(rows.Rows()/column.BatchRows/sampledGranules)+1, 0
	for _, part := range parts {
		for ; granule < part.Granules(); granule += step {
			values, err := part.Read(granule, c.ID, scratch)
			if err != nil {
				return nil, err
			}
			for row := 0; row < values.Len(); row += values.Len()/sampledRows + 1 {
				if !values.IsNull(row) {
					order = append(order, uint32(sample.Len()))
					sample.AppendRows(values, []uint32{uint32(row)})
				}
			}
		}
		granule -= part.Granules()
	}
	compare := func(a, b uint32) int { return column.Compare(sample, int(a), sample, int(b)) }
	slices.SortFunc(order, compare)
	var chosen []uint32
	for i := range min(n, len(order)) {
		chosen = append(chosen, order[i*len(order)/min(n, len(order))])
	}
	firsts := column.New(c.Type)
	firsts.AppendRows(sample, slices.CompactFunc(chosen, func(a, b uint32) bool { return compare(a, b) == 0 }))
	return firsts, nil
}
