// Package branchless turns a condition into a number, so that a loop over data has no branch to mispredict.
package branchless

// Bit returns 1 for true, and 0 for false. It compiles to a move from the flags.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
