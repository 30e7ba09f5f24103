package optimize

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// prune drops the columns, and the nodes, whose results nothing reads, and merges neighbouring projections.
func prune(q plan.Query) plan.Query {
	p := pruner{readers: map[*plan.Query][]sharedReader{}}
	queries := sharedQueries(q.Root)
	q.Root = p.node(q.Root, plan.SetOf(q.Output...))
	for _, shared := range slices.Backward(queries) {
		p.shared(shared)
	}
	return q
}

// sharedQueries lists the shared queries under a node, each after those that it reads.
func sharedQueries(root plan.Node) []*plan.Query {
	var queries []*plan.Query
	var visit func(plan.Node)
	visit = func(n plan.Node) {
		if shared, ok := n.(*plan.Shared); ok && !slices.Contains(queries, shared.Query) {
			visit(shared.Query.Root)
			queries = append(queries, shared.Query)
		}
		for _, input := range plan.Inputs(n) {
			visit(input)
		}
	}
	visit(root)
	return queries
}

type pruner struct {
	readers map[*plan.Query][]sharedReader
}

// sharedReader is a new Shared node, to be completed once all readers of its query have said what they need.
type sharedReader struct {
	node   *plan.Shared
	needed *plan.ColumnSet
}

func (p *pruner) shared(q *plan.Query) {
	readers := p.readers[q]
	if len(readers) == 0 {
		return
	}
	kept := indexes(len(q.Output), func(i int) bool {
		return slices.ContainsFunc(readers, func(r sharedReader) bool { return r.needed.Has(r.node.Cols[i]) })
	})
	pruned := &plan.Query{Output: pick(q.Output, kept)}
	pruned.Root = p.node(q.Root, plan.SetOf(pruned.Output...))
	for _, r := range readers {
		r.node.Query, r.node.Cols = pruned, pick(r.node.Cols, kept)
	}
}

func (p *pruner) node(n plan.Node, needed *plan.ColumnSet) plan.Node {
	switch n := narrow(n, needed).(type) {
	case *plan.Shared:
		reader := *n
		p.readers[n.Query] = append(p.readers[n.Query], sharedReader{&reader, needed})
		return &reader
	case *plan.Project:
		n.Input = p.node(n.Input, plan.Uses(n))
		return mergeProjects(n)
	case *plan.Aggregate, *plan.Union, *plan.Recursive:
		uses := plan.Uses(n)
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return p.node(input, uses) })
	default:
		uses := plan.Uses(n)
		uses.Add(needed.List()...)
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return p.node(input, uses) })
	}
}

// narrow returns n producing only the needed columns of its own, or its input if it then does nothing.
func narrow(n plan.Node, needed *plan.ColumnSet) plan.Node {
	keep := func(columns []*plan.Column) []int {
		return indexes(len(columns), func(i int) bool { return needed.Has(columns[i]) })
	}
	switch n := n.(type) {
	case *plan.Scan:
		kept := keep(n.Cols)
		return &plan.Scan{Source: n.Source, Alias: n.Alias, IDs: pick(n.IDs, kept), Cols: pick(n.Cols, kept)}
	case *plan.Fetch:
		kept := keep(n.Cols)
		if len(kept) == 0 {
			return narrow(n.Input, needed)
		}
		return &plan.Fetch{Input: n.Input, Source: n.Source, Position: n.Position, IDs: pick(n.IDs, kept), Cols: pick(n.Cols, kept)}
	case *plan.Project:
		kept := indexes(len(n.Cols), func(i int) bool { return needed.Has(n.Cols[i]) || isVolatile(n.Exprs[i]) })
		return &plan.Project{Input: n.Input, Cols: pick(n.Cols, kept), Exprs: pick(n.Exprs, kept)}
	case *plan.Union:
		kept := keep(n.Cols)
		union := &plan.Union{Inputs: n.Inputs, Cols: pick(n.Cols, kept)}
		for _, from := range n.From {
			union.From = append(union.From, pick(from, kept))
		}
		return union
	case *plan.Aggregate:
		funcs := slices.DeleteFunc(slices.Clone(n.Funcs), func(f plan.AggregateCall) bool { return !needed.Has(f.Result) })
		if len(funcs)+len(n.Keys) == 0 {
			return plan.OneRow()
		}
		return &plan.Aggregate{Input: n.Input, Keys: n.Keys, Funcs: funcs}
	case *plan.Window:
		funcs := slices.DeleteFunc(slices.Clone(n.Funcs), func(f plan.WindowCall) bool { return !needed.Has(f.Result) })
		if len(funcs) == 0 {
			return narrow(n.Input, needed)
		}
		return &plan.Window{Input: n.Input, Partition: n.Partition, Order: n.Order, Funcs: funcs}
	case *plan.Join:
		if n.Kind == plan.MarkJoin && !needed.Has(n.Mark) || n.Kind == plan.SingleJoin && !needed.HasAny(n.Right.Columns()) {
			return narrow(n.Left, needed)
		}
	}
	return n
}

// mergeProjects removes a projection that only passes columns, and folds one into the projection above if no
// expression is then computed twice.
func mergeProjects(n *plan.Project) plan.Node {
	if below, ok := n.Input.(*plan.Project); ok && inlinesFreely(below, n) {
		n = &plan.Project{Input: below.Input, Cols: n.Cols, Exprs: inlineAll(n.Exprs, below)}
	}
	for i, c := range n.Cols {
		if n.Exprs[i] != plan.Expr(c) {
			return n
		}
	}
	return n.Input
}

func inlinesFreely(below, above *plan.Project) bool {
	uses := map[plan.Expr]int{}
	for _, e := range above.Exprs {
		plan.Contains(e, func(e plan.Expr) bool {
			uses[e]++
			return false
		})
	}
	for i, e := range below.Exprs {
		if isVolatile(e) || len(plan.Operands(e)) > 0 && uses[below.Cols[i]] > 1 {
			return false
		}
	}
	return true
}

// indexes returns the numbers below n that pass the test.
func indexes(n int, test func(int) bool) []int {
	var kept []int
	for i := range n {
		if test(i) {
			kept = append(kept, i)
		}
	}
	return kept
}

func pick[T any](list []T, kept []int) []T {
	picked := make([]T, len(kept))
	for i, k := range kept {
		picked[i] = list[k]
	}
	return picked
}
