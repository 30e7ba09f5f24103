package decimal

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestExponentsAreWrittenOutAsExactFractionsAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "000019"[random.IntN(6)]
		}
		return string(text)
	}
	for range 5000 {
		fraction, exponent := digits(1+random.IntN(12)), random.IntN(80)-40
		text := fmt.Sprintf("%s%s.%sE%d", []string{"", "-"}[random.IntN(2)], digits(1+random.IntN(12)), fraction, exponent)
		exact, _ := new(big.Rat).SetString(text)
		want := exact.FloatString(max(len(fraction)-exponent, 0))
		if got, err := AppendRespelled(nil, text); err != nil || string(got) != want {
			t.Fatalf("%s is respelled as %s, %v; want %s", text, got, err, want)
		}
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Fatalf("%s is read as %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestSumsOverflowAtTheFirstDigitTooMany(t *testing.T) {
	for _, fraction := range []string{"", ".0", ".000000"} {
		greatest, err := Parse(strings.Repeat("9", MaxDigits) + fraction)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := greatest.Add(New(9, 1)); err != nil {
			t.Errorf("adding 0.9 after %q: %v", fraction, err)
		}
		if _, err := greatest.Add(New(1, 0)); !errors.Is(err, errOverflow) {
			t.Errorf("adding 1 after %q: %v", fraction, err)
		}
	}
}
