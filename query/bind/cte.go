package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

// cte is a query named by WITH. It is bound once. If it stands alone its uses share it, and otherwise each
// gets a copy.
type cte struct {
	*pg.CommonTableExpr
	// scope has the WITH.
	scope *scope
	bound *query
	// shared is nil if each use needs a copy, which costs work.
	shared *plan.Query
	work   int

	binding bool
	// working is what the query's name means within its recursive term, or nil outside that.
	working *workingTable
}

type workingTable struct {
	work    *plan.Work
	initial *query
	read    bool
}

type selfReference struct {
	cte *cte
	at  int32
}

func (s *scope) with(with *pg.WithClause) {
	if len(with.GetCtes()) > maxRelations {
		fail(with.Location, sqlerr.StatementTooComplex, "WITH can have at most %d queries", maxRelations)
	}
	var ctes []*cte
	for _, node := range with.GetCtes() {
		c := &cte{CommonTableExpr: node.GetCommonTableExpr(), scope: s}
		switch {
		case slices.ContainsFunc(ctes, func(other *cte) bool { return other.Ctename == c.Ctename }):
			fail(c.Location, sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, c.Ctename)
		case c.Ctequery.GetSelectStmt() == nil:
			unsupported(c.Location, "a data-modifying statement in WITH")
		case c.SearchClause != nil, c.CycleClause != nil:
			unsupported(c.Location, "SEARCH or CYCLE in WITH")
		}
		ctes = append(ctes, c)
	}
	for i, c := range ctes {
		if s.ctes = ctes[:i]; with.Recursive {
			s.ctes = ctes
		}
		if c.bound == nil {
			c.bind(with.Recursive)
		}
	}
	s.ctes = ctes
}

func (s *scope) findCTE(name *pg.RangeVar) *cte {
	for level := s; level != nil && name.Schemaname == ""; level = level.parent {
		for _, c := range level.ctes {
			if c.Ctename == name.Relname {
				return c
			}
		}
	}
	return nil
}

func (c *cte) bind(recursive bool) {
	s, stmt, before := c.scope, c.Ctequery.GetSelectStmt(), c.scope.work
	defer func(enclosing *cte) { s.innermost = enclosing }(s.innermost)
	c.binding, s.innermost = true, c
	if recursive && stmt.Op == pg.SetOperation_SETOP_UNION {
		c.bound = c.bindUnion(stmt)
	} else {
		c.bound = s.query(stmt, asValues)
	}
	c.binding, c.work = false, s.work-before
	c.bound.fields = c.named(c.bound.fields)
	if !standsAlone(c.bound.Root) {
		return
	}
	switch volatile := isVolatile(c.bound.Root); {
	case volatile, c.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways:
		c.shared = &c.bound.Query
	case c.Ctematerialized != pg.CTEMaterialize_CTEMaterializeNever:
		c.shared = &c.bound.Query
		if s.inlinable == nil {
			s.inlinable = map[*plan.Query]bool{}
		}
		s.inlinable[c.shared] = true
	}
}

func (c *cte) named(fields []*field) []*field {
	if len(c.Aliascolnames) > len(fields) {
		fail(c.Location, sqlerr.InvalidColumnReference, `WITH query "%s" has %d columns available but %d columns specified`,
			c.Ctename, len(fields), len(c.Aliascolnames))
	}
	return renamed(fields, words(c.Aliascolnames))
}

// bindUnion binds a UNION under WITH RECURSIVE, whose second term may or may not name it.
func (c *cte) bindUnion(stmt *pg.SelectStmt) *query {
	s := c.scope.child()
	s.with(stmt.WithClause)
	initial := s.query(stmt.Larg, asOperand)
	working := &workingTable{work: &plan.Work{Name: c.Ctename}, initial: initial}
	c.working = working
	step := s.query(stmt.Rarg, asOperand)
	if c.working = nil; !working.read {
		return s.orderResult(stmt, s.combine(stmt, initial, step))
	}
	if hasResultClauses(stmt) {
		unsupported(location(cmp.Or(nodeAt(stmt.SortClause, 0).GetSortBy().GetNode(), stmt.LimitOffset, stmt.LimitCount)), "ORDER BY, LIMIT, OFFSET or FOR UPDATE in a recursive query")
	}
	declared := plan.Types(initial.Output)
	for i, t := range s.matchColumns(stmt, initial, step) {
		if t != declared[i] {
			raise(sqlerr.New(sqlerr.DatatypeMismatch, `recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				c.Ctename, i+1, declared[i], t).WithHint("Cast the output of the non-recursive term to the correct type.").At(location(initial.nodes[i])))
		}
	}
	node := &plan.Recursive{
		Work: working.work, Initial: s.castOutput(initial, declared), Step: s.castOutput(step, declared),
		Distinct: !stmt.All, Cols: plan.Twins(initial.Output),
	}
	return initial.derive(node, node.Cols)
}

func (s *scope) readCTE(c *cte, at int32) *query {
	switch {
	case c.binding:
		return s.readWorkingTable(c, at)
	case c.bound == nil:
		c.bind(true)
	}
	renaming := plan.Renaming{}
	var root plan.Node
	if c.shared == nil {
		s.spend(c.work)
		root = renaming.Clone(c.bound.Root)
	} else {
		shared := plan.Share(c.Ctename, c.shared)
		use := &plan.Project{Input: shared, Cols: plan.Twins(shared.Cols), Exprs: plan.Exprs(shared.Cols)}
		for i, output := range c.bound.Output {
			renaming[output] = use.Cols[i]
		}
		root = use
	}
	q := c.bound.derive(root, renaming.Columns(c.bound.Output))
	for i, f := range q.fields {
		f.origin = c.bound.fields[i].origin
	}
	if !slices.ContainsFunc(c.bound.order, func(key plan.SortKey) bool { return renaming[key.Column] == nil }) {
		q.order = renameOrder(renaming, c.bound.order)
	}
	return q
}

func (s *scope) readWorkingTable(c *cte, at int32) *query {
	switch {
	case c.scope.innermost != c:
		unsupported(c.Location, "mutual recursion between WITH items")
	case c.Ctequery.GetSelectStmt().Op != pg.SetOperation_SETOP_UNION:
		fail(c.Location, sqlerr.InvalidRecursion, `recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, c.Ctename)
	case c.working == nil:
		selfReference{c, at}.refuse("within its non-recursive term")
	case c.working.read:
		selfReference{c, at}.refuse("more than once")
	}
	c.working.read = true
	s.selfReferences = append(s.selfReferences, selfReference{c, at})
	s.readsWorkingTable = true
	table := &plan.WorkTable{Work: c.working.work, Cols: plan.Twins(c.working.initial.Output)}
	q := c.working.initial.derive(table, table.Cols)
	q.fields = c.named(q.fields)
	return q
}

func (r selfReference) refuse(place string) {
	fail(r.at, sqlerr.InvalidRecursion, `recursive reference to query "%s" must not appear %s`, r.cte.Ctename, place)
}

// forbidSelfReference returns a function that fails if an enclosing recursive query has since named itself.
func (st *statement) forbidSelfReference(place string) func() {
	before := len(st.selfReferences)
	return func() {
		for _, r := range st.selfReferences[before:] {
			if r.cte.binding {
				r.refuse(place)
			}
		}
	}
}

// standsAlone reports whether a plan reads neither columns nor a working table from outside itself.
func standsAlone(root plan.Node) bool {
	own, alone := map[*plan.Work]bool{}, true
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Recursive:
			own[n.Work] = true
		case *plan.WorkTable:
			alone = alone && own[n.Work]
		}
	})
	return alone && plan.Free(root).Len() == 0
}

func isVolatile(root plan.Node) (volatile bool) {
	plan.Walk(root, func(n plan.Node) {
		volatile = volatile || slices.ContainsFunc(plan.ExprsOf(n), volatileExpr)
	})
	return volatile
}

// inlineSingleUses puts each query that is read once in the place of its reader. Every reader is the input
// of a Project of its own, which can still be changed.
func (st *statement) inlineSingleUses(root plan.Node) {
	readers := map[*plan.Query][]*plan.Project{}
	plan.Walk(root, func(n plan.Node) {
		if use, ok := n.(*plan.Project); ok {
			if shared, ok := use.Input.(*plan.Shared); ok && st.inlinable[shared.Query] {
				readers[shared.Query] = append(readers[shared.Query], use)
			}
		}
	})
	for q, uses := range readers {
		if len(uses) == 1 {
			uses[0].Input, uses[0].Exprs = q.Root, plan.Exprs(q.Output)
		}
	}
}
