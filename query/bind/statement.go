package bind

import (
	"cmp"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// The limits on one statement. Those on columns, parameters and grouping sets are PostgreSQL's.
const (
	// maxWork counts expressions and columns, after views and whatever else is repeated have been expanded.
	maxWork         = 1 << 20
	maxTargets      = 1664
	maxJoinColumns  = 32767
	maxRelations    = 1000
	maxParams       = 65535
	maxGroupingSets = 4096
	maxCubeElements = 12
	maxViewDepth    = 100
	// maxCalls bounds each of the aggregate, window and set-returning calls of one query level.
	maxCalls = 4096
)

// statement is what all the parts of one statement share, the views that it names included.
type statement struct {
	env    *Env
	work   int
	params []types.Type
	// untyped lists the uses of parameters that need no type, and get theirs at the end.
	untyped  []*plan.Param
	template *Template
	// inlinable holds the shared queries that are better inlined if they are read once.
	inlinable map[*plan.Query]bool
	// selfReferences lists where recursive queries name themselves.
	selfReferences []selfReference
	// hoists says that some expression is marked by once.
	hoists bool
	// comparesVectors says that some call is of a similarity.
	comparesVectors bool
	views           map[*catalog.Query]*pg.SelectStmt
	needs           []Need
}

// text is the SQL text being bound: the statement's own, or a view's.
type text struct {
	*statement
	path []string
	zone *time.Location
	// uses is recorded as the statement's own text is bound, and given for a view's.
	uses      []catalog.Use
	viewDepth int
	// definer is the view or dynamic table whose query this is, or nil.
	definer *catalog.Table
	// lakes has the lake tables that the statement's own text names.
	lakes []*catalog.Table
}

func newScope(env *Env) *scope {
	st := &statement{env: env, params: slices.Clone(env.Params)}
	if env.Literals != nil {
		st.template = newTemplate(env.Literals)
	}
	return &scope{text: &text{statement: st, path: env.SearchPath, zone: cmp.Or(env.Zone, time.UTC)}}
}

func (st *statement) spend(work int) {
	if st.work += work; st.work > maxWork {
		raise(sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
			WithDetail("With views and repeated parts expanded, it has more than %d expressions and columns.", maxWork))
	}
}

// finish makes the changes that can be decided only when the whole statement has been seen.
func (st *statement) finish(root plan.Node) plan.Node {
	if len(st.inlinable) > 0 {
		st.inlineSingleUses(root)
	}
	if st.hoists {
		root = plan.Transform(root, hoist)
	}
	return root
}

func (st *statement) inputs() Inputs {
	for i, t := range st.params {
		if t.Kind == types.Unknown {
			fail(nowhere, sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
	}
	for _, p := range st.untyped {
		p.DataType = st.params[p.Index]
	}
	return Inputs{Params: st.params, Template: st.template, Needs: st.needs}
}
