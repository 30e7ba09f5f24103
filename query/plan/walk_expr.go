package plan

import (
	"bytes"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

// Operands returns the expressions directly inside e. A subquery has none.
func Operands(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *And:
		return e.Args
	case *Or:
		return e.Args
	case *Coalesce:
		return e.Args
	case *Not:
		return []Expr{e.Arg}
	case *IsNull:
		return []Expr{e.Arg}
	case *Same:
		return []Expr{e.Left, e.Right}
	case *In:
		return append([]Expr{e.Arg}, e.List...)
	case *Case:
		return append(slices.Concat(e.When, e.Then), e.Else)
	}
	return nil
}

// MapOperands returns e with f applied to each of its Operands. It returns e itself if none changed.
func MapOperands(e Expr, f func(Expr) Expr) Expr {
	before := Operands(e)
	args := mapList(before, f)
	if slices.Equal(before, args) {
		return e
	}
	switch e := e.(type) {
	case *Call:
		return &Call{Func: e.Func, Args: args}
	case *And:
		return &And{Args: args}
	case *Or:
		return &Or{Args: args}
	case *Coalesce:
		return &Coalesce{Args: args, DataType: e.DataType}
	case *Not:
		return &Not{Arg: args[0]}
	case *IsNull:
		return &IsNull{Arg: args[0]}
	case *Same:
		return &Same{Left: args[0], Right: args[1]}
	case *In:
		return &In{Arg: args[0], List: args[1:]}
	case *Case:
		n := len(e.When)
		return &Case{When: args[:n:n], Then: args[n : 2*n : 2*n], Else: args[2*n], DataType: e.DataType}
	}
	return e
}

// Contains reports whether e or any expression inside it matches. It does not enter subqueries.
func Contains(e Expr, match func(Expr) bool) bool {
	return match(e) || slices.ContainsFunc(Operands(e), func(operand Expr) bool { return Contains(operand, match) })
}

// Exceeds reports whether e, written out, has more than so many parts.
func Exceeds(e Expr, parts int) bool {
	return Contains(e, func(Expr) bool {
		parts--
		return parts < 0
	})
}

// Substitute replaces each column for which f does not return nil. It does not enter subqueries.
func Substitute(e Expr, f func(*Column) Expr) Expr {
	if c, ok := e.(*Column); ok {
		if replacement := f(c); replacement != nil {
			return replacement
		}
	}
	return MapOperands(e, func(operand Expr) Expr { return Substitute(operand, f) })
}

// Reads returns the columns that expressions read from outside themselves, subqueries included.
func Reads(exprs ...Expr) *ColumnSet {
	set := new(ColumnSet)
	for _, e := range exprs {
		set.AddReads(e)
	}
	return set
}

// AddReads adds the columns that e reads.
func (s *ColumnSet) AddReads(e Expr) {
	switch e := e.(type) {
	case *Column:
		s.Add(e)
	case *Subquery:
		s.Add(Free(e.Plan).List()...)
		if e.Value != nil {
			s.Add(Reads(e.Value).Without(SetOf(e.Plan.Columns()...))...)
		}
	}
	for _, operand := range Operands(e) {
		s.AddReads(operand)
	}
}

// Volatility returns that of the most volatile function in e. It does not enter subqueries.
func Volatility(e Expr) function.Volatility {
	most := function.Immutable
	if call, ok := e.(*Call); ok {
		most = call.Func.Volatility
	}
	for _, operand := range Operands(e) {
		most = max(most, Volatility(operand))
	}
	return most
}

// CanFail reports whether e may raise an error on some row.
func CanFail(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		call, isCall := e.(*Call)
		_, isSubquery := e.(*Subquery)
		return isSubquery || isCall && !call.Func.Total
	})
}

// Equal reports whether two expressions are written alike. A volatile subquery is equal only to itself.
func Equal(a, b Expr) bool {
	return a == b || a.Type() == b.Type() && sameOperator(a, b) && slices.EqualFunc(Operands(a), Operands(b), Equal)
}

// Index returns the place in the list of an expression written like e, or -1.
func Index(list []Expr, e Expr) int {
	return slices.IndexFunc(list, func(item Expr) bool { return Equal(item, e) })
}

// Includes reports whether the list has an expression written like e.
func Includes(list []Expr, e Expr) bool { return Index(list, e) >= 0 }

func sameOperator(a, b Expr) bool {
	switch a := a.(type) {
	case *Const:
		b, ok := b.(*Const)
		return ok && sameConstant(a.Value, b.Value)
	case *Param:
		b, ok := b.(*Param)
		return ok && a.Index == b.Index
	case *Call:
		b, ok := b.(*Call)
		return ok && (a.Func == b.Func || a.Func.Name == b.Func.Name && a.Func.Name != function.CastName && slices.Equal(a.Func.Args, b.Func.Args))
	case *Subquery:
		b, ok := b.(*Subquery)
		return ok && alike(a, b)
	case *And:
		return is[*And](b)
	case *Or:
		return is[*Or](b)
	case *Not:
		return is[*Not](b)
	case *IsNull:
		return is[*IsNull](b)
	case *Same:
		return is[*Same](b)
	case *In:
		return is[*In](b)
	case *Case:
		return is[*Case](b)
	case *Coalesce:
		return is[*Coalesce](b)
	}
	return false
}

// sameConstant is stricter than SQL's equality: 1.0 and 1.00 print differently.
func sameConstant(a, b *column.Vector) bool {
	if a.IsNull(0) || b.IsNull(0) {
		return a.IsNull(0) == b.IsNull(0)
	}
	return bytes.Equal(column.BatchOf(a.Clone()).Marshal(nil), column.BatchOf(b.Clone()).Marshal(nil))
}

func is[T Expr](e Expr) bool {
	_, ok := e.(T)
	return ok
}

func mapList[T any](list []T, f func(T) T) []T {
	if len(list) == 0 {
		return nil
	}
	mapped := make([]T, len(list))
	for i, item := range list {
		mapped[i] = f(item)
	}
	return mapped
}
