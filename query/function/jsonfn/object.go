package jsonfn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// objects is the function that builds an object of its arguments.
func (f flavor) objects() function.Impl {
	if f == plain {
		return f.composing(f.buildObject)
	}
	return function.WithEnv(func(env *function.Env) function.Impl {
		b := &normalObjects{writer: writer{env: env}}
		return building(b.append)
	})
}

// normalObjects writes jsonb objects of plain values in their normal form at once.
type normalObjects struct {
	writer
	// keys are the places of the arguments that are keys, in the order of the last row.
	keys []int
}

func (b *normalObjects) append(dst []byte, r *function.Row) ([]byte, error) {
	if b.text = b.text[:0]; b.writePlain(r) {
		return append(dst, b.text...), nil
	}
	b.text = b.text[:0]
	if err := normal.buildObject(&b.writer, r); err != nil {
		return nil, err
	}
	return jsonb.Normalize(dst, b.text)
}

// writePlain reports false unless the keys are distinct texts, and every value is printed as jsonb prints it.
func (b *normalObjects) writePlain(r *function.Row) bool {
	for at := 0; at < len(r.Args); at += 2 {
		if at+1 == len(r.Args) || !r.Args[at].Type.Is(types.Text) || r.IsNull(at) {
			return false
		}
		if t := r.Args[at+1].Type; t.IsArray || t.Kind == types.Float4 || t.Kind == types.Float8 || t.Kind == types.JSON || t.Kind == types.JSONB {
			return false
		}
		if len(b.keys) == at/2 {
			b.keys = append(b.keys, at)
		}
	}
	distinct := true
	slices.SortFunc(b.keys, func(i, j int) int {
		x, y := r.Str(i), r.Str(j)
		distinct = distinct && x != y
		return cmp.Or(len(x)-len(y), strings.Compare(x, y))
	})
	b.text = append(b.text, '{')
	for i, at := range b.keys {
		if i > 0 {
			b.text = append(b.text, ',', ' ')
		}
		b.text = append(jsonb.AppendQuoted(b.text, b.print(r.At(at))), ':', ' ')
		b.value(r.At(at + 1))
	}
	b.text = append(b.text, '}')
	return distinct && len(b.text) <= jsonb.MaxSize
}
