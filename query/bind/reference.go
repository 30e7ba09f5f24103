package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

// columnRef resolves a name to a column, or to the whole row of a relation.
func (s *scope) columnRef(ref *pg.ColumnRef) *field {
	parts, at := words(ref.Fields), ref.Location
	if s.clause == defaultClause {
		fail(at, sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	name, qualifier := parts[len(parts)-1], parts[:len(parts)-1]
	if len(qualifier) == 0 {
		return s.bareName(name, at)
	}
	r, level := s.qualifier(qualifier, at)
	if name == "" {
		return &field{expr: s.wholeRow(r, level, at)}
	}
	f := findField(r.fields, name, at)
	if f != nil {
		s.mention(level, f.use(), at)
	} else if f = s.systemField(level, []*relation{r}, name, at); f == nil {
		fail(at, sqlerr.UndefinedColumn, "column %s.%s does not exist", r.alias, name)
	}
	return f
}

func (s *scope) bareName(name string, at int32) *field {
	for level := s; level != nil; level = level.parent {
		s.spend(len(level.visible.fields) / 128)
		if f := findField(level.visible.fields, name, at); f != nil {
			s.mention(level, f.use(), at)
			return f
		}
		if f := s.systemField(level, level.visible.relations, name, at); f != nil {
			return f
		}
		for _, r := range level.barred.relations {
			if findField(r.fields, name, at) != nil {
				raise(barredReference(r).At(at))
			}
		}
	}
	r, level := s.findRelation("", name, at)
	if r == nil {
		fail(at, sqlerr.UndefinedColumn, `column "%s" does not exist`, name)
	}
	return &field{expr: s.wholeRow(r, level, at)}
}

// mention notes that an expression written in s uses a column of level.
func (s *scope) mention(level *scope, e plan.Expr, at int32) {
	level.references++
	if _, seen := level.mentions[e]; !seen && level.clause.aggregates && level.inAggregate == 0 {
		if level.mentions == nil {
			level.mentions = map[plan.Expr]int32{}
		}
		level.mentions[e] = at
	}
	s.spend(1)
}

// qualifier resolves [[database.]schema.]table, and returns the level that has it too.
func (s *scope) qualifier(parts []string, at int32) (*relation, *scope) {
	alias, schema := parts[len(parts)-1], ""
	switch {
	case len(parts) > 3:
		fail(at, sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
	case len(parts) == 3:
		if _, external := s.env.Catalog.Database(parts[0]); !external {
			checkDatabase(parts, at)
		}
		fallthrough
	case len(parts) == 2:
		schema = parts[len(parts)-2]
	}
	r, level := s.findRelation(schema, alias, at)
	if r == nil {
		raise(s.missingRelation(alias).At(at))
	}
	return r, level
}

func (s *scope) findRelation(schema, alias string, at int32) (*relation, *scope) {
	for level := s; level != nil; level = level.parent {
		if r := level.visible.relation(schema, alias, at); r != nil {
			return r, level
		}
		if r := level.barred.relation(schema, alias, at); r != nil {
			raise(barredReference(r).At(at))
		}
	}
	return nil, nil
}

const invalidReference = `invalid reference to FROM-clause entry for table "%s"`

func barredReference(r *relation) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidColumnReference, invalidReference, r.alias).
		WithDetail("A LATERAL reference cannot name the target of a write, or the left side of a RIGHT or FULL join.")
}

func (s *scope) missingRelation(alias string) *sqlerr.Error {
	for level := s; level != nil; level = level.parent {
		for _, r := range level.relations {
			switch {
			case r.alias == alias:
				return sqlerr.New(sqlerr.UndefinedTable, invalidReference, alias).
					WithDetail(`There is an entry for table "%s", but it cannot be referenced from this part of the query.`, alias)
			case r.table != nil && r.table.Name == alias:
				return sqlerr.New(sqlerr.UndefinedTable, invalidReference, alias).
					WithHint(`Perhaps you meant to reference the table alias "%s".`, r.alias)
			}
		}
	}
	return sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, alias)
}

// star returns the fields that *, table.* or (row).* stands for. It returns false for any other node.
func (s *scope) star(node *pg.Node) ([]*field, bool) {
	if !isStar(node) {
		return nil, false
	}
	if steps := node.GetAIndirection().GetIndirection(); len(steps) > 0 {
		return asRecord(s.indirection(node.GetAIndirection().Arg, steps[:len(steps)-1]), "*", location(node)).fields, true
	}
	ref := node.GetColumnRef()
	fields, level := s.visible.fields, s
	if len(ref.Fields) > 1 {
		var r *relation
		r, level = s.qualifier(words(ref.Fields[:len(ref.Fields)-1]), ref.Location)
		fields = r.fields
	} else if len(s.visible.relations) == 0 && len(fields) == 0 {
		fail(ref.Location, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	for _, f := range fields {
		s.mention(level, f.use(), ref.Location)
	}
	return fields, true
}

func isStar(node *pg.Node) bool {
	steps := node.GetColumnRef().GetFields()
	if steps == nil {
		steps = node.GetAIndirection().GetIndirection()
	}
	return len(steps) > 0 && steps[len(steps)-1].GetAStar() != nil
}
