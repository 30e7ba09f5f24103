package optimize

// A text_search that no search has answered is scored row by row. Its column is traced to the tables that it comes
// from, and the row's position is carried up beside it, so that the text itself is not read.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/index/text"
	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/plan"
)

// mostOrigins is the number of origins that fit above a position.
const mostOrigins = 1 << (63 - plan.OriginShift)

// SearchesText reports whether a query calls text_search. An optimised one does so only on a remote column.
func SearchesText(q plan.Query) bool { return hasCall(q.Root, isTextSearch) }

// MayNameTextColumns reports whether a query calls full_text_search with what may be JSON, in which columns can be named.
func MayNameTextColumns(q plan.Query) bool {
	return hasCall(q.Root, func(call *plan.Call) bool {
		if !isTextSearch(call) || len(call.Args) == len(fulltext.SearchParameters) {
			return false
		}
		query, known := constantText(call.Args[1])
		return !known || text.IsJSON(query)
	})
}

// scoreTexts replaces every text_search by a plan.TextScore, but for one on a column that a mirror leaves in its lake.
func scoreTexts(q plan.Query) (_ plan.Query, err error) {
	if !SearchesText(q) {
		return q, nil
	}
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		scores := map[plan.Expr]plan.Expr{}
		for _, e := range plan.ExprsOf(n) {
			containsCall(e, func(call *plan.Call) bool {
				if isTextSearch(call) && err == nil && scores[call] == nil {
					n, scores[call], err = scoreText(n, call)
				}
				return false
			})
		}
		var replace func(plan.Expr) plan.Expr
		replace = func(e plan.Expr) plan.Expr {
			if score := scores[e]; score != nil {
				e = score
			}
			return plan.MapOperands(e, replace)
		}
		return plan.Mapper{Expr: replace}.Apply(n)
	})
	// A shared query may have gained columns for some of its readers.
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		if shared, ok := n.(*plan.Shared); ok {
			return withAllColumns(shared)
		}
		return n
	})
	return q, err
}

func withAllColumns(n *plan.Shared) *plan.Shared {
	return &plan.Shared{Name: n.Name, Query: n.Query, Cols: slices.Concat(n.Cols, plan.Twins(n.Query.Output[len(n.Cols):]))}
}

// scoreText returns a node with the positions that one of its calls needs, and what replaces the call.
func scoreText(n plan.Node, call *plan.Call) (plan.Node, plan.Expr, error) {
	var t tracer
	traced, subject := t.below(n, call.Args[0])
	unstored := slices.ContainsFunc(t.origins, func(o plan.TextOrigin) bool { return !o.Table.Kind.Stored() })
	switch {
	case t.lost:
		return n, nil, sqlerr.Unsupported("text_search on anything but a column of a table").
			WithHint("A score is weighed against all the rows of a table. Store the text in a table or a dynamic table first.")
	case len(t.origins) > mostOrigins:
		return n, nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "text_search can read a union of at most %d tables", mostOrigins)
	case slices.ContainsFunc(t.origins, func(o plan.TextOrigin) bool { return plan.IsRemote(o.Column) }):
		return n, nil, nil
	case unstored && len(t.origins) > 1:
		return n, nil, sqlerr.Unsupported("text_search on a union with a table that tarn does not store").
			WithHint("Search each table under the union, or make a mirror.")
	case unstored:
		traced, subject = n, call.Args[0]
	}
	args := call.Args[1:]
	for len(args) > 1 && isEmptyText(args[len(args)-1]) {
		args = args[:len(args)-1]
	}
	return traced, plan.TextScore(t.origins, subject, args), nil
}

func isEmptyText(e plan.Expr) bool {
	value, known := constantText(e)
	return known && value == ""
}

// constantText returns the value of a constant, in which NULL is "".
func constantText(e plan.Expr) (value string, known bool) {
	c, known := e.(*plan.Const)
	if !known || c.Value.IsNull(0) {
		return "", known
	}
	return c.Value.Str(0), true
}

// tracer follows one text to its origins.
type tracer struct {
	origins []plan.TextOrigin
	// lost is set if the text is computed anywhere on the way.
	lost bool
}

var nowhere = plan.Null(plan.Bigint(0).Type())

// below returns n over inputs that also yield the subject of a text that it reads, and that subject.
func (t *tracer) below(n plan.Node, text plan.Expr) (plan.Node, plan.Expr) {
	switch text := withoutCasts(text).(type) {
	case *plan.Const:
		if text.Value.IsNull(0) {
			return n, nowhere
		}
	case *plan.Coalesce:
		if len(text.Args) == 2 && isEmptyText(text.Args[1]) {
			return t.below(n, text.Args[0])
		}
	case *plan.Column:
		var subject *plan.Column
		n = plan.MapInputs(n, func(input plan.Node) plan.Node {
			if subject == nil && slices.Contains(input.Columns(), text) {
				input, subject = t.within(input, text)
			}
			return input
		})
		if subject != nil {
			return n, subject
		}
	}
	t.lost = true
	return n, nowhere
}

// within returns n yielding also the subject of one of its columns, and the column that holds that.
func (t *tracer) within(n plan.Node, text *plan.Column) (plan.Node, *plan.Column) {
	switch n := n.(type) {
	case *plan.Scan:
		origin, position := plan.TextOrigin{Source: n.Source, Column: n.IDs[slices.Index(n.Cols, text)]}, positionColumn(n.Alias)
		if at := slices.Index(n.IDs, catalog.Position); at >= 0 {
			return t.from(origin, n, n.Cols[at])
		}
		return t.from(origin, withColumn(n, catalog.Position, position), position)
	case *plan.Fetch:
		if at := slices.Index(n.Cols, text); at >= 0 {
			return t.from(plan.TextOrigin{Source: n.Source, Column: n.IDs[at]}, n, n.Position)
		}
	case *plan.Project:
		traced, subject := t.below(n, n.Exprs[slices.Index(n.Cols, text)])
		project := traced.(*plan.Project)
		project = &plan.Project{Input: project.Input, Cols: slices.Clip(project.Cols), Exprs: slices.Clip(project.Exprs)}
		return project, project.Add(subject)
	case *plan.Aggregate:
		// The rows of a group have the same text, so any of them will do.
		traced, subject := t.below(n, text)
		if c, ok := subject.(*plan.Column); ok {
			aggregate := traced.(*plan.Aggregate)
			aggregate.Funcs = slices.Clip(aggregate.Funcs)
			return aggregate, aggregate.Add("min", c)
		}
		return n, nil
	case *plan.Union:
		at, subject := slices.Index(n.Cols, text), positionColumn("")
		union := &plan.Union{Cols: append(slices.Clip(n.Cols), subject)}
		for i, input := range n.Inputs {
			input, from := t.within(input, n.From[i][at])
			if from == nil {
				return n, nil
			}
			union.Inputs, union.From = append(union.Inputs, input), append(union.From, append(slices.Clip(n.From[i]), from))
		}
		return union, subject
	case *plan.Shared:
		root, subject := t.within(n.Query.Root, n.Query.Output[slices.Index(n.Cols, text)])
		if subject == nil {
			return n, nil
		}
		// Transform has made this copy of the query, so it can be changed in place.
		n.Query.Root, n.Query.Output = root, append(slices.Clip(n.Query.Output), subject)
		n = withAllColumns(n)
		return n, n.Cols[len(n.Cols)-1]
	}
	traced, subject := t.below(n, text)
	c, _ := subject.(*plan.Column)
	return traced, c
}

// from notes an origin, and returns a node that yields the subject for its positions.
func (t *tracer) from(origin plan.TextOrigin, n plan.Node, position *plan.Column) (plan.Node, *plan.Column) {
	if !slices.Contains(t.origins, origin) {
		t.origins = append(t.origins, origin)
	}
	place := slices.Index(t.origins, origin)
	if place == 0 {
		return n, position
	}
	project := plan.Extend(n)
	return project, project.Add(plan.Apply("+", position, plan.Bigint(int64(place)<<plan.OriginShift)))
}
