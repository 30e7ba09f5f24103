package analyze

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
	"golang.org/x/text/unicode/norm"
)

func lowercase(token string) string { return strings.Map(lower, token) }

// removePunctuation drops a token that has no letter and no digit.
func removePunctuation(token string) string {
	if strings.ContainsFunc(token, isAlphanumeric) {
		return token
	}
	return ""
}

// withinLength drops a token of fewer or more characters than these.
func withinLength(least, most int) filter {
	return func(token string) string {
		if n := utf8.RuneCountInString(token); n < least || n > most {
			return ""
		}
		return token
	}
}

// englishStopWords are those that "_english_" stands for.
const englishStopWords = "a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with"

func without(stopWords []string) filter {
	stops := make(map[string]bool, len(stopWords))
	for _, word := range stopWords {
		stops[word] = true
	}
	return func(token string) string {
		if stops[token] {
			return ""
		}
		return token
	}
}

// unaccented has the ASCII forms of the characters that Unicode does not decompose.
var unaccented = map[rune]string{
	'ß': "ss", 'ẞ': "SS", 'æ': "ae", 'Æ': "AE", 'œ': "oe", 'Œ': "OE", 'ø': "o", 'Ø': "O", 'đ': "d", 'Đ': "D", 'ð': "d", 'Ð': "D",
	'þ': "th", 'Þ': "TH", 'ł': "l", 'Ł': "L", 'ħ': "h", 'Ħ': "H", 'ŧ': "t", 'Ŧ': "T", 'ı': "i", '‘': "'", '’': "'",
}

// foldToASCII replaces each character that is an ASCII one with accents, or in another width or style.
func foldToASCII(token string) string {
	if isASCII(token) {
		return token
	}
	var folded strings.Builder
	afterASCII := false
	for _, r := range token {
		plain := strings.Map(dropAccent, norm.NFKD.String(string(r)))
		switch {
		case unaccented[r] != "":
			plain = unaccented[r]
		case !isASCII(plain) || plain == "" && !afterASCII:
			plain = string(r)
		}
		folded.WriteString(plain)
		afterASCII = isASCII(plain)
	}
	return folded.String()
}

func dropAccent(r rune) rune {
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}

var stemmers = map[string]func(*snowballstem.Env) bool{
	"arabic": arabic.Stem, "danish": danish.Stem, "dutch": dutch.Stem, "english": english.Stem, "finnish": finnish.Stem,
	"french": french.Stem, "german": german.Stem, "hungarian": hungarian.Stem, "italian": italian.Stem,
	"norwegian": norwegian.Stem, "portuguese": portuguese.Stem, "romanian": romanian.Stem, "russian": russian.Stem,
	"spanish": spanish.Stem, "swedish": swedish.Stem, "tamil": tamil.Stem, "turkish": turkish.Stem,
}

const (
	// rememberedStems bounds the stems that a stream keeps. Most words of a text are among its commonest.
	rememberedStems = 1 << 16
	// longestStemmed is the most bytes of a token that is taken for a word.
	longestStemmed = 128
)

func stemming(stem func(*snowballstem.Env) bool) filter {
	env, stems := snowballstem.NewEnv(""), map[string]string{}
	return func(token string) string {
		if len(token) > longestStemmed {
			return token
		}
		if known, ok := stems[token]; ok {
			return known
		}
		if len(stems) == rememberedStems {
			clear(stems)
		}
		token = strings.Clone(token)
		env.SetCurrent(token)
		stem(env)
		stems[token] = env.Current()
		return env.Current()
	}
}
