package wire

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/avro"

	"github.com/tarndb/tarn/internal/wire/schema"
)

func TestAvroReadsAsAnotherLibraryWroteItAndSurvivesDamage(t *testing.T) {
	const text = `{"type":"record","name":"Outer","fields":[{"name":"skipped","type":{"type":"map","values":["null","double"]}},
		{"name":"all","type":{"type":"record","name":"Inner","fields":[
			{"name":"a","type":{"type":"array","items":["null","long","string"]}},{"name":"b","type":{"type":"fixed","name":"Two","size":2}},
			{"name":"c","type":{"type":"enum","name":"Side","symbols":["left","right"]}},{"name":"d","type":["Inner","null"]}]}}]}`
	inner := func(next any) map[string]any {
		return map[string]any{"a": []any{nil, int64(-1 << 63), "é"}, "b": []byte{0, 255}, "c": "right", "d": next}
	}
	value := inner(inner(nil))
	data, err := avro.MustParse(text).AppendEncode(nil, map[string]any{"skipped": map[string]any{"k": 0.5}, "all": value})
	node, parseErr := schema.ParseAvro(text)
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	scanner := NewAvro(node, []Field{{Name: "ALL"}})
	read := func(data []byte) ([]byte, error) {
		found, _, err := scanner.Scan(data)
		if err != nil {
			return nil, err
		}
		return found.Tokens[0].In(data).AppendJSON(nil, node.Member("all")), nil
	}
	want, _ := json.Marshal(value)
	if got, err := read(data); string(got) != string(want) {
		t.Fatalf("got %s, %v; want %s", got, err, want)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		damaged := slices.Clone(data[:len(data)-random.IntN(2)*random.IntN(len(data))])
		damaged[random.IntN(len(damaged))] = byte(random.IntN(256))
		if got, err := read(damaged); err == nil && !json.Valid(got) {
			t.Fatalf("%x reads as %s", damaged, got)
		}
	}
}
