package symbols

var accelerated = true

// decodeAMD64 decodes n codes that start skip bits into stored, and returns the length of their text.
//
//go:noescape
func decodeAMD64(dst *byte, t *Table, stored *byte, skip, n int) int
