package assign

import (
	"slices"
	"strings"
)

// Find returns the index of the field that binds to a column: the one with its exact name, or else one that
// has it in another case. It returns -1 if there is none.
func Find[Field any](fields []Field, nameOf func(Field) string, column string) int {
	if i := slices.IndexFunc(fields, func(f Field) bool { return nameOf(f) == column }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(nameOf(f), column) })
}
