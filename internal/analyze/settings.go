package analyze

// analyzer_params is a JSON object such as
//
//	{"tokenizer": {"type": "ngram", "max_gram": 3}, "filter": ["lowercase", {"type": "length", "max": 40}]}
//
// A tokenizer or a filter is a name, or an object of its type and its options. A list of filters takes the place of
// the tokenizer's usual ones.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/jsonopt"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The limits on settings.
const (
	maxParamsBytes = 1 << 20
	maxFilters     = 16
	maxGram        = 32
	// maxGramSizes bounds the tokens that start at each character.
	maxGramSizes = 8
)

// aliases are Paimon's names for tokenizers.
var aliases = map[string]string{"default": "standard", "raw": "keyword"}

func tokenizerName(name string) string {
	name = strings.ToLower(name)
	return cmp.Or(aliases[name], name)
}

// Standard is the analyzer that no settings give.
var Standard = &Analyzer{key: "standard lowercase", tokenize: standard, lowerFirst: true}

// New returns the analyzer of a tokenizer's name and analyzer_params, either of which may be empty.
func New(name, params string) (*Analyzer, error) {
	if name == "" && params == "" {
		return Standard, nil
	}
	if len(params) > maxParamsBytes {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "analyzer_params is longer than %d bytes", maxParamsBytes)
	}
	settings, err := jsonopt.Parse("analyzer_params", cmp.Or(params, "{}"))
	if err != nil {
		return nil, err
	}
	a := &Analyzer{}
	named, options := kindOf(settings, "tokenizer", settings.Take("tokenizer"))
	if name != "" && named != "" && tokenizerName(name) != tokenizerName(named) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the tokenizer is %q, but analyzer_params names %q", name, named)
	}
	lowers := a.setTokenizer(tokenizerName(cmp.Or(name, named, "standard")), options)
	filters := settings.List("filter")
	switch {
	case len(filters) > maxFilters:
		settings.Fail("there are more than %d filters", maxFilters)
	case filters == nil && lowers:
		a.addFilter("lowercase", settings)
	default:
		for _, f := range filters {
			a.addFilter(kindOf(settings, "filter", f))
		}
	}
	if err := settings.Finish(); err != nil {
		return nil, err
	}
	return a, nil
}

// kindOf reads a tokenizer or a filter.
func kindOf(settings *jsonopt.Object, what string, value json.RawMessage) (kind string, options *jsonopt.Object) {
	if value == nil || json.Unmarshal(value, &kind) == nil {
		return kind, settings.Open(what, json.RawMessage("{}"))
	}
	options = settings.Open(what, value)
	return options.Text("", "type"), options
}

// setTokenizer reports whether the tokenizer's usual filter is lowercase.
func (a *Analyzer) setTokenizer(name string, options *jsonopt.Object) bool {
	a.key = name
	switch name {
	case "standard":
		a.tokenize = standard
	case "simple":
		a.tokenize = simple
	case "whitespace":
		a.tokenize = whitespace
	case "keyword":
		a.tokenize, a.grams = keyword, whole
	case "ngram":
		least := options.Int(2, 1, maxGram, "min_gram")
		most, prefixOnly := options.Int(max(least, 2), least, maxGram, "max_gram"), options.Bool(false, "prefix_only")
		if most-least >= maxGramSizes && !prefixOnly {
			options.Fail("max_gram may exceed min_gram by at most %d, unless prefix_only is set", maxGramSizes-1)
		}
		a.tokenize, a.key = ngrams(least, most, prefixOnly), fmt.Sprint(name, least, most, prefixOnly)
		a.grams = min(most-least+1, maxGramSizes)
	case "jieba":
		j := jieba{search: options.Word("mode", "search", "exact") == "search", guess: options.Bool(true, "hmm")}
		a.tokenize, a.key = j.tokenize, fmt.Sprint(name, j.search, j.guess)
	case "icu", "ik", "pinyin":
		options.Refuse(sqlerr.Unsupported("the tokenizer %q", name).WithHint(tokenizersHint))
	default:
		options.Refuse(sqlerr.New(sqlerr.InvalidParameterValue, "there is no tokenizer %q", name).WithHint(tokenizersHint))
	}
	return name != "whitespace" && name != "keyword"
}

const (
	tokenizersHint = "The tokenizers are standard, simple, whitespace, keyword, ngram and jieba."
	filtersHint    = "The filters are lowercase, stop, stemmer, length, removepunct and asciifolding."
)

func (a *Analyzer) addFilter(name string, options *jsonopt.Object) {
	a.key += " " + name
	shared := func(f filter) { a.filters = append(a.filters, func() filter { return f }) }
	switch name {
	case "lowercase":
		if len(a.filters) == 0 {
			a.lowerFirst = true
		} else {
			shared(lowercase)
		}
	case "asciifolding":
		shared(foldToASCII)
	case "removepunct":
		shared(removePunctuation)
	case "length":
		least := options.Int(0, 0, math.MaxInt32, "min")
		most := options.Int(math.MaxInt32, least, math.MaxInt32, "max")
		a.key += fmt.Sprint(least, most)
		shared(withinLength(least, most))
	case "stop":
		stopWords := stopWordsOf(options)
		a.key += fmt.Sprintf("%q", stopWords)
		shared(without(stopWords))
	case "stemmer":
		language := strings.ToLower(options.Text("english", "language"))
		if stemmers[language] == nil {
			options.Refuse(sqlerr.Unsupported("a stemmer for %q", language).
				WithHint("The languages are %s.", strings.Join(slices.Sorted(maps.Keys(stemmers)), ", ")))
		}
		a.key += language
		a.filters = append(a.filters, func() filter { return stemming(stemmers[language]) })
	case "pinyin":
		options.Refuse(sqlerr.Unsupported("the filter %q", name).WithHint(filtersHint))
	default:
		options.Refuse(sqlerr.New(sqlerr.InvalidParameterValue, "there is no filter %q", name).WithHint(filtersHint))
	}
}

func stopWordsOf(options *jsonopt.Object) (stopWords []string) {
	listed := []string{"_english_"}
	options.Decode(&listed, "a list of strings", "stop_words")
	for _, word := range listed {
		switch {
		case word == "_english_":
			stopWords = append(stopWords, strings.Fields(englishStopWords)...)
		case len(word) > 2 && word[0] == '_' && word[len(word)-1] == '_':
			options.Refuse(sqlerr.Unsupported("the list of stop words %q", word).WithHint("Only _english_ is built in; list other words one by one."))
		default:
			stopWords = append(stopWords, word)
		}
	}
	slices.Sort(stopWords)
	return slices.Compact(stopWords)
}
