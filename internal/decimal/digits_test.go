package decimal

import (
	"math"
	"strconv"
	"testing"
)

func TestIntegersPrintAsStrconvDoes(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64}
	for _, power := range Pow10 {
		numbers = append(numbers, power-1, power, -power-1)
	}
	for n := range int64(10000) {
		numbers = append(numbers, n, n*10001, n*922337203685477)
	}
	for _, n := range numbers {
		if got := string(AppendInteger([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("%d prints as %s", n, got)
		}
	}
}
