package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

// scope is one level of a query: the names that it can see, and the calls that wait for their plan nodes.
// While expressions are bound, each aggregate, window or set-returning call stands in them as the column
// that will hold its result.
type scope struct {
	*text
	parent *scope
	ctes   []*cte
	// innermost is the one among ctes whose binding began last and has not ended.
	innermost *cte
	clause    clause
	// lifts says that literals may become a Template's parameters here.
	lifts bool

	// visible is what names can denote. barred is what they would, were a LATERAL reference allowed.
	visible, barred namespace
	// relations lists all of FROM so far, visible or not.
	relations  []*relation
	outerSides []*outerSide
	// source is the plan of FROM, once that is bound, and searches are the search functions in it.
	source   plan.Node
	searches []*searchItem
	// references counts the uses of this level's columns, from any level.
	references int
	// mentions has the first use of each column that would have to be grouped.
	mentions map[plan.Expr]int32
	// inAggregate counts the enclosing aggregate calls that are written at this level.
	inAggregate int
	// readsWorkingTable says that FROM names the recursive query that this level is part of.
	readsWorkingTable bool

	aggregates     []*aggregateCall
	groupings      []*groupingCall
	windows        []*windowCall
	sets           []*setCall
	calls          callLog
	subqueryLabels map[*pg.SubLink]string
}

// callLog lists the locations of a level's calls by kind, repeated ones included, to detect their nesting.
type callLog struct{ aggregates, windows, sets []int32 }

// clause says what expressions may hold in some part of a statement.
type clause struct {
	name                      string
	aggregates, windows, sets bool
	// standalone clauses have no subqueries.
	standalone bool
	// hoists says that the clause ends up in a Project, a Filter or Values.
	hoists bool
}

var (
	targetClause    = clause{name: "SELECT", aggregates: true, windows: true, sets: true, hoists: true}
	whereClause     = clause{name: "WHERE", hoists: true}
	groupClause     = clause{name: "GROUP BY", sets: true, hoists: true}
	havingClause    = clause{name: "HAVING", aggregates: true, hoists: true}
	filterClause    = clause{name: "FILTER", hoists: true}
	windowClause    = clause{name: "window definitions", aggregates: true, sets: true, hoists: true}
	joinClause      = clause{name: "JOIN conditions"}
	subselectClause = clause{name: "FROM clause of their own query level"}
	functionClause  = clause{name: "functions in FROM", sets: true, hoists: true}
	valuesClause    = clause{name: "VALUES", hoists: true}
	updateClause    = clause{name: "UPDATE", hoists: true}
	returningClause = clause{name: "RETURNING"}
	defaultClause   = clause{name: "DEFAULT expressions", standalone: true}
	checkClause     = clause{name: "check constraints", standalone: true}
	argumentClause  = clause{name: "EXECUTE parameters", standalone: true}
)

// namespace is some items of FROM.
type namespace struct {
	// relations can qualify a name.
	relations []*relation
	// fields can be named alone, and are what a star expands to.
	fields []*field
}

// relation is a named item of FROM.
type relation struct {
	alias  string
	fields []*field
	// row is fields under the names that a table's row type gives them, whatever the alias says. It may be nil.
	row []*field
	// table is set for a table or view, and schema if it also has no alias.
	table  *catalog.Table
	schema string
	stored storedRow
	// scalar says that the relation is one function's plain result, which its name then denotes.
	scalar bool
	// side is the innermost outer join that may replace the relation's row by NULLs.
	side *outerSide
}

// field is a column as SQL names it.
type field struct {
	name   string
	expr   plan.Expr
	origin Origin
	// read points into the statement's Uses, or is nil.
	read *bool
}

func (f *field) use() plan.Expr {
	if f.read != nil {
		*f.read = true
	}
	return f.expr
}

func origins(fields []*field) []Origin {
	return mapped(fields, func(f *field) Origin { return f.origin })
}

func (s *scope) child() *scope { return &scope{text: s.text, parent: s} }

func (r *relation) namespace() namespace { return namespace{[]*relation{r}, r.fields} }

// with returns both namespaces together.
func (n namespace) with(other namespace) namespace {
	return namespace{slices.Concat(n.relations, other.relations), slices.Concat(n.fields, other.fields)}
}

func (n namespace) checkDisjoint(other namespace) {
	for _, a := range n.relations {
		for _, b := range other.relations {
			if differentTables := a.schema != "" && b.schema != "" && a.table != b.table; a.alias == b.alias && a.alias != "" && !differentTables {
				fail(nowhere, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, a.alias)
			}
		}
	}
}

func (n namespace) relation(schema, alias string, at int32) (found *relation) {
	for _, r := range n.relations {
		if r.alias == alias && (schema == "" || r.schema == schema) {
			if found != nil {
				fail(at, sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, alias)
			}
			found = r
		}
	}
	return found
}

func findField(fields []*field, name string, at int32) (found *field) {
	for _, f := range fields {
		if f.name == name {
			if found != nil {
				fail(at, sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
			}
			found = f
		}
	}
	return found
}
