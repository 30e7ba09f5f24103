package plan

import "time"

// Profile is what the executor measured at each node that it ran, for EXPLAIN ANALYZE.
type Profile map[Node]*Measures

// Measures describes the work of one node.
type Measures struct {
	// Rows counts the rows that the node yielded.
	Rows int64
	// Time is the time spent in the node itself, summed over all cores.
	Time time.Duration
	// GranulesRead, GranulesSkipped and BytesRead are for nodes that read a table.
	GranulesRead, GranulesSkipped, BytesRead int64
	// RowsSpared counts the rows of a table that its indexes ruled out.
	RowsSpared int64
	// Buckets counts those that a scan read, or that the node was run for one by one. It is 0 if it did neither.
	Buckets int
	// BytesSpilled counts what was written to temporary files.
	BytesSpilled int64
}
