package explain

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/plan"
)

// describe returns the step for n. Inputs come first, since they define the columns that n prints.
func (p *printer) describe(n plan.Node) *step {
	s := &step{}
	for _, input := range plan.Inputs(n) {
		s.inputs = append(s.inputs, p.describe(input))
	}
	switch n := n.(type) {
	case *plan.Filter:
		s = s.inputs[0]
		p.filter(s, n)
	case *plan.Project:
		s = s.inputs[0]
		for i, c := range n.Cols {
			if n.Exprs[i] != plan.Expr(c) {
				p.define(c, p.expr(n.Exprs[i]))
			}
		}
	case *plan.Fetch:
		s = p.fetch(s, n)
	default:
		p.operator(s, n)
	}
	s.nodes = append(s.nodes, n)
	return s
}

func (p *printer) operator(s *step, n plan.Node) {
	switch n := n.(type) {
	case *plan.Scan:
		if s.title = "Seq Scan on " + source(n.Source, n.Alias); n.Table.Kind == catalog.Lake {
			s.title = "Foreign Scan on " + source(n.Source, n.Alias)
		}
		p.access(s, n)
	case *plan.Values, *plan.Data:
		s.title = "Values Scan"
		if values, ok := n.(*plan.Values); ok && len(values.Rows) == 1 {
			s.title = "Result"
			for i, c := range values.Cols {
				p.define(c, p.expr(values.Rows[0][i]))
			}
		}
	case *plan.Join:
		p.join(s, n)
		p.colocation(s, n)
	case *plan.Aggregate:
		p.aggregate(s, n)
		p.colocation(s, n)
	case *plan.Window:
		s.title = "WindowAgg"
		s.detail("Partition Key", p.columns(n.Partition)...)
		s.detail("Sort Key", p.order(n.Order)...)
		for _, f := range n.Funcs {
			name := f.Name
			if f.Aggregate != nil {
				name = f.Aggregate.Name
			}
			p.define(f.Result, call(name, p.columns(f.Args))+" OVER (?)")
		}
	case *plan.Sort:
		s.title = "Sort"
		s.detail("Sort Key", p.order(n.Keys)...)
	case *plan.Limit:
		s.title = "Limit"
	case *plan.Union:
		s.title = "Append"
		for i, c := range n.Cols {
			p.define(c, p.expr(n.From[0][i]))
		}
	case *plan.Expand:
		s.title = "ProjectSet"
		for _, f := range n.Funcs {
			s.detail("Function", call(f.Func.Name, p.columns(f.Args)))
		}
	case *plan.Lookup:
		p.lookup(s, n)
	case *plan.Search:
		p.search(s, n)
	case *plan.Shared:
		s.title = "CTE Scan on " + n.Name
		if !p.shown[n.Query] {
			p.shown[n.Query] = true
			s.inputs = []*step{p.describe(n.Query.Root)}
		}
	case *plan.Recursive:
		s.title = "Recursive Union"
	case *plan.WorkTable:
		s.title = "WorkTable Scan on " + n.Work.Name
	}
}

var stateNames = map[plan.State]string{
	plan.Previous:     " (as last refreshed)",
	plan.Added:        " (added rows)",
	plan.Removed:      " (removed rows)",
	plan.AtProcessing: " (as of processing time)",
}

func source(s plan.Source, alias string) string {
	name := s.Table.Name
	if s.Table.Kind == catalog.Lake {
		name = s.Table.LakeName()
	}
	if alias != "" && alias != s.Table.Name && s.Via == nil {
		name += " " + alias
	}
	return name + stateNames[s.State]
}

var joinNames = map[plan.JoinKind]string{
	plan.LeftJoin: "Left ", plan.RightJoin: "Right ", plan.FullJoin: "Full ", plan.SemiJoin: "Semi ", plan.AntiJoin: "Anti ",
	plan.RightSemiJoin: "Right Semi ", plan.RightAntiJoin: "Right Anti ", plan.SingleJoin: "Single ", plan.MarkJoin: "Mark ",
}

func (p *printer) join(s *step, n *plan.Join) {
	s.title = "Hash " + joinNames[n.Kind] + "Join"
	if _, hashed := plan.AsEquality(n.Test); len(n.Keys) == 0 && !hashed {
		s.title = "Nested Loop"
		if n.Kind != plan.InnerJoin {
			s.title += " " + joinNames[n.Kind] + "Join"
		}
	}
	var keys []plan.Expr
	for _, key := range n.Keys {
		keys = append(keys, key.Cond())
	}
	s.detail("Hash Cond", p.conds(keys)...)
	s.detail("Join Filter", p.conds(n.Conds)...)
	if n.Test != nil {
		s.detail("Mark Test", p.expr(n.Test))
	}
}

func (p *printer) aggregate(s *step, n *plan.Aggregate) {
	s.title = "Aggregate"
	if len(n.Keys) > 0 {
		s.title = "HashAggregate"
	}
	s.detail("Group Key", p.columns(n.Keys)...)
	for _, f := range n.Funcs {
		args := p.columns(f.Args)
		switch {
		case len(args) == 0:
			args = []string{"*"}
		case f.Distinct:
			args[0] = "DISTINCT " + args[0]
		}
		p.define(f.Result, call(f.Func.Name, args))
	}
}

var pickNames = map[scan.Pick]string{scan.First: "least", scan.Last: "greatest"}

func (p *printer) lookup(s *step, n *plan.Lookup) {
	s.title = "Index Scan on " + source(n.Source, n.Position.Table)
	var conds []string
	for i, key := range n.Keys {
		conds = append(conds, "("+n.Table.Column(n.Index[i]).Name+" = "+p.expr(key)+")")
	}
	s.detail("Index Cond", conjunction(conds)...)
	if n.Pick != scan.All && len(n.Keys) < len(n.Index) {
		s.detail("Pick", pickNames[n.Pick]+" "+n.Table.Column(n.Index[len(n.Keys)]).Name)
	}
	if values, ok := n.Input.(*plan.Values); ok && len(values.Rows) == 1 {
		s.inputs = nil
	}
}

// fetch shows a fetch as part of the index scan that it completes, or else as a lazy projection.
func (p *printer) fetch(s *step, n *plan.Fetch) *step {
	if lookup, ok := n.Input.(*plan.Lookup); ok && lookup.Position == n.Position {
		return s.inputs[0]
	}
	if search, ok := n.Input.(*plan.Search); ok && search.Position == n.Position && n.Via == nil {
		return s.inputs[0]
	}
	s.title = "Lazy Project on " + source(n.Source, n.Position.Table)
	names := make([]string, len(n.IDs))
	for i, id := range n.IDs {
		names[i] = n.Table.Column(id).Name
	}
	s.detail("Delayed Columns", names...)
	return s
}
