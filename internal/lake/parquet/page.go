package parquet

import (
	"bytes"
	"hash/crc32"
	"math"
	"math/bits"
	"sync"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

const (
	maxPageSize   = math.MaxInt32
	maxPageValues = 1 << 28
)

var errLevels = damaged("the levels of a page are damaged")

// page is a decoded data page. It has entries, each with its levels; those that are deep enough are slots, each with a
// value or a NULL. Its entries divide into segments, one for each row that has any here. Where nothing repeats,
// entries, slots, segments and rows are the same.
type page struct {
	extent
	entries int
	// rows counts those that start here, and continued is 1 if a segment before them ends a row of an earlier page.
	rows, continued int
	// isPrefix says that the file's page has more rows, which were not decoded. The first so many were skipped.
	isPrefix bool
	skipped  int
	// definitions is empty if every entry has a value.
	definitions, repetitions []uint8
	// entryStarts and slotStarts bound the segments of a repeated leaf.
	entryStarts, slotStarts []uint32
	// values has the slots, and is in the dictionary encoding if the page's byte strings are.
	values     column.Vector
	dictionary *dictionary

	encoding int32
	encoded  []byte // the values, within plain

	plain, spread, stored []byte
	codes                 []uint32
	nulls                 []bool
	decoder               valueDecoder
	scratch               *column.Vector
}

// pagePool keeps the buffers of scans.
var pagePool = sync.Pool{New: func() any { return new(page) }}

// size returns the memory that the page keeps alive.
func (p *page) size() int {
	if p.dictionary != nil {
		return p.bufferSize() + p.dictionary.size
	}
	return p.bufferSize()
}

func (p *page) bufferSize() int {
	size := cap(p.plain) + cap(p.stored) + cap(p.spread) + cap(p.nulls) + cap(p.definitions) + cap(p.repetitions) + cap(p.decoder.data) +
		4*(cap(p.entryStarts)+cap(p.slotStarts)+cap(p.codes)+cap(p.decoder.offsets)+cap(p.decoder.prefixes))
	if p.scratch != nil {
		size += p.scratch.Size()
	}
	return size
}

func (h pageHeader) matches(stored []byte) bool {
	return !h.hasChecksum || crc32.ChecksumIEEE(stored) == h.checksum
}

// inflate checks a page's stored bytes and decompresses them into plain.
func (p *page) inflate(c *chunk, h pageHeader, stored []byte) error {
	if !h.matches(stored) {
		return damaged("a page does not match its checksum")
	}
	codec, bare := c.codec, 0
	if h.kind == dataPageV2 {
		if bare = int(h.repetitions) + int(h.definitions); min(h.repetitions, h.definitions) < 0 || bare > min(len(stored), int(h.plainSize)) {
			return errLevels
		}
		if h.isRaw {
			codec = codecNone
		}
	}
	p.plain = resize(p.plain, int(h.plainSize))
	copy(p.plain, stored[:bare])
	return decompress(codec, p.plain[bare:], stored[bare:])
}

// decodeLevels does all that is needed to count the page's rows.
func (p *page) decodeLevels(l *leaf, h pageHeader) (err error) {
	p.entries, p.encoding, p.encoded = int(h.values), h.encoding, p.plain
	if p.repetitions, err = p.takeLevels(p.repetitions, h, h.repetitions, l.deepest.repetition, false); err != nil {
		return err
	}
	if p.definitions, err = p.takeLevels(p.definitions, h, h.definitions, l.deepest.definition, true); err != nil {
		return err
	}
	if p.rows, p.continued = p.entries, 0; l.deepest.repetition > 0 {
		p.findSegments(l)
	}
	return nil
}

// takeLevels decodes levels from the start of encoded, as a field of the header describes them. With mayOmit, it
// returns none if all are the deepest.
func (p *page) takeLevels(buffer []uint8, h pageHeader, described int32, deepest uint8, mayOmit bool) ([]uint8, error) {
	width, ok := uint(bits.Len8(deepest)), true
	var src []byte
	switch {
	case h.kind == dataPageV2:
		src, p.encoded = p.encoded[:described], p.encoded[described:]
	case deepest == 0:
	case described == encodingRuns:
		src, p.encoded, ok = cutSized(p.encoded)
	case described == encodingBitPacked:
		size := (p.entries*int(width) + 7) / 8
		if size > len(p.encoded) {
			return buffer, errLevels
		}
		buffer = resize(buffer, p.entries)
		unpackFromHighest(buffer, p.encoded, width)
		p.encoded = p.encoded[size:]
		return buffer, nil
	default:
		return buffer, sqlerr.Unsupported("encoding %d of levels", described)
	}
	if deepest == 0 || mayOmit && isOneRun(src, p.entries, deepest) {
		return buffer[:0], nil
	}
	if buffer = resize(buffer, p.entries); !ok || !decodeRuns(buffer, src, width) {
		return buffer, errLevels
	}
	if mayOmit && bytes.Count(buffer, []byte{deepest}) == len(buffer) {
		return buffer[:0], nil
	}
	return buffer, nil
}

func (p *page) findSegments(l *leaf) {
	p.entryStarts, p.slotStarts = append(p.entryStarts[:0], 0), append(p.slotStarts[:0], 0)
	slots := 0
	for start := 0; start < p.entries; {
		end := p.entries
		if next := bytes.IndexByte(p.repetitions[start+1:], 0); next >= 0 {
			end = start + 1 + next
		}
		if slots += end - start; len(p.definitions) > 0 {
			for _, level := range p.definitions[start:end] {
				if level < l.slot {
					slots--
				}
			}
		}
		p.entryStarts, p.slotStarts, start = append(p.entryStarts, uint32(end)), append(p.slotStarts, uint32(slots)), end
	}
	if p.entries > 0 && p.repetitions[0] != 0 {
		p.continued = 1
	}
	p.rows = len(p.entryStarts) - 1 - p.continued
}

// entriesOf and slotsOf return what the segments from lo up to hi hold.
func (p *page) entriesOf(lo, hi int) (int, int) { return p.within(p.entryStarts, lo, hi) }
func (p *page) slotsOf(lo, hi int) (int, int)   { return p.within(p.slotStarts, lo, hi) }

func (p *page) within(starts []uint32, lo, hi int) (int, int) {
	if len(p.repetitions) == 0 {
		return lo, hi
	}
	return int(starts[lo]), int(starts[hi])
}

// decodeValues follows decodeLevels. It asks for the chunk's dictionary only if the page uses it.
func (p *page) decodeValues(l *leaf, dictionaryOf func() (*dictionary, error)) (err error) {
	count := p.findNulls(l)
	var dense *column.Vector
	if p.dictionary = nil; count > 0 && (p.encoding == encodingDictionary || p.encoding == encodingPlainDictionary) {
		var d *dictionary
		if d, err = dictionaryOf(); err == nil {
			dense, err = p.decodeCodes(l, d, count)
		}
	} else {
		dense, err = p.decodePlain(l, count)
	}
	if err != nil {
		return err
	}
	if p.values.SetSlice(dense, 0, count); count < len(p.nulls) {
		p.spreadValues()
	}
	return nil
}

// findNulls flags the slots, unless none is NULL, and returns the number of values.
func (p *page) findNulls(l *leaf) int {
	if p.nulls = p.nulls[:0]; len(p.definitions) == 0 {
		return p.entries
	}
	nulls, slots, deepest, slot := resize(p.nulls, p.entries), 0, l.deepest.definition, l.slot
	for _, level := range p.definitions {
		if nulls[slots] = level != deepest; level >= slot {
			slots++
		}
	}
	p.nulls = nulls[:slots]
	return bytes.Count(p.definitions, []byte{deepest})
}

func (p *page) emptyScratch(l *leaf) *column.Vector {
	if p.scratch == nil || p.scratch.Type != l.sqlType {
		p.scratch = column.New(l.sqlType)
	}
	p.scratch.Reset()
	return p.scratch
}

func (p *page) decodePlain(l *leaf, count int) (*column.Vector, error) {
	values, err := p.decoder.decode(l, p.encoding, p.encoded, count)
	if err != nil {
		return nil, err
	}
	return l.convert(l, values, p.emptyScratch(l))
}

func (p *page) decodeCodes(l *leaf, d *dictionary, count int) (*column.Vector, error) {
	p.codes = resize(p.codes, count)
	if len(p.encoded) == 0 || p.encoded[0] > 32 || !decodeRuns(p.codes, p.encoded[1:], uint(p.encoded[0])) ||
		int(greatest(p.codes)) >= d.values.Len() {
		return nil, errValues
	}
	if l.sqlType.Layout() == types.LayoutBytes {
		p.dictionary = d
		return column.FromDict(l.sqlType, p.codes, d.values, nil), nil
	}
	p.emptyScratch(l).AppendRows(d.values, p.codes)
	return p.scratch, nil
}

// spreadValues makes room among the values for the NULLs.
func (p *page) spreadValues() {
	v := &p.values
	if v.Width() == 0 {
		p.spread = resize(p.spread, 4*(len(p.nulls)+1))
		offsets, at := cast[uint32](p.spread), 0
		offsets[0] = v.Offsets[0]
		for i, isNull := range cast[uint8](p.nulls) {
			at += int(1 - isNull)
			offsets[i+1] = v.Offsets[at]
		}
		v.Offsets, v.Nulls = offsets, p.nulls
		return
	}
	p.spread = resize(p.spread, v.Width()*len(p.nulls))
	switch v.Width() {
	case 1:
		spread[uint8](p.spread, v.Data, p.nulls)
	case 4:
		spread[uint32](p.spread, v.Data, p.nulls)
	case 8:
		spread[uint64](p.spread, v.Data, p.nulls)
	default:
		spread[types.IntervalValue](p.spread, v.Data, p.nulls)
	}
	v.Data, v.Nulls = p.spread, p.nulls
}

// spread puts the next value under each NULL, which spares a branch, and zeros under those that follow the last.
func spread[T any](to, from []byte, nulls []bool) {
	dst, src, flags := cast[T](to), cast[T](from), cast[uint8](nulls)
	i := 0
	for at := 0; at < len(src); i++ {
		dst[i] = src[at]
		at += int(1 - flags[i])
	}
	clear(dst[i:])
}
