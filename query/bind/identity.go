package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// nextValue is the default of a serial or identity column.
func nextValue(c catalog.Column) plan.Expr {
	sequence := &plan.Const{Value: column.Of(types.RegClass.Type(), int64(c.Sequence.ID))}
	return plan.CastTo(plan.Apply("nextval", sequence), c.Type)
}

// takes reports whether the value that an INSERT gives at a place is to be stored, and refuses one that may not be given.
func (in *insertion) takes(i int, override pg.OverridingKind, lists []*pg.Node) bool {
	c := in.column(i)
	if c.IsIdentity() && override == pg.OverridingKind_OVERRIDING_USER_VALUE {
		return false
	}
	if c.Generation() != catalog.Always || override == pg.OverridingKind_OVERRIDING_SYSTEM_VALUE {
		return true
	}
	if len(lists) == 0 || slices.ContainsFunc(lists, func(list *pg.Node) bool {
		items := list.GetList().Items
		return i >= len(items) || items[i].GetSetToDefault() == nil
	}) {
		raise(generatedAlways(c, `cannot insert a non-DEFAULT value into column "%s"`).WithHint("Use OVERRIDING SYSTEM VALUE to override."))
	}
	return true
}

// checkUpdatable refuses SET of a GENERATED ALWAYS column to anything but DEFAULT.
func checkUpdatable(c catalog.Column, value *pg.Node) {
	if c.Generation() != catalog.Always {
		return
	}
	if part := value.GetMultiAssignRef(); part != nil && int(part.Colno) <= len(part.Source.GetRowExpr().GetArgs()) {
		value = part.Source.GetRowExpr().Args[part.Colno-1]
	}
	if value.GetSetToDefault() == nil {
		raise(generatedAlways(c, `column "%s" can only be updated to DEFAULT`))
	}
}

func generatedAlways(c catalog.Column, format string) *sqlerr.Error {
	return sqlerr.New(sqlerr.GeneratedAlways, format, c.Name).WithDetail(`Column "%s" is an identity column defined as GENERATED ALWAYS.`, c.Name)
}
