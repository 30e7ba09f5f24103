package mirror

// A segment fits its table if it has the model, the compression and the order that the table wants. Compaction rewrites
// those that do not, and that is all there is to changing a table's storage.

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror/segment"
)

// wish is what a table wants of its segments.
type wish struct {
	form segment.Form
	arrangement
}

func wishOf(def *catalog.Table) *wish { return &wish{segment.FormOf(def), wantedArrangement(def)} }

// wantsFiles reports whether even a few rows of the table end up in a file. Only the default model is at home in memory.
func wantsFiles(def *catalog.Table) bool {
	return def.Storage.Model != catalog.Columnar || def.Storage.Tablespace != ""
}

func (g *storedSegment) fits(w *wish) bool {
	form := g.Form()
	form.Hasty = false
	return form == w.form && g.arrangement.satisfies(&w.arrangement)
}

// SegmentReport describes one segment of a snapshot.
type SegmentReport struct {
	// Serial names the segment. Location is its file, or empty if it is kept in memory and in the commit log.
	Serial   uint64
	Location string
	// Tablespace has the ID and the name of the one that the segment is in now.
	Tablespace catalog.Tablespace
	Form       segment.Form
	// Rows counts those that the snapshot has, and Deleted the others.
	Rows, Deleted int
	// Bytes is the size of the file, or else of the values.
	Bytes int64
	// Buckets is the number that the rows are sorted into, or 0.
	Buckets int
	// Clustered says that the rows are in the order of the table's clustering key.
	Clustered bool
	// Fits says that the segment is as the table wants it, and Merging that compaction is copying it.
	Fits, Merging bool
}

// Segments describes the segments, oldest first.
func (s *Snapshot) Segments() []SegmentReport {
	wanted, reports := wishOf(s.def), make([]SegmentReport, len(s.parts))
	for i, p := range s.parts {
		g := p.segment
		reports[i] = SegmentReport{
			Serial: g.serial, Location: g.Path(), Form: g.Form(), Rows: p.live.Len(), Deleted: g.Rows() - p.live.Len(), Bytes: g.FileBytes(),
			Buckets: len(g.arrangement.ends), Clustered: wanted.clustering != 0 && g.arrangement.clustering == wanted.clustering,
			Fits: g.fits(wanted), Merging: g.claimed.Load(),
		}
		if reports[i].Tablespace = catalog.LocalTablespace; g.cold != nil {
			reports[i].Tablespace = g.cold.space.identity()
		}
		if size, _ := g.Size(); g.inMemory() {
			reports[i].Bytes = int64(size)
		}
	}
	return reports
}
