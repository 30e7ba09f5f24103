package rowset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarndb/tarn/mirror/field"
)

const testRows = 3*pageRows + 100

// randomSet returns a set with stretches that are full, empty, sparse and dense, and the same as flags.
func randomSet(random *rand.Rand) (Set, []bool) {
	s, flags, owner := First(testRows), make([]bool, testRows), NewOwner()
	for row, percent := 0, 0; row < testRows; row++ {
		if row == 0 || random.IntN(4000) == 0 {
			percent = []int{0, 1, 50, 99, 100}[random.IntN(5)]
		}
		if flags[row] = random.IntN(100) < percent; !flags[row] {
			s.Remove(uint32(row), owner)
		}
	}
	return s, flags
}

func rowsWhere(wanted func(row int) bool) (rows []uint32) {
	for row := range testRows {
		if wanted(row) {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

func TestSetsAgreeWithFlags(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		want := func(what string, got Set, rows []uint32) {
			if got.Len() != len(rows) || !slices.Equal(got.Rows(), rows) {
				t.Fatalf("seed %d: %s is wrong", seed, what)
			}
		}
		a, inA := randomSet(random)
		b, inB := randomSet(random)
		rowsOfA, both := rowsWhere(func(row int) bool { return inA[row] }), rowsWhere(func(row int) bool { return inA[row] && inB[row] })
		want("difference", a.Minus(b), rowsWhere(func(row int) bool { return inA[row] && !inB[row] }))
		want("union", a.Union(b), rowsWhere(func(row int) bool { return inA[row] || inB[row] }))

		move, kept := Move{Kept: b, Offset: random.IntN(3) * random.IntN(5000)}, b.Rows()
		var image []uint32
		for _, row := range both {
			rank, _ := slices.BinarySearch(kept, row)
			if image = append(image, uint32(move.Offset+rank)); row%97 == 0 && b.Rank(row) != rank {
				t.Fatalf("seed %d: the rank of %d is wrong", seed, row)
			}
		}
		want("image", move.Forward(a), image)
		want("preimage", move.Back(move.Forward(a).Union(First(move.Offset))), both)

		order := First(move.Offset + len(kept) + 100).Rows()
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		shuffled, packed, others := move.Shuffled(NewShuffle(order)), Of(image), First(len(order)).Minus(move.Forward(b))
		var places, foreign []uint32
		for place, row := range order {
			if packed.Has(row) {
				places = append(places, uint32(place))
			} else if others.Has(row) {
				foreign = append(foreign, uint32(place))
			}
		}
		want("shuffled image", shuffled.Forward(a), places)
		want("shuffled preimage", shuffled.Back(Of(places).Union(Of(foreign))), both)
		if len(both) > 0 && order[shuffled.Row(both[0])] != image[0] {
			t.Fatalf("seed %d: row %d is shuffled to the wrong place", seed, both[0])
		}
		lo := random.IntN(testRows)
		hi := lo + random.IntN(testRows-lo+1)
		want("run", a.Between(lo, hi), rowsWhere(func(row int) bool { return inA[row] && lo <= row && row < hi }))

		var w field.Writer
		a.Write(&w)
		want("stored set", Read(field.NewReader(w.Data), testRows), rowsOfA)

		changed, owner := a, NewOwner()
		for _, row := range both {
			changed.Remove(row, owner)
		}
		changed.AddRange(10, 5000, owner)
		want("changed copy", changed, rowsWhere(func(row int) bool { return inA[row] && !inB[row] || row >= 10 && row < 5000 }))
		want("original", a, rowsOfA)
	}
}
