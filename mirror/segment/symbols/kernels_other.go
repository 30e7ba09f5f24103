//go:build !amd64

package symbols

var accelerated = false

func decodeAMD64(*byte, *Table, *byte, int, int) int { panic("unreachable") }
