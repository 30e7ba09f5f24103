package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func randomExpression(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth == 0 {
		return pick("a", "b", "ab", "é", "(?i:k)", ".", "(?s:.)", "[^a]", "[b-世]", `\d`, " ", "", "^", "$", "(?m:^)", "(?m:$)", `\b`, `\B`)
	}
	a, b := randomExpression(random, depth-1), randomExpression(random, random.IntN(depth))
	return pick(a+b, b+a, "(?:"+a+"|"+b+")", "("+a+")"+b, pick("(", "(?:")+a+")"+pick("*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}"))
}

func TestAutomatonFindsWhatGoDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	letters := []rune("aaabb éK\u212a世7\n")
	for i := range 4000 {
		e := &expression{Regexp: regexp.MustCompile(randomExpression(random, 1+i%5)), longest: i%2 == 0, searches: warmUp - 1}
		if e.longest {
			e.Longest()
		}
		for range 30 {
			var text strings.Builder
			for range random.IntN(12) {
				text.WriteRune(letters[random.IntN(len(letters))])
			}
			s := text.String()
			if got, want := e.find(s), e.FindStringSubmatchIndex(s); !slices.Equal(got, want) || e.matches(s) != (want != nil) {
				t.Fatalf("%q (longest: %v) in %q: %v and %v, not %v", e, e.longest, s, got, e.matches(s), want)
			}
		}
		if e.automaton == nil {
			t.Fatalf("%q has no automaton", e)
		}
	}
}

func TestALargeAutomatonGivesWay(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	e := &expression{Regexp: regexp.MustCompile("(a)[ab]{20}c")}
	for range 2 * warmUp {
		text := make([]byte, 3000)
		for i := range text {
			text[i] = "ab"[random.IntN(2)]
		}
		if s := string(text) + "c"; !slices.Equal(e.find(s), e.FindStringSubmatchIndex(s)) || e.matches(s) != e.MatchString(s) {
			t.Fatal("a wrong match")
		}
	}
	if e.automaton != nil {
		t.Error("the automaton is still there")
	}
}
