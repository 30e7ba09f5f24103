package aggregate

import (
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

var aggregates function.Table[Function]

// Register adds an aggregate while packages initialise; see function.Signature for the text. Complete is
// given the name and the settled types, and fills in the rest or refuses them.
func Register(signature string, complete func(f *Function) error) {
	aggregates.Add(signature, func(call *function.Call) (*Function, error) {
		f := &Function{Name: call.Name, Args: call.Args, Result: call.Result}
		return f, complete(f)
	})
}

// Resolve picks the aggregate for the arguments, as function.Resolve does. Those of WITHIN GROUP come last.
func Resolve(name string, args []types.Type) (*Function, error) {
	return aggregates.Resolve(name, args, nil)
}

// Exists reports whether any aggregate has the name.
func Exists(name string) bool { return aggregates.Has(name) }

// Signatures lists every aggregate, by name.
func Signatures() []*function.Signature { return aggregates.Signatures() }
