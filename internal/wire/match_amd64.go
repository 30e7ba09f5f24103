package wire

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// matchCommon matches holes from doc[at:] for as long as they hold the commonest values: integers with no
// sign, ASCII strings, true, false and null. It returns how many it matched, and the index after them.
func matchCommon(doc []byte, at int, holes []hole, tokens []Token) (matched, end int) {
	if !hasVectors || cap(doc)-len(doc) < overread {
		return 0, at
	}
	return matchAVX2(doc, at, holes, tokens)
}

//go:noescape
func matchAVX2(doc []byte, at int, holes []hole, tokens []Token) (matched, end int)
