package analyze

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/clipperhouse/uax29/v2/words"

	"github.com/tarndb/tarn/internal/sqlerr"
)

func tokensOf(t *testing.T, name, params, text string, purpose Purpose) []Token {
	t.Helper()
	a, err := New(name, params)
	if err != nil {
		t.Fatal(err)
	}
	return a.NewStream().Tokens(text, purpose)
}

func TestTokenizersAndFilters(t *testing.T) {
	for _, c := range []struct{ name, params, text, want string }{
		{"", "", "The QUICK (“brown”) fox can't jump 32.3 feet, right?", "the|quick|brown|fox|can't|jump|32.3|feet|right"},
		{"", "", "ΟΔΟΣ οδος Ünï_code ___", "οδοσ|οδοσ|ünï_code"},
		{"default", "", "中华人民Go语言，好", "中华|华人|人民|go|语言|好"},
		{"", "", "ラーメン 한국어", "ラー|ーメ|メン|한국|국어"},
		{"simple", "", "Can't e-mail a_b 3.5", "can|t|e|mail|a|b|3|5"},
		{"whitespace", "", " Can't\te-mail,\u3000X ", "Can't|e-mail,|X"},
		{"raw", "", "One Token", "One Token"},
		{"keyword", "", "", ""},
		{"ngram", "", "Ab c", "ab|b | c"},
		{"", `{"tokenizer": {"type": "ngram", "min_gram": 1, "max_gram": 3, "prefix_only": true}}`, "数据库系统", "数|数据|数据库"},
		{"standard", `{"filter": []}`, "Kept Case", "Kept|Case"},
		{"", `{"filter": ["lowercase", "stop", "stemmer"]}`, "The dogs are Running generously", "dog|run|generous"},
		{"", `{"filter": [{"type": "stop", "stop_words": ["B"]}, "lowercase"]}`, "A B b", "a|b"},
		{"", `{"filter": [{"type": "stemmer", "language": "German"}]}`, "häuser", "haus"},
		{"", `{"filter": [{"type": "length", "min": 2, "max": 3}]}`, "a éé ccc dddd", "éé|ccc"},
		{"whitespace", `{"filter": ["removepunct"]}`, "a -- b! ?", "a|b!"},
		{"", `{"filter": ["asciifolding"]}`, "Crème Straße cafe\u0301 Ｇｏ й 한국", "Creme|Strasse|cafe|Go|й|한국"},
		// The cuts of these three are those that jieba's manual shows.
		{"jieba", `{"tokenizer": {"mode": "exact"}}`, "我来到北京清华大学", "我|来到|北京|清华大学"},
		{"jieba", `{"tokenizer": {"mode": "exact"}}`, "他来到了网易杭研大厦", "他|来到|了|网易|杭研|大厦"},
		{"jieba", "", "硕士毕业于中国科学院计算所", "硕士|毕业|于|中国|科学|学院|科学院|中国科学院|计算|计算所"},
		{"jieba", "", "学习Go语言。", "学习|go|语言"},
	} {
		var got []string
		for _, token := range tokensOf(t, c.name, c.params, c.text, Words) {
			got = append(got, token.Text)
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s %s cuts %q into %q, want %s", c.name, c.params, c.text, got, c.want)
		}
	}
}

func TestPositionsCountCharactersAndKeepGaps(t *testing.T) {
	var got []string
	for _, token := range tokensOf(t, "", `{"filter": ["stop"]}`, "x of 中华人 y", Document) {
		got = append(got, fmt.Sprint(token.Text, token.Position, token.Extra))
	}
	if want := "x0 false|中华2 false|中2 true|华人3 false|华3 true|人4 true|y5 false"; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestASCIIWordsAreUnicodeWords(t *testing.T) {
	const alphabet = "abZA@[`{z019_.':,;\" -\n"
	random, stream := rand.New(rand.NewPCG(1, 2)), Standard.NewStream()
	for range 20000 {
		text := make([]byte, random.IntN(20))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		var got, want []string
		for _, token := range stream.Tokens(string(text), Words) {
			got = append(got, token.Text)
		}
		for segments := words.FromString(string(text)); segments.Next(); {
			if strings.ContainsFunc(segments.Value(), isAlphanumeric) {
				want = append(want, strings.ToLower(segments.Value()))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestSettingsThatMeanTheSameHaveOneKey(t *testing.T) {
	spelled, err := New("DEFAULT", `{"tokenizer": "standard", "filter": [{"type": "lowercase"}]}`)
	if err != nil || spelled.Key() != Standard.Key() {
		t.Errorf("got %v, %v", spelled, err)
	}
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		name, params string
		code         sqlerr.Code
		want         string
	}{
		{"ik", "", sqlerr.FeatureNotSupported, `"ik"`},
		{"snowman", "", sqlerr.InvalidParameterValue, `"snowman"`},
		{"simple", `{"tokenizer": "jieba"}`, sqlerr.InvalidParameterValue, `"jieba"`},
		{"", `{"filter": ["pinyin"]}`, sqlerr.FeatureNotSupported, `"pinyin"`},
		{"", `{"filter": [{"type": "stemmer", "language": "klingon"}]}`, sqlerr.FeatureNotSupported, `"klingon"`},
		{"", `{"filter": [{"type": "stop", "stop_words": ["_french_"]}]}`, sqlerr.FeatureNotSupported, `"_french_"`},
		{"", `{"filter": [{"type": "lowercase", "max": 1}]}`, sqlerr.InvalidParameterValue, `"max"`},
		{"", `{"filter": 3}`, sqlerr.InvalidParameterValue, "filter must be a list"},
		{"", `{"filters": []}`, sqlerr.InvalidParameterValue, `"filters"`},
		{"ngram", `{"tokenizer": {"min_gram": 3, "max_gram": 2}}`, sqlerr.InvalidParameterValue, "max_gram"},
		{"", `{"filter"`, sqlerr.InvalidTextRepresentation, "JSON"},
		{"", `[]`, sqlerr.InvalidParameterValue, "object"},
	} {
		if _, err := New(c.name, c.params); !sqlerr.Is(err, c.code) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %s naming %s", c.name, c.params, err, c.code, c.want)
		}
	}
}

func TestALongTextGivesTheSameTokensInPieces(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 2)), []string{" ", " ", "\n", "\r\n", "can't", "3.5", "É", "\u0301", "\u200d", "中华", "人民", "_", "the", "."}
	var text strings.Builder
	for text.Len() < 3*pieceBytes {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	for _, name := range []string{"standard", "simple", "whitespace", "keyword", "ngram"} {
		a, err := New(name, "")
		if err != nil {
			t.Fatal(err)
		}
		rest, pieces := tokensOf(t, name, "", text.String(), Document), 0
		err = a.NewStream().Each(text.String(), Document, func(tokens []Token) error {
			if pieces++; len(tokens) > len(rest) || !slices.Equal(tokens, rest[:len(tokens)]) {
				t.Fatalf("%s: piece %d differs", name, pieces)
			}
			rest = rest[len(tokens):]
			return nil
		})
		if err != nil || len(rest) > 0 || (pieces > 1) != (a.grams == 0) {
			t.Errorf("%s: %d pieces leave %d tokens out: %v", name, pieces, len(rest), err)
		}
	}
}
