package types

// integerDigits is how many decimal digits the integer kinds need.
var integerDigits = map[Kind]int32{Int2: 5, Int4: 10, Int8: 19}

// Widens reports whether to holds every value of from, unchanged in meaning and in order. A type widens to itself.
func Widens(from, to Type) bool {
	digits, isInteger := integerDigits[from.Kind]
	switch {
	case from.IsArray != to.IsArray:
		return false
	case isInteger && to.Kind == Numeric:
		return !to.HasMod || to.Scale >= 0 && to.Precision-int32(to.Scale) >= digits
	case isInteger:
		return integerDigits[to.Kind] >= digits || to.Kind == Float8 && from.Kind != Int8
	case from.Kind == Float4 && to.Kind == Float8, from.Kind == Date && to.Kind == Timestamp:
		return true
	case from.Kind == Varchar && to.Kind == Text, from.Kind == Text && to.Kind == Varchar:
		return !to.HasMod
	case from.Kind != to.Kind:
		return false
	case from == to || !to.HasMod:
		return true
	case !from.HasMod || from.Kind == Vector:
		return false
	}
	return to.Scale >= from.Scale && to.Precision-int32(to.Scale) >= from.Precision-int32(from.Scale)
}

// Converts reports whether a stored column can change from one type to the other, which no value may prevent.
func Converts(from, to Type) bool {
	return Widens(from, to) || to.Is(Text) && !from.IsArray && from.Kind != Bytea
}
