package parse

// The parser's memory lies outside Go's heap, and is never given back. So long statements are parsed one at a time, and
// may take only a part of the memory limit.

import (
	"math"
	"runtime"
	"sync"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// The parser takes at most so many bytes for each token and each byte of a text.
	parserBytesPerToken, parserBytesPerByte = 500, 6
	// treeBytesPerToken is what a token comes to in the heap: in the tree, and then in a plan.
	treeBytesPerToken, treeBytesPerStatement = 256, 2048
	// longText is the length from which a text waits for the other long ones.
	longText = 16 << 10
)

var (
	parsers     = make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	parsingLong sync.Mutex
)

// enterParser waits until a text may be given to the parser.
func enterParser(length int) (leave func()) {
	if length >= longText {
		parsingLong.Lock()
		return parsingLong.Unlock
	}
	parsers <- struct{}{}
	return func() { <-parsers }
}

// checkParserRoom refuses a statement that would take more than a quarter of the memory limit in the parser.
func checkParserRoom(text string, tokens int) error {
	need := int64(parserBytesPerToken*tokens + parserBytesPerByte*len(text))
	if need < memory.Large || need <= memory.HeapLimit()/4 {
		return nil
	}
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "statement is too long for the memory limit").
		WithDetail("It has %d tokens and %d bytes.", tokens, len(text)).
		WithHint("Send large values as parameters, and many rows with COPY.")
}

// expectTrees keeps room in the heap for the trees of a text. Its tokens are counted only if they could be too many.
func expectTrees(text string) (done func(), err error) {
	size := len(text) * treeBytesPerToken / 4
	if size < memory.Large {
		return func() {}, nil
	}
	if limit := memory.HeapLimit(); int64(size) > limit/64 {
		size = 2 * len(text)
		for l := (lexer{text: text}); l.pos < len(text) && int64(size) < 2*min(limit, math.MaxInt64/2); size += treeBytesPerToken {
			if l.next().is(text, ";") {
				size += treeBytesPerStatement
			}
		}
	}
	return memory.Expect(size, "a statement")
}
