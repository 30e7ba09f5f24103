package parse

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"
	pgquery "github.com/wasilibs/go-pgquery"
)

// The guard is sound only if the lexer and the parser agree on what is inside a string or a comment.
func TestLexerSeesTheBracketsThatTheParserSees(t *testing.T) {
	pieces := strings.Split(`( ) ( ) ; ' ' '' " E' e x' U&' \ $ $$ $a$ $1 -- /* */ - + * / a é 1 . 1e`, " ")
	pieces = append(pieces, " ", "\n", "\r")
	random := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for range 10000 {
		text := ""
		for range 1 + random.IntN(9) {
			text += pieces[random.IntN(len(pieces))]
		}
		scanned, err := pgquery.Scan(text)
		if err != nil {
			continue
		}
		var got, want []int32
		for _, t := range scanned.Tokens {
			if t.Token == pg.Token_ASCII_40 || t.Token == pg.Token_ASCII_41 || t.Token == pg.Token_ASCII_59 {
				want = append(want, t.Start)
			}
		}
		for l := (lexer{text: text}); l.pos < len(text); {
			if t := l.next(); t.is(text, "(") || t.is(text, ")") || t.is(text, ";") {
				got = append(got, t.start)
			}
		}
		if compared++; !slices.Equal(got, want) {
			t.Errorf("%q: marks at %v, want %v", text, got, want)
		}
	}
	if compared < 2000 {
		t.Errorf("only %d texts could be scanned", compared)
	}
}
