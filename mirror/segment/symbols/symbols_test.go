package symbols

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

var vocabulary = strings.Fields("a table keeps the rows that its log has named and each reader sees one version of them 日本語 \x00\x00 \xff")

func sentences(n int) [][]byte {
	random, texts := rand.New(rand.NewPCG(1, 2)), make([][]byte, n)
	for i := range texts {
		for range random.IntN(12) {
			texts[i] = append(append(texts[i], vocabulary[random.IntN(len(vocabulary))]...), ' ')
		}
	}
	return texts
}

func TestAnyTextComesBackAloneAndInBulk(t *testing.T) {
	e, texts, random := new(Encoder), sentences(3000), rand.NewChaCha8([32]byte{})
	if mean := e.Learn(texts[:2000]); mean < 5 {
		t.Errorf("a code stands for only %g bytes of a small vocabulary", mean)
	}
	for n := range 40 {
		noise := make([]byte, n)
		_, _ = random.Read(noise)
		texts = append(texts, noise, make([]byte, n))
	}
	table, starts := View(bytes.Clone(e.Bytes())), []int{0}
	var coded []uint16
	for _, text := range texts {
		coded = e.Append(coded, text)
		starts = append(starts, len(coded))
	}
	stored := Pack(nil, coded)
	defer func(was bool) { accelerated = was }(accelerated)
	for _, accelerated = range []bool{accelerated, false} {
		if !bytes.Equal(table.Append(make([]byte, 0, Longest*len(coded)), stored, 0, len(coded)), bytes.Join(texts, nil)) {
			t.Error("the texts come back changed in bulk")
		}
		for i, want := range texts {
			lo, hi := starts[i], starts[i+1]
			if got := table.Append(make([]byte, 0, Longest*(hi-lo)), stored, lo, hi); !bytes.Equal(got, want) {
				t.Fatalf("%q comes back as %q", want, got)
			}
		}
	}
}

func TestATableWithAnOverlongSymbolIsRefused(t *testing.T) {
	var table Table
	if table.lengths[codes-1] = Longest + 1; View(table.Bytes()) != nil {
		t.Error("it was accepted")
	}
}
