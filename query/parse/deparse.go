package parse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	pgquery "github.com/wasilibs/go-pgquery"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const selectPrefix = "SELECT "

// DeparseExpr returns the text of an expression.
func DeparseExpr(expr *pg.Node) (string, error) {
	text, err := DeparseQuery(plainSelect(&pg.SelectStmt{TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(expr, -1)}}))
	return strings.TrimPrefix(text, selectPrefix), err
}

// DeparseQuery returns a text that parses to the same query.
func DeparseQuery(query *pg.SelectStmt) (string, error) {
	text, err := deparse(query)
	if err != nil || checkReading(text, query) == nil {
		return text, err
	}
	// The deparser leaves out some parentheses, and a tree has no node for them. So it is given calls, which then lose their name.
	name := "parentheses"
	for strings.Contains(text, name) {
		name += "_"
	}
	if text, err = deparse(withOperandsInCalls(query, name)); err != nil {
		return "", err
	}
	text = strings.ReplaceAll(text, name+"(", "(")
	return text, checkReading(text, query)
}

// checkReading requires that a text parses to a query.
func checkReading(text string, query *pg.SelectStmt) error {
	switch parsed, err := Query(text); {
	case sqlerr.Is(err, sqlerr.StatementTooComplex):
		return sqlerr.New(sqlerr.StatementTooComplex, "definition is nested too deeply")
	case err != nil || !Alike(parsed, query):
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot store the definition, since it would be read back as another").WithDetail("It would be %s", text)
	}
	return nil
}

// withOperandsInCalls returns a copy of a query in which a function is called on whatever may need parentheses.
func withOperandsInCalls(query *pg.SelectStmt, function string) *pg.SelectStmt {
	var operands []*pg.Node
	query = proto.CloneOf(query)
	walk(query.ProtoReflect(), 0, func(message protoreflect.Message, _ int) {
		switch n := message.Interface().(type) {
		case *pg.A_Indirection:
			if n.Arg.GetColumnRef() == nil && !hasOperator(n.Arg) {
				operands = append(operands, n.Arg)
			}
		case *pg.TypeCast: // It would write 't'::boolean as true.
			if names := n.TypeName.Names; n.Arg.GetAConst() != nil && names[len(names)-1].GetString_().GetSval() == "bool" {
				operands = append(operands, n.Arg)
			}
		case *pg.Node:
			if hasOperator(n) {
				operands = append(operands, n)
			}
		}
	})
	for _, operand := range operands {
		operand.Node = pg.MakeFuncCallNode([]*pg.Node{pg.MakeStrNode(function)}, []*pg.Node{{Node: operand.Node}}, -1).Node
	}
	return query
}

// hasOperator reports whether an expression is written with an operator outside any parentheses.
func hasOperator(expr *pg.Node) bool {
	switch n := expr.Node.(type) {
	case *pg.Node_BoolExpr, *pg.Node_NullTest, *pg.Node_BooleanTest, *pg.Node_CollateClause, *pg.Node_JsonIsPredicate:
		return true
	case *pg.Node_AExpr:
		return n.AExpr.Kind != pg.A_Expr_Kind_AEXPR_NULLIF
	case *pg.Node_SubLink:
		return n.SubLink.Testexpr != nil
	case *pg.Node_FuncCall:
		name := n.FuncCall.Funcname[len(n.FuncCall.Funcname)-1].GetString_().GetSval()
		return n.FuncCall.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX && (name == "timezone" || name == "overlaps" || name == "is_normalized")
	}
	return false
}

func deparse(query *pg.SelectStmt) (string, error) {
	if err := checkDeparsable(query); err != nil {
		return "", err
	}
	statement := &pg.RawStmt{Stmt: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}}
	text, err := pgquery.Deparse(&pg.ParseResult{Version: treeVersion, Stmts: []*pg.RawStmt{statement}})
	if err != nil {
		return "", sqlerr.New(sqlerr.FeatureNotSupported, "cannot store the definition: %w", err)
	}
	return text, nil
}

// maxDeparseDepth counts messages, two for each level of a tree. Reading a tree takes far more of the
// parser's stack than writing one.
const maxDeparseDepth = 400

func checkDeparsable(query *pg.SelectStmt) (err error) {
	walk(query.ProtoReflect(), 0, func(message protoreflect.Message, depth int) {
		if name, ok := message.Interface().(*pg.RangeVar); ok && AtProcessingTime(name) {
			err = sqlerr.Unsupported("FOR SYSTEM_TIME in a view or a mirror").At(name.Location)
		} else if depth == maxDeparseDepth {
			err = sqlerr.New(sqlerr.StatementTooComplex, "definition is nested too deeply")
		}
	})
	return err
}

// treeVersion is the PostgreSQL release whose trees the parser makes.
const treeVersion = 170007

// QuoteName returns an identifier as SQL must spell it.
func QuoteName(name string) string {
	if name != "" && !isDigit(name[0]) && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == "" {
		scanned, err := pgquery.Scan(name)
		if err == nil && scanned.Tokens[0].KeywordKind <= pg.KeywordKind_UNRESERVED_KEYWORD {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// plainSelect gives a query that was built by hand the defaults that the parser would.
func plainSelect(query *pg.SelectStmt) *pg.SelectStmt {
	query.Op, query.LimitOption = pg.SetOperation_SETOP_NONE, pg.LimitOption_LIMIT_OPTION_DEFAULT
	return query
}

// isOnly reports whether a query has no clauses besides those of expected.
func isOnly(query, expected *pg.SelectStmt) bool { return proto.Equal(query, plainSelect(expected)) }

// TableName parses a name that may be qualified and quoted. The result has no location.
func TableName(text string) (*pg.RangeVar, error) {
	stmt, _ := Query("TABLE " + text)
	if len(stmt.GetFromClause()) != 1 || !isOnly(stmt, &pg.SelectStmt{TargetList: stmt.TargetList, FromClause: stmt.FromClause}) {
		return nil, sqlerr.New(sqlerr.InvalidName, "invalid name syntax: %q", text)
	}
	name := stmt.FromClause[0].GetRangeVar()
	name.Location = -1
	return name, nil
}
