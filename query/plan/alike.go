package plan

import (
	"reflect"
	"slices"

	"github.com/tarndb/tarn/query/function"
)

// alike reports whether two subqueries are written the same way, and so give the same value. Each has columns of its
// own, so b's are renamed to a's as the two plans are compared from the leaves up.
func alike(a, b *Subquery) bool { return Renaming{}.matchExpr(a, b) }

func (r Renaming) matchExpr(a, b Expr) bool {
	switch a := a.(type) {
	case *Column:
		b, ok := b.(*Column)
		return ok && a == r.Column(b)
	case *Subquery:
		b, ok := b.(*Subquery)
		return ok && a.Kind == b.Kind && r.matchNode(a.Plan, b.Plan) && (a.Value == nil || r.matchExpr(a.Value, b.Value))
	case *Call:
		if a.Func.Volatility == function.Volatile {
			return false
		}
	}
	return a.Type() == b.Type() && sameOperator(a, b) && slices.EqualFunc(Operands(a), Operands(b), r.matchExpr)
}

func (r Renaming) matchColumn(a, b *Column) bool { return a == r.Column(b) }

func (r Renaming) matchNode(a, b Node) bool {
	x, y := takeApart(a), takeApart(b)
	if !reflect.DeepEqual(x.shell, y.shell) || !slices.EqualFunc(x.inputs, y.inputs, r.matchNode) ||
		!slices.EqualFunc(x.exprs, y.exprs, r.matchExpr) || !slices.EqualFunc(x.reads, y.reads, r.matchColumn) || len(x.defines) != len(y.defines) {
		return false
	}
	for i, c := range y.defines {
		r[c] = x.defines[i]
	}
	return true
}

// parts is a node taken apart. Its shell has blanks in the places of the rest.
type parts struct {
	shell          Node
	inputs         []Node
	exprs          []Expr
	reads, defines []*Column
}

func takeApart(n Node) (p parts) {
	blank := new(Column)
	p.shell = Mapper{
		Input: noting[Node](&p.inputs, nil), Expr: noting[Expr](&p.exprs, blank),
		Read: noting(&p.reads, blank), Define: noting(&p.defines, blank),
	}.Apply(n)
	if shared, ok := p.shell.(*Shared); ok {
		p.inputs, p.reads, shared.Query = []Node{shared.Query.Root}, shared.Query.Output, nil
	}
	return p
}

// noting returns a function that adds its argument to a list and returns the blank.
func noting[T any](list *[]T, blank T) func(T) T {
	return func(part T) T {
		*list = append(*list, part)
		return blank
	}
}
