package parse

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
)

func (c *cursor) atRefresh() bool { return c.at("refresh") && !c.at("refresh", "materialized") }

// explainRefresh reads what follows EXPLAIN, or returns false if that is not a REFRESH.
func (c *cursor) explainRefresh(s *Statement) (found bool, err error) {
	for c.at("(") || c.at("analyze") || c.at("analyse") || c.at("verbose") {
		c.skip()
	}
	if !c.atRefresh() {
		return false, nil
	}
	node, err := c.embed("", 0, " SELECT")
	if err != nil {
		return true, err
	}
	explain := &ExplainRefresh{Options: node.GetExplainStmt().GetOptions()}
	s.Extension = explain
	return true, c.refresh(&explain.Refresh)
}

func (c *cursor) refresh(r *Refresh) (err error) {
	c.pos++
	r.Overwrite, r.Dynamic = c.accept("overwrite"), c.accept("dynamic")
	if !c.accept("table") {
		return c.unexpected()
	}
	if r.Name, err = c.tableName(); err != nil {
		return err
	}
	if c.accept("partition") {
		if r.Partitions, err = c.partitions(); err != nil {
			return err
		}
	}
	if r.Options, err = c.options(); err != nil || c.atEnd() {
		return err
	}
	return c.unexpected()
}

func (c *cursor) partitions() (*Partitions, error) {
	start := c.offset()
	if !c.at("(") {
		return nil, c.unexpected()
	}
	c.skip()
	node, err := c.embed("SELECT 0+", start, "")
	if err != nil {
		return nil, err
	}
	test := node.GetSelectStmt().TargetList[0].GetResTarget().Val.GetAExpr().Rexpr.GetAExpr()
	var bounds []*pg.Node
	switch {
	case test.GetKind() == pg.A_Expr_Kind_AEXPR_BETWEEN:
		bounds = test.Rexpr.GetList().Items
	case test.GetKind() == pg.A_Expr_Kind_AEXPR_OP && test.Name[0].GetString_().GetSval() == "=":
		bounds = []*pg.Node{test.Rexpr, test.Rexpr}
	}
	if key := test.GetLexpr().GetColumnRef().GetFields(); len(key) == 1 && bounds != nil {
		first, hasFirst := literalText(bounds[0])
		last, hasLast := literalText(bounds[1])
		if hasFirst && hasLast {
			return &Partitions{Column: key[0].GetString_().GetSval(), First: first, Last: last}, nil
		}
	}
	return nil, sqlerr.Unsupported("choosing partitions by this condition").
		WithHint("Write PARTITION (key = 'value') or PARTITION (key BETWEEN 'first' AND 'last').").At(start)
}

func literalText(node *pg.Node) (string, bool) {
	switch value := node.GetAConst().GetVal().(type) {
	case *pg.A_Const_Sval:
		return value.Sval.Sval, true
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival)), true
	case *pg.A_Const_Fval:
		return value.Fval.Fval, true
	}
	return "", false
}
