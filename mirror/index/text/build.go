package text

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/analyze"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
)

// Builder makes an index. It gathers the tokens of rows until they fill its memory, and then sorts them into a piece.
type Builder struct {
	detail Detail
	stream *analyze.Stream
	wanted func(term string) bool
	memory int
	gauge  memory.Gauge
	chunks [][]byte

	// These describe the piece that is being gathered.
	first        uint32
	rows, tokens int
	lengths      []uint16
	ends         []uint32 // of each row's occurrences
	occurrences  []occurrence
	vocabulary
}

// occurrence is a term at a position. Once occurrences are sorted by term, it is a row in place of the term.
type occurrence struct{ of, position uint32 }

// NewBuilder returns a builder that works in about so many bytes, besides those of the index. Unless wanted is nil,
// the index lists only the terms that it accepts.
func NewBuilder(settings Settings, memory int, wanted func(term string) bool) *Builder {
	return &Builder{detail: settings.Detail, stream: settings.Analyzer.NewStream(), wanted: wanted, memory: memory}
}

// AddRows indexes the chosen rows of a vector, which ascend. Its row 0 has the number first, and none of them may come
// before a row that was added earlier. NULL is as a text with no tokens.
func (b *Builder) AddRows(ctx context.Context, first uint32, texts *column.Vector, chosen []uint32) error {
	for _, i := range chosen {
		var text string
		if !texts.IsNull(int(i)) {
			text = texts.Str(int(i))
		}
		if texts.Type.Is(types.Char) {
			text = strings.TrimRight(text, " ")
		}
		if err := b.add(ctx, first+i, text); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) add(ctx context.Context, row uint32, text string) error {
	if next := b.first + uint32(len(b.lengths)); row/64*64 >= next && b.used() > b.memory {
		b.flush()
	}
	if b.rows == 0 {
		b.first = row / 64 * 64
	}
	for len(b.lengths) < int(row-b.first) {
		b.lengths, b.ends = append(b.lengths, 0), append(b.ends, uint32(len(b.occurrences)))
	}
	length := 0
	err := b.stream.Each(text, analyze.Document, func(tokens []analyze.Token) error {
		length += b.addTokens(tokens)
		if len(text) < memory.Large/16 {
			return ctx.Err()
		}
		// A row is never divided, so a long one takes the builder past its allowance.
		return cmp.Or(ctx.Err(), b.gauge.Reach(b.used()/2, "a text index"))
	})
	length = min(length, longestText)
	b.lengths, b.ends = append(b.lengths, uint16(length)), append(b.ends, uint32(len(b.occurrences)))
	b.rows, b.tokens = b.rows+1, b.tokens+length
	return err
}

// addTokens returns what the tokens add to the length of their text.
func (b *Builder) addTokens(tokens []analyze.Token) (length int) {
	if cap(b.occurrences)-len(b.occurrences) < len(tokens) {
		b.occurrences = slices.Grow(b.occurrences, len(b.occurrences)+len(tokens))
	}
	for i := range tokens {
		t := &tokens[i]
		length += int(countIf(!t.Extra))
		if id := b.intern(t.Text, b.wanted); id != unwanted {
			b.occurrences = append(b.occurrences, occurrence{id, t.Position})
		}
	}
	return length
}

// used estimates the memory that flushing would take.
func (b *Builder) used() int {
	return 20*len(b.occurrences) + 6*len(b.lengths) + len(b.texts) + 16*len(b.slots) + 40*len(b.spans)
}

// Finish returns the index, for Open.
func (b *Builder) Finish() [][]byte {
	if b.rows > 0 {
		b.flush()
	}
	return b.chunks
}

func (b *Builder) flush() {
	b.chunks = append(b.chunks, b.encode())
	b.rows, b.tokens, b.lengths, b.ends, b.occurrences, b.vocabulary = 0, 0, b.lengths[:0], b.ends[:0], b.occurrences[:0], vocabulary{}
}

// invert returns the occurrences by term and then by row, and where those of each term end.
func (b *Builder) invert() (sorted []occurrence, ends []uint32) {
	next := make([]uint32, len(b.spans)+1)
	for _, o := range b.occurrences {
		next[o.of+1]++
	}
	for id := range b.spans {
		next[id+1] += next[id]
	}
	sorted = make([]occurrence, len(b.occurrences))
	var start uint32
	for i, end := range b.ends {
		for _, o := range b.occurrences[start:end] {
			sorted[next[o.of]] = occurrence{b.first + uint32(i), o.position}
			next[o.of]++
		}
		start = end
	}
	return sorted, next
}

// vocabulary numbers terms from 0.
type vocabulary struct {
	slots []slot
	texts []byte
	spans []struct{ start, end uint32 } // in texts
}

// slot settles most look-ups alone, since a term of up to 8 bytes is its own key.
type slot struct {
	key  uint64
	size uint32 // 0 for an empty slot
	id   uint32
}

// unwanted is the number of every term that is left out. It is also a flag in the id of such a term's slot.
const unwanted = 1 << 31

func (v *vocabulary) text(id uint32) string {
	span := v.spans[id]
	return unsafe.String(&v.texts[span.start], span.end-span.start)
}

func keyOf(term string) uint64 {
	switch data, n := unsafe.Slice(unsafe.StringData(term), len(term)), len(term); {
	case n > 8:
		return xxh3.HashString(term)
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(data)) | uint64(binary.LittleEndian.Uint32(data[n-4:]))<<32
	default:
		return uint64(data[0]) | uint64(data[n/2])<<8 | uint64(data[n-1])<<16
	}
}

func (s slot) hash() int {
	const golden = 0x9e3779b97f4a7c15
	mixed := (s.key + uint64(s.size)) * golden
	return int((mixed ^ mixed>>32) * golden >> 33)
}

func (v *vocabulary) intern(term string, wanted func(string) bool) uint32 {
	if 2*len(v.spans) >= len(v.slots) {
		v.grow()
	}
	sought := slot{key: keyOf(term), size: uint32(len(term)), id: uint32(len(v.spans))}
	for at := sought.hash(); ; at++ {
		switch s := &v.slots[at&(len(v.slots)-1)]; {
		case s.key == sought.key && s.size == sought.size && (s.size <= 8 || v.text(s.id&^unwanted) == term):
			return min(s.id, unwanted)
		case s.size == 0:
			if *s = sought; wanted != nil && !wanted(term) {
				s.id |= unwanted
			}
			v.spans = append(v.spans, struct{ start, end uint32 }{uint32(len(v.texts)), uint32(len(v.texts) + len(term))})
			v.texts = append(v.texts, term...)
			return min(s.id, unwanted)
		}
	}
}

func (v *vocabulary) grow() {
	old := v.slots
	v.slots = make([]slot, max(2*len(old), 64))
	for _, s := range old {
		for at := s.hash(); s.size != 0; at++ {
			if free := &v.slots[at&(len(v.slots)-1)]; free.size == 0 {
				*free = s
				break
			}
		}
	}
}
