package column

import "strings"

// Encode returns a copy of a vector of byte strings, in the dictionary encoding.
func (v *Vector) Encode() *Vector {
	dict, codes, known := New(v.Type), make([]uint32, v.Len()), map[string]uint32{}
	for i := range codes {
		if v.IsNull(i) {
			continue
		}
		code, ok := known[v.Str(i)]
		if !ok {
			code = uint32(dict.Len())
			known[strings.Clone(v.Str(i))] = code
			dict.AppendBytes(v.Bytes(i))
		}
		codes[i] = code
	}
	if dict.Len() == 0 {
		dict.AppendString("")
	}
	return FromDict(v.Type, codes, dict, append([]bool(nil), v.Nulls...))
}
