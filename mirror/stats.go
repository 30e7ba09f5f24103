package mirror

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/segment"
)

// Stats describes a column from its segments' summaries, which still count the rows since deleted.
func (s *Snapshot) Stats(id catalog.ColumnID) scan.Stats {
	if id < 0 {
		return scan.Stats{Distinct: float64(s.Rows()), Width: 8}
	}
	stats, ok := s.stats.Load(id)
	if !ok {
		stats, _ = s.stats.LoadOrStore(id, s.describe(id))
	}
	return stats.(scan.Stats)
}

func (s *Snapshot) describe(id catalog.ColumnID) (stats scan.Stats) {
	var (
		sketch          segment.Sketch
		least, greatest *segment.Summary
		rows            = float64(s.Rows())
		bounded         = true
	)
	for _, p := range s.parts {
		summary := p.segment.Summary(s.def, id)
		if summary == nil {
			bounded = false
			continue
		}
		weight := float64(p.live.Len()) / float64(p.segment.Rows()) / rows
		stats.NullFraction += weight * float64(summary.Nulls)
		stats.Width += weight * float64(summary.Bytes)
		sketch.Merge(&summary.Sketch)
		if summary.Least < 0 {
			continue
		}
		if least == nil || column.Compare(summary.Min, summary.Least, least.Min, least.Least) < 0 {
			least = summary
		}
		if greatest == nil || column.Compare(summary.Max, summary.Greatest, greatest.Max, greatest.Greatest) > 0 {
			greatest = summary
		}
	}
	stats.Distinct = min(sketch.Estimate(), rows)
	if len(s.def.Key) == 1 && s.def.Key[0] == id {
		stats.Distinct = rows
	}
	if bounded && least != nil {
		stats.Min, stats.Max = least.Min.Slice(least.Least, least.Least+1), greatest.Max.Slice(greatest.Greatest, greatest.Greatest+1)
	}
	return stats
}
