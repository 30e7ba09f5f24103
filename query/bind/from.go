package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

// fromItem is a part of FROM.
type fromItem struct {
	node plan.Node
	namespace
	// order is the ORDER BY of an item that is a query.
	order []plan.SortKey
}

// lateral is what a LATERAL item may name, and what stands to its left but is barred to it.
type lateral struct{ visible, barred namespace }

// from joins the items of a FROM list to first, which may be nil, and makes them all visible.
func (s *scope) from(first *fromItem, nodes []*pg.Node) *fromItem {
	all, left := first, lateral{}
	if first != nil {
		left.barred = first.namespace
	}
	for _, node := range nodes {
		references := s.references
		item := s.fromItem(node, left)
		if left.visible = left.visible.with(item.namespace); all != nil {
			all.checkDisjoint(item.namespace)
			item = &fromItem{node: s.newJoin(plan.InnerJoin, all, item, references), namespace: all.with(item.namespace)}
		}
		all = item
	}
	if all == nil {
		all = &fromItem{node: plan.OneRow()}
	}
	s.visible, s.barred, s.source = all.namespace, namespace{}, all.node
	return all
}

func (s *scope) fromItem(node *pg.Node, left lateral) *fromItem {
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		if c := s.findCTE(n.RangeVar); c != nil {
			refuseProcessingTime(n.RangeVar)
			return s.queryItem(s.readCTE(c, n.RangeVar.Location), c.Ctename, n.RangeVar.Alias)
		}
		if listing := s.listing(n.RangeVar); listing != nil {
			s.clause = functionClause
			return s.functionItem(listing)
		}
		return s.tableItem(n.RangeVar)
	case *pg.Node_RangeSubselect:
		if !n.RangeSubselect.Lateral {
			left = lateral{}
		}
		s.visible, s.barred, s.clause = left.visible, left.barred, subselectClause
		return s.queryItem(s.query(n.RangeSubselect.Subquery.GetSelectStmt(), asTable), "", n.RangeSubselect.Alias)
	case *pg.Node_RangeFunction:
		s.visible, s.barred, s.clause = left.visible, left.barred, functionClause
		if call := searchCall(n.RangeFunction); call != nil {
			return s.searchItem(call, n.RangeFunction.Alias)
		}
		return s.functionItem(n.RangeFunction)
	case *pg.Node_JoinExpr:
		return s.join(n.JoinExpr, left)
	}
	unsupportedNode(node)
	return nil
}

func (s *scope) queryItem(q *query, name string, alias *pg.Alias) *fromItem {
	return &fromItem{node: q.Root, order: q.order, namespace: s.addRelation(&relation{alias: name, fields: q.fields}, alias)}
}

// addRelation applies an alias, which may be nil, to a new relation.
func (s *scope) addRelation(r *relation, alias *pg.Alias) namespace {
	s.spend(1 + len(r.fields))
	if s.relations = append(s.relations, r); len(s.relations) > maxRelations {
		fail(nowhere, sqlerr.StatementTooComplex, "FROM can have at most %d items", maxRelations)
	}
	if alias != nil {
		if len(alias.Colnames) > len(r.fields) {
			fail(nowhere, sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
				alias.Aliasname, len(r.fields), len(alias.Colnames))
		}
		r.alias, r.schema, r.fields = alias.Aliasname, "", renamed(r.fields, words(alias.Colnames))
	}
	return r.namespace()
}

// renamed gives the first fields new names.
func renamed(fields []*field, names []string) []*field {
	fields = slices.Clone(fields)
	for i, name := range names {
		f := *fields[i]
		f.name, fields[i] = name, &f
	}
	return fields
}
