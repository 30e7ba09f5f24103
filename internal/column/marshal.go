package column

import (
	"encoding/binary"
	"errors"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/types"
)

// A marshalled batch is its row count and then each vector. A vector is a word of flags, its scale, its
// NULL flags if it has any, and then its fixed-width values, or its offsets from 0 followed by the bytes
// or elements. Words are 4 bytes, little endian. Types are not included, and dictionaries are expanded.
const (
	flagNulls = 1 << iota
	flagPacked
)

var errMalformed = errors.New("malformed batch")

// Marshal appends the batch in the form that commit records and spill files hold.
func (b *Batch) Marshal(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(b.Rows))
	for _, v := range b.Columns {
		dst = v.marshal(dst)
	}
	return dst
}

func (v *Vector) marshal(dst []byte) []byte {
	if v.Dict != nil {
		v = v.Clone()
	}
	flags := flagNulls*byte(branchless.Bit(v.HasNulls())) | flagPacked*byte(branchless.Bit(v.Type.Is(types.Numeric) && !v.IsScaled()))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(flags))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(v.Scale))
	dst = append(dst, asBytes(v.Nulls)...)
	if v.shift != varying {
		return append(dst, v.Data...)
	}
	from, to := v.Offsets[0], v.Offsets[v.Len()]
	for _, o := range v.Offsets {
		dst = binary.LittleEndian.AppendUint32(dst, o-from)
	}
	if v.Elems != nil {
		return v.Elems.Slice(int(from), int(to)).marshal(dst)
	}
	return append(dst, v.Data[from:to]...)
}

// Unmarshal replaces the content of b, whose columns give the types, with a copy of the marshalled batch
// at the start of src. It returns the rest of src.
func (b *Batch) Unmarshal(src []byte) ([]byte, error) {
	b.Reset()
	r := reader{rest: src}
	b.Rows = r.word()
	for _, v := range b.Columns {
		r.vector(v, b.Rows)
	}
	if r.failed {
		b.Reset()
		return nil, errMalformed
	}
	return r.rest, nil
}

// reader is a bounds-checked cursor whose failure is sticky.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(n int) []byte {
	if r.failed = r.failed || n > len(r.rest); r.failed {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) word() int {
	if b := r.take(4); b != nil {
		return int(binary.LittleEndian.Uint32(b))
	}
	return 0
}

func (r *reader) vector(v *Vector, rows int) {
	flags := r.word()
	v.Scale, v.scaleSet = int32(r.word()), rows > 0
	if flags&flagNulls != 0 {
		v.Nulls = append(v.Nulls, fromBytes[bool](r.take(rows))...)
	}
	if flags&flagPacked != 0 && v.IsScaled() {
		v.pack()
	}
	if v.shift != varying {
		v.Data = append(v.Data, r.take(rows<<v.shift)...)
		return
	}
	r.failed = r.word() != 0 || r.failed
	end := uint32(0)
	for words := r.take(4 * rows); len(words) > 0; words = words[4:] {
		next := binary.LittleEndian.Uint32(words)
		r.failed = r.failed || next < end
		v.Offsets, end = append(v.Offsets, next), next
	}
	if v.Elems != nil {
		r.vector(v.Elems, int(end))
	} else {
		v.Data = append(v.Data, r.take(int(end))...)
	}
}
