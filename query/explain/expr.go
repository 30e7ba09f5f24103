package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// longestDefinition bounds the text that stands for a computed column, which would otherwise double with each
// projection that uses a column twice.
const longestDefinition = 500

func (p *printer) define(c *plan.Column, text string) {
	if len(text) <= longestDefinition {
		p.definitions[c] = text
	}
}

func (p *printer) expr(e plan.Expr) string {
	operands := plan.Operands(e)
	args := make([]string, len(operands))
	for i, operand := range operands {
		args[i] = p.expr(operand)
	}
	switch e := e.(type) {
	case *plan.Column:
		if p.qualify && e.Table != "" {
			return cmp.Or(p.definitions[e], e.Table+"."+e.Name)
		}
		return cmp.Or(p.definitions[e], e.Name, "?column?")
	case *plan.Const:
		return constant(e)
	case *plan.Param:
		return fmt.Sprintf("$%d", e.Index+1)
	case *plan.Call:
		return application(e.Func, args)
	case *plan.And:
		return conjunction(args)[0]
	case *plan.Or:
		return "(" + strings.Join(args, " OR ") + ")"
	case *plan.Not:
		return "(NOT " + args[0] + ")"
	case *plan.IsNull:
		return "(" + args[0] + " IS NULL)"
	case *plan.Same:
		return "(" + args[0] + " IS NOT DISTINCT FROM " + args[1] + ")"
	case *plan.In:
		return "(" + call(args[0]+" IN ", args[1:]) + ")"
	case *plan.Coalesce:
		return call("COALESCE", args)
	case *plan.Case:
		text := "CASE"
		for i := range e.When {
			text += " WHEN " + args[i] + " THEN " + args[len(e.When)+i]
		}
		return text + " ELSE " + args[len(args)-1] + " END"
	}
	return "(subquery)"
}

func application(f *function.Function, args []string) string {
	switch first := rune(f.Name[0]); {
	case f.Name == function.CastName:
		return "(" + args[0] + ")::" + f.Result.String()
	case f.Name == function.SubscriptName:
		return args[0] + "[" + args[1] + "]"
	case f.Name == function.SliceName:
		return args[0] + "[" + args[1] + ":" + args[2] + "]"
	case unicode.IsLetter(first) || first == '_' || len(args) > 2:
		return call(f.Name, args)
	case len(args) == 1:
		return "(" + f.Name + " " + args[0] + ")"
	}
	return "(" + args[0] + " " + f.Name + " " + args[1] + ")"
}

func constant(c *plan.Const) string {
	t := c.Type()
	if c.Value.IsNull(0) {
		return "NULL"
	}
	if t.Is(types.Bool) {
		return fmt.Sprint(plan.IsBool(c, true))
	}
	text := string(codec.TextEncoder(t, time.UTC)(nil, c.Value, 0))
	if !t.IsArray && t.Kind.Info().Category == 'N' {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'::" + t.Base().String()
}

func call(name string, args []string) string { return name + "(" + strings.Join(args, ", ") + ")" }

// conjunction returns one text for all the conditions, or none if there are none.
func conjunction(conds []string) []string {
	if len(conds) < 2 {
		return conds
	}
	return []string{"(" + strings.Join(conds, " AND ") + ")"}
}

func (p *printer) conds(conds []plan.Expr) []string {
	if len(conds) == 0 {
		return nil
	}
	return []string{p.expr(plan.AllOf(conds...))}
}

func (p *printer) columns(columns []*plan.Column) []string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		texts[i] = p.expr(c)
	}
	return texts
}

func (p *printer) order(keys []plan.SortKey) []string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = p.expr(key.Column)
		if key.Descending {
			texts[i] += " DESC"
		}
		switch {
		case key.NullsFirst && !key.Descending:
			texts[i] += " NULLS FIRST"
		case !key.NullsFirst && key.Descending:
			texts[i] += " NULLS LAST"
		}
	}
	return texts
}
