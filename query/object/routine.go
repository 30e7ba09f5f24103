package object

import (
	"slices"
	"strings"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

// firstRoutineID numbers the routines, which are the same in every database.
const firstRoutineID catalog.ID = 5000

// Routine is one overload of a function, or a conversion of a type to or from one of its external forms.
type Routine struct {
	OID  catalog.ID
	Name string
	// Signature is nil for a conversion, which SQL cannot call. Drivers choose their codecs by its name.
	Signature *function.Signature
	Aggregate bool
}

// Routines lists the routines in order of OID. The caller must not change the list.
func Routines() []Routine { return routines() }

var routines = sync.OnceValue(func() (all []Routine) {
	add := func(name string, signature *function.Signature, isAggregate bool) {
		all = append(all, Routine{firstRoutineID + catalog.ID(len(all)), name, signature, isAggregate})
	}
	converted := []types.Type{types.Text.Array()}
	for _, kind := range types.Kinds() {
		converted = append(converted, kind.Type())
	}
	for _, t := range converted {
		for _, name := range conversionNames(t) {
			add(name, nil, false)
		}
	}
	for _, s := range function.Signatures() {
		if first := s.Name[0]; 'a' <= first && first <= 'z' && s.Name != function.ArrayName && !strings.Contains(s.Name, ".") {
			add(s.Name, s, false)
		}
	}
	for _, s := range aggregate.Signatures() {
		add(s.Name, s, true)
	}
	return all
})

func conversionNames(t types.Type) [4]string {
	stem := t.Kind.Info().Name
	switch category := t.Kind.Info().Category; {
	case t.IsArray:
		stem = "array_"
	case category == 'D', category == 'T', slices.Contains([]types.Kind{types.Numeric, types.UUID, types.JSON, types.JSONB, types.Void}, t.Kind):
		stem += "_"
	}
	return [4]string{stem + "in", stem + "out", stem + "recv", stem + "send"}
}

// Conversions returns the OIDs of a type's input, output, receive and send routines.
func Conversions(t types.Type) (oids [4]catalog.ID) {
	for i, name := range conversionNames(t) {
		oids[i] = routinesNamed(name)[0].OID
	}
	return oids
}

// FindRoutine returns the routine with an OID, or nil.
func FindRoutine(oid int64) *Routine {
	if all, i := routines(), oid-int64(firstRoutineID); 0 <= i && i < int64(len(all)) {
		return &all[i]
	}
	return nil
}

// routinesNamed returns the overloads of a name, which are neighbours.
func routinesNamed(name string) []Routine {
	all := routines()
	lo := slices.IndexFunc(all, func(r Routine) bool { return r.Name == name })
	if lo < 0 {
		return nil
	}
	hi := lo
	for hi < len(all) && all[hi].Name == name {
		hi++
	}
	return all[lo:hi]
}
