package vector

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/scan"
)

// Unranked returns the rows of a snapshot that have no node. They include all that Nearest never returns.
func (x *Index) Unranked(t Table) *scan.Selection {
	g, rows := x.current.Load(), make(map[uint64]*roaring.Bitmap, len(t.Parts))
	for i := range t.Parts {
		p, m := &t.Parts[i], mapping{}
		g.mu.RLock()
		if mapped := g.mappingLocked(p); mapped != nil {
			m = mapping{done: mapped.done, loose: mapped.loose, absent: mapped.absent}
		}
		g.mu.RUnlock()
		nodeless := roaring.BitmapOf(m.absent...)
		nodeless.AddMany(m.loose)
		if nodeless.AddRange(uint64(m.done), uint64(p.Segment.Rows())); !nodeless.IsEmpty() {
			rows[p.Serial] = p.Live.Among(nodeless).Bitmap()
		}
	}
	return scan.NewSelection(rows)
}
