package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The first error ends the binding of a statement. It unwinds the recursion as a panic, which every
// exported function turns back into an error.
type failure struct{ err *sqlerr.Error }

// nowhere is the location of what has no place in the text.
const nowhere = -1

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.err
	default:
		panic(cause)
	}
}

func raise(err *sqlerr.Error) { panic(failure{err}) }

func fail(at int32, code sqlerr.Code, format string, args ...any) {
	raise(sqlerr.New(code, format, args...).At(at))
}

func unsupported(at int32, format string, args ...any) {
	raise(sqlerr.Unsupported(format, args...).At(at))
}

func check(err error, at int32) {
	if err != nil {
		raise(sqlerr.From(err).At(at))
	}
}

// withoutLocation, when deferred, drops the location of a failure in a text that the client did not send.
func withoutLocation() {
	if cause := recover(); cause != nil {
		if f, ok := cause.(failure); ok {
			err := *f.err
			err.Offset = 0
			cause = failure{&err}
		}
		panic(cause)
	}
}

// featureNames names the parts of the grammar that tarn lacks, by the start of their node's name.
var featureNames = [][2]string{
	{"Json", "SQL/JSON syntax"},
	{"Xml", "XML"},
	{"RangeTableFunc", "XMLTABLE"},
	{"RangeTableSample", "TABLESAMPLE"},
	{"CurrentOfExpr", "WHERE CURRENT OF"},
	{"Merge", "MERGE"},
}

func unsupportedNode(node *pg.Node) {
	name := string(content(node).Descriptor().Name())
	for _, feature := range featureNames {
		if strings.HasPrefix(name, feature[0]) {
			name = feature[1]
		}
	}
	unsupported(location(node), "%s", name)
}
