package segment

import (
	"encoding/binary"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/field"
)

// checksum extends sum over every byte that rows lo to hi depend on, apart from a dictionary. It reports
// false if their offsets point outside the vector.
func checksum(sum uint32, v *column.Vector, lo, hi int) (uint32, bool) {
	if v.HasNulls() {
		sum = field.Checksum(sum, cast[byte](v.Nulls[lo:hi]))
	}
	if width := v.Width(); width != 0 {
		return field.Checksum(sum, v.Data[lo*width:hi*width]), true
	}
	sum = field.Checksum(sum, cast[byte](v.Offsets[lo:hi+1]))
	switch from, to := int(v.Offsets[lo]), int(v.Offsets[hi]); {
	case from > to:
	case v.Elems != nil && to <= v.Elems.Len():
		return checksum(sum, v.Elems, from, to)
	case v.Elems == nil && to <= len(v.Data):
		return field.Checksum(sum, v.Data[from:to]), true
	}
	return 0, false
}

func granuleSums(v *column.Vector) []byte {
	var sums []byte
	for granule := range granules(v.Len()) {
		lo, hi := span(granule, v.Len())
		sum, _ := checksum(0, v, lo, hi)
		sums = binary.LittleEndian.AppendUint32(sums, sum)
	}
	return sums
}

func (s *Segment) verify(c *stripe, granule int) error {
	if c.verified == nil || c.verified[granule].Load() {
		return nil
	}
	lo, hi := s.Span(granule)
	if sum, ok := checksum(0, c.vector, lo, hi); !ok || sum != binary.LittleEndian.Uint32(c.sums[4*granule:]) {
		return s.damage("granule %d of column %d fails its checksum", granule, c.id)
	}
	if !c.verified[granule].Swap(true) {
		c.unverified.Add(-1)
	}
	return nil
}
