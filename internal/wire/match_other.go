//go:build !amd64

package wire

// matchCommon leaves every hole to the caller where there is no vector code.
func matchCommon(_ []byte, at int, _ []hole, _ []Token) (matched, end int) { return 0, at }
