package function

import (
	"slices"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Settled types carry no modifiers, with one exception. A char(n) value is stored without its padding, so
// the length stays on a pseudo-typed argument, and on the result if all such arguments agree on it.

// binding is what a call's arguments make of the pseudo-types. Each is Unknown if nothing settles it.
type binding struct {
	element    types.Type // anyelement, anynonarray, and the element of anyarray
	compatible types.Type // anycompatible, and the element of anycompatiblearray
}

func accepts(params []Param, args []types.Type) bool {
	_, ok := bind(params, args)
	return ok
}

func bind(params []Param, args []types.Type) (b binding, ok bool) {
	var elements, compatibles []types.Type
	scalarOnly := false
	for i, p := range params {
		arg := args[i]
		wantsArray := p.Pseudo == AnyArray || p.Pseudo == AnyCompatibleArray
		scalarOnly = scalarOnly || wantsArray || p.Pseudo == AnyNonArray
		if wantsArray {
			if !arg.IsArray && !isUnknown(arg) {
				return b, false
			}
			arg = arg.Elem()
		}
		switch p.Pseudo {
		case Any:
		case AnyElement, AnyNonArray, AnyArray:
			elements = append(elements, arg)
		case AnyCompatible, AnyCompatibleArray:
			compatibles = append(compatibles, arg)
		default:
			if !CanCast(arg, p.Type, Implicit) {
				return b, false
			}
		}
	}
	for _, t := range elements {
		if isUnknown(b.element) {
			b.element = t.Base()
		} else if !isUnknown(t) && t.Base() != b.element {
			return b, false
		}
	}
	var err error
	b.compatible, err = CommonType("", compatibles)
	b.element, b.compatible = withSharedPadding(b.element, elements), withSharedPadding(b.compatible.Base(), compatibles)
	return b, err == nil && (!scalarOnly || !b.element.IsArray && !b.compatible.IsArray)
}

func withSharedPadding(t types.Type, args []types.Type) types.Type {
	if t.Kind == types.Char && !slices.ContainsFunc(args, func(arg types.Type) bool { return arg != args[0] }) {
		return args[0]
	}
	return t
}

// typeOf settles one parameter or result.
func (b binding) typeOf(p Param) (types.Type, error) {
	t := p.Type
	switch p.Pseudo {
	case Any:
		t = types.Text.Type()
	case AnyElement, AnyNonArray, AnyArray:
		t = b.element
	case AnyCompatible, AnyCompatibleArray:
		t = b.compatible
	default:
		return t, nil
	}
	switch {
	case isUnknown(t) && p.Pseudo == AnyNonArray:
		return types.Text.Type(), nil
	case isUnknown(t):
		return t, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	case p.Pseudo != AnyArray && p.Pseudo != AnyCompatibleArray:
		return t, nil
	case t.IsArray:
		return t, sqlerr.Unsupported("an array of more than one dimension")
	case t.Kind.Info().ArrayOID == 0:
		return t, sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", t)
	}
	return t.ArrayOf(), nil
}

// settle returns the overload's description for a call that it accepts.
func settle(s *Signature, c candidate, args []types.Type) (*Function, error) {
	b, _ := bind(c.params, args)
	f := &Function{Name: s.Name, Volatility: s.Volatility, Strict: s.Strict, Total: s.total}
	f.Args = make([]types.Type, max(len(args), len(s.Params)))
	var err error
	for i := range f.Args {
		if f.Args[i], err = b.typeOf(s.Params[min(i, len(s.Params)-1)]); err != nil {
			return nil, err
		}
	}
	for i, arg := range args {
		settled, pseudo := &f.Args[c.positions[i]], c.params[i].Pseudo
		if pseudo == Any && !isUnknown(arg) {
			*settled = arg.Base()
		}
		if pseudo != "" && arg.Kind == types.Char && settled.Kind == types.Char {
			*settled = arg
		}
		if s.prints {
			f.Volatility = max(f.Volatility, textVolatility(*settled))
		}
	}
	if f.Result, err = b.typeOf(s.Result); err != nil {
		return nil, err
	}
	if s.Result.Pseudo == Padded {
		f.Result = f.Args[0]
	}
	for _, p := range s.Columns {
		t, err := b.typeOf(p)
		if err != nil {
			return nil, err
		}
		f.Columns = append(f.Columns, Column{Name: p.Name, Type: t})
	}
	return f, nil
}

// CommonType returns the type that the branches of a construct such as CASE or UNION are cast to: text if
// all are Unknown. It has modifiers only if every branch has the same.
func CommonType(construct string, ts []types.Type) (types.Type, error) {
	common := types.Unknown.Type()
	for _, t := range ts {
		switch t = t.Base(); {
		case isUnknown(t) || t == common:
		case isUnknown(common):
			common = t
		case category(t) != category(common):
			return common, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, t)
		case !isPreferred(common) && CanCast(common, t, Implicit) && !CanCast(t, common, Implicit):
			common = t
		}
	}
	if isUnknown(common) {
		return types.Text.Type(), nil
	}
	identical := true
	for _, t := range ts {
		if !CanCast(t, common, Implicit) {
			return common, sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, t.Base(), common)
		}
		identical = identical && t == ts[0]
	}
	if identical {
		return ts[0], nil
	}
	return common, nil
}
