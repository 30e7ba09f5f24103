// Package text registers the functions on text and bytea. Only ASCII letters have case, as under
// PostgreSQL's COLLATE "C".
package text

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for t, u := range map[string]unit{"text": characters, "bytea": octets} {
		for _, name := range []string{"substr", "substring"} {
			function.Register(name+"("+t+", int4) "+t+" total", function.Pure2(func(s string, from int32) string {
				return s[u.offset(s, int(from)-1):]
			}))
			function.Register(name+"("+t+", int4, int4) "+t, function.Fast(u.substrings, function.Map3(u.substring)))
		}
		function.Register("position("+t+", "+t+") int4 total", function.Pure2(u.position))
		function.Register("overlay("+t+", "+t+", int4) "+t, function.Rows(u.overlay))
		function.Register("overlay("+t+", "+t+", int4, int4) "+t, function.Rows(u.overlay))
		function.Register("length("+t+") int4 total", u.lengths(1))
		function.Register("octet_length("+t+") int4 total", octets.lengths(1))
		function.Register("bit_length("+t+") int4 total", octets.lengths(8))
	}
	for _, signature := range []string{"length(bpchar)", "char_length(text)", "char_length(bpchar)", "character_length(text)", "character_length(bpchar)"} {
		function.Register(signature+" int4 total", characters.lengths(1))
	}
	function.Register("octet_length(padded) int4 total", function.OnText(octets.lengths(1)))
	function.Register("strpos(text, text) int4 total", function.Pure2(characters.position))
	function.Register("left(text, int4) text total", function.Pure2(func(s string, n int32) string {
		if n < 0 {
			return s[:characters.offset(s, characters.count(s)+int(n))]
		}
		return s[:characters.offset(s, int(n))]
	}))
	function.Register("right(text, int4) text total", function.Pure2(func(s string, n int32) string {
		if n < 0 {
			return s[characters.offset(s, int(-n)):]
		}
		return s[characters.offset(s, characters.count(s)-int(n)):]
	}))
	function.Register("starts_with(text, text) bool total", function.Pure2(strings.HasPrefix))
	function.Register("^@(text, text) bool total", function.Pure2(strings.HasPrefix))
}

// unit is what positions and lengths count.
type unit bool

const (
	characters unit = true
	octets     unit = false
)

func (u unit) count(s string) int {
	if u == octets {
		return len(s)
	}
	return utf8.RuneCountInString(s)
}

// offset returns the length in bytes of the first n units of s, or of as many as there are.
func (u unit) offset(s string, n int) int {
	if u == octets || n <= 0 || n >= len(s) {
		return min(max(n, 0), len(s))
	}
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			if n == 0 {
				return i
			}
			n--
		}
	}
	return len(s)
}

// suits reports whether every unit of a vector that is not a dictionary is one byte.
func (u unit) suits(v *column.Vector) bool {
	if v.Dict != nil || u == octets {
		return v.Dict == nil
	}
	data, high := v.Data[v.Offsets[0]:v.Offsets[v.Len()]], uint64(0)
	for ; len(data) >= 16; data = data[16:] {
		high |= binary.LittleEndian.Uint64(data) | binary.LittleEndian.Uint64(data[8:])
	}
	for _, b := range data {
		high |= uint64(b)
	}
	return high&0x8080808080808080 == 0
}

func (u unit) lengths(factor int32) function.Impl {
	return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		if !u.suits(args[0]) {
			return false
		}
		offsets, lengths := args[0].Offsets, column.Extend[int32](out, n)
		for i := range lengths {
			lengths[i] = int32(offsets[i+1]-offsets[i]) * factor
		}
		return true
	}, function.Pure1(func(s string) int32 { return int32(u.count(s)) * factor }))
}

func (u unit) substring(s string, from, count int32) (string, error) {
	if count < 0 {
		return "", errNegativeLength()
	}
	s = s[u.offset(s, int(from)-1):]
	return s[:u.offset(s, int(count)+min(int(from)-1, 0))], nil
}

// substrings is the loop for constant bounds.
func (u unit) substrings(out *column.Vector, args []*column.Vector, n int) bool {
	v, from, count := args[0], column.Values[int32](args[1]), column.Values[int32](args[2])
	if len(from) > 1 || len(count) > 1 || from[0] < 1 || count[0] < 0 || !u.suits(v) {
		return false
	}
	skip, take, data, ends := int(from[0]-1), int(count[0]), out.Data, out.Offsets
	for i := range n {
		end := int(v.Offsets[i+1])
		start := min(int(v.Offsets[i])+skip, end)
		data = append(data, v.Data[start:min(start+take, end)]...)
		ends = append(ends, uint32(len(data)))
	}
	out.Data, out.Offsets = data, ends
	return true
}

func errNegativeLength() error {
	return sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
}

func (u unit) position(s, sought string) int32 {
	at := strings.Index(s, sought)
	if at < 0 {
		return 0
	}
	return int32(u.count(s[:at]) + 1)
}

func (u unit) overlay(out *column.Vector, r *function.Row) error {
	s, inserted, from := r.Str(0), r.Str(1), r.Int(2)
	count := u.count(inserted)
	if len(r.Args) == 4 {
		count = r.Int(3)
	}
	if from <= 0 {
		return errNegativeLength()
	}
	if from+count > math.MaxInt32 {
		return function.OutOfRange(types.Int4)
	}
	out.Data = append(append(out.Data, s[:u.offset(s, from-1)]...), inserted...)
	out.AppendString(s[u.offset(s, from-1+count):])
	return nil
}
