package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

var testFields = []Field{{Name: "a"}, {Name: "in", Fields: []Field{{Name: "b"}, {Name: "c"}}}, {Name: "s", Steady: true}}

var testValues = []string{
	`0`, `"\"quoted\""`, `1234567890123456789012345678901234567890`, `-0`, `7`, `12345678`, `123456789012345678901234567890`, `-1.5e+10`, `0.25`, `1E5`, `true`, `false`, `null`,
	`""`, `"x"`, `"1234567"`, `"12345678"`, `"a longer string, which has more than one word of thirty-two bytes in it"`,
	`"é世😀"`, `"q\"\\\/\b\f\n\r\t"`, `"\u00e9\ud83d\ude00"`, `[]`, `[1, [2], {"k": "v"}]`, `{}`, `{"k":{"l":1}}`, `{"k":{"l":2}}`,
}

var testLayouts = []string{
	`{"a":%s,"skip":%s,"in":{"b":%s,"other":%s,"c":%s},"s":%s}`,
	` { "s" : %s , "in" : null , "x" : { "y" : %s , "z" : %s } , "w" : %s , "v" : %s , "a" : %s } `,
	`{"in":{"c":%s,"b":%s},"a":%s,"a name that is longer than the thirty-two bytes of one register":%s,"t":%s,"u":%s}`,
}

// randomDocument follows one of a few layouts, and is sometimes damaged by a byte or two.
func randomDocument(random *rand.Rand, layouts int) []byte {
	values := make([]any, 6)
	for i := range values {
		if values[i] = testValues[i]; random.IntN(2) == 0 {
			values[i] = testValues[random.IntN(len(testValues))]
		}
	}
	doc := fmt.Appendf(nil, testLayouts[random.IntN(layouts)], values...)
	const noise = "{}[]\",:\\ \n\x00\x1f\x7f\xff-+.eE019ntu/"
	for random.IntN(3) == 0 && len(doc) > 0 {
		switch at, c := random.IntN(len(doc)), noise[random.IntN(len(noise))]; random.IntN(4) {
		case 0:
			doc[at] = c
		case 1:
			doc = append(doc[:at], doc[at+1:]...)
		case 2:
			doc = append(doc[:at+1], doc[at:]...)
			doc[at] = c
		case 3:
			doc = doc[:at]
		}
	}
	return doc
}

// checkScan holds a scanner, with whatever templates it has, to encoding/json and to a scanner with none.
func checkScan(t *testing.T, s *Scanner, doc []byte) {
	t.Helper()
	// What follows a document in memory must not count, however well it would complete it.
	if len(doc)%4 != 0 {
		doc = append(slices.Clip(doc), strings.Repeat([]string{`"},`, `1e`, `l}`}[len(doc)%4-1], overread)...)[:len(doc)]
	}
	found, err := s.Scan(doc)
	fresh, freshErr := New(testFields).Scan(doc)
	if (err == nil) != (freshErr == nil) || err == nil && (found.Kind != fresh.Kind || found.Members != fresh.Members || !slices.Equal(found.Tokens, fresh.Tokens)) {
		t.Fatalf("%q: templates give %v, %v; the walk gives %v, %v", doc, found, err, fresh, freshErr)
	}
	if err != nil && (strings.Contains(err.Error(), "twice") || len(doc) > maxDepth) {
		return
	} else if (err == nil) != json.Valid(doc) {
		t.Fatalf("%q: got error %v, and encoding/json says valid = %t", doc, err, json.Valid(doc))
	}
	var outer, inner map[string]json.RawMessage
	if err != nil || json.Unmarshal(doc, &outer) != nil {
		return
	}
	_ = json.Unmarshal(outer["in"], &inner)
	for slot, want := range map[int]json.RawMessage{0: outer["a"], 2: inner["b"], 3: inner["c"], 4: outer["s"]} {
		got := found.Tokens[slot].In(doc)
		if want != nil && !bytes.Equal(got.Raw, want) {
			t.Fatalf("%q: slot %d is %q, want %q", doc, slot, got.Raw, want)
		}
		checkContent(t, got)
	}
}

func checkContent(t *testing.T, v Value) {
	t.Helper()
	if v.IsString() && utf8.Valid(v.Raw) {
		var want string
		_ = json.Unmarshal(v.Raw, &want)
		// Where encoding/json puts U+FFFD for half a surrogate pair, Text fails.
		if got, err := v.Text(new([]byte)); string(got) != want && (err == nil || !strings.Contains(want, "\uFFFD")) {
			t.Fatalf("%s reads as %q, %v; want %q", v.Raw, got, err, want)
		}
	}
	if v.IsNumber() {
		want, err := strconv.ParseInt(string(v.Raw), 10, 64)
		if got, ok := v.Int64(); ok != (err == nil) || ok && got != want {
			t.Fatalf("%s reads as %d, %t", v.Raw, got, ok)
		}
	}
}

func TestScannerAgreesWithEncodingJSON(t *testing.T) {
	for seed := range 15 {
		random, s := rand.New(rand.NewPCG(1, uint64(seed))), New(testFields)
		for range 2000 {
			s.credit = maxCredit
			checkScan(t, s, randomDocument(random, 1+seed%len(testLayouts)))
		}
	}
}

func FuzzScannerAgreesWithEncodingJSON(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		f.Add(randomDocument(random, 1), randomDocument(random, 1), randomDocument(random, 1))
	}
	f.Fuzz(func(t *testing.T, first, second, third []byte) {
		s := New(testFields)
		for _, doc := range [][]byte{first, second, third} {
			checkScan(t, s, doc)
		}
	})
}

func TestIntegersAtTheEdgeOfRange(t *testing.T) {
	for _, text := range []string{"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551617"} {
		v, _ := Parse([]byte(text))
		checkContent(t, v)
	}
}

func TestSteadyLayoutIsMatchedByOneTemplate(t *testing.T) {
	s := New(testFields)
	for i := range 100 {
		found, err := s.Scan(fmt.Appendf(nil, `{"a":%d,"source":{"name":"shop","lsn":%d}}`, i, i*i))
		if err != nil || i >= 3 && found == &s.walked {
			t.Fatalf("document %d was walked; error %v", i, err)
		}
	}
}

func TestExactNameBeatsAnotherCase(t *testing.T) {
	for doc, want := range map[string]string{`{"A":1}`: "1", `{"A":1,"a":2}`: "2", `{"a":1,"A":2}`: "1", `{"\u0061":3}`: "3"} {
		s := New(testFields)
		for range 2 {
			if found, err := s.Scan([]byte(doc)); err != nil || string(found.Tokens[0].In([]byte(doc)).Raw) != want {
				t.Errorf("%s: got %v, %v; want %s", doc, found, err, want)
			}
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, opener := range []string{"[", `{"k":`} {
		if _, err := New(testFields).Scan([]byte(`{"x":` + strings.Repeat(opener, 1_000_000))); err == nil {
			t.Errorf("a million of %s passed", opener)
		}
	}
}
