package text

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/analyze"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The limits on a query.
const (
	maxQueryBytes = 64 << 10
	maxTerms      = 1024
	maxDepth      = 32
	maxExpansions = 4096
	maxFuzzyWord  = 256 // characters
	maxEdits      = 2
	// A boost, with those around it, is from 1/maxBoost to maxBoost.
	maxBoost = 1e6
)

// Query is a parsed query. It never changes.
type Query struct {
	// Columns are those that it searches. The first is the one that it was put to.
	Columns []Column
	root    clause
	terms   []*termClause
	phrases []*phraseClause
	fuzzy   []*fuzzyClause
}

// parser builds the clauses of a query. After a fault it goes on, and err keeps the first.
type parser struct {
	*Query
	table *catalog.Table
	// allowed is the Columns of the request.
	allowed string
	count   int // of terms
	err     error
}

// Parse reads a query of the column of an index. An index with no name stands for none.
func Parse(request scan.TextQuery, table *catalog.Table, index catalog.Index) (*Query, error) {
	searched, err := SearchedColumn(request, table, index)
	if err != nil {
		return nil, err
	}
	if len(request.Text) > maxQueryBytes {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a full-text query is longer than %d bytes", maxQueryBytes)
	}
	p := parser{Query: &Query{Columns: []Column{searched}}, table: table, allowed: request.Columns}
	if request.Columns != "" && IsJSON(request.Text) {
		p.root = p.parseJSON(request.Text)
	} else {
		p.root = p.parseCall(request)
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.Query, nil
}

// IsJSON reports whether the query of full_text_search is one of Paimon's.
func IsJSON(query string) bool { return strings.HasPrefix(strings.TrimSpace(query), "{") }

// SearchedColumn is ColumnOf for a request, which does without the index if it asks for other tokens.
func SearchedColumn(request scan.TextQuery, table *catalog.Table, index catalog.Index) (Column, error) {
	searched, err := ColumnOf(table, index)
	if err != nil || request.Tokenizer == "" && request.AnalyzerParams == "" {
		return searched, err
	}
	analyzer, err := analyzerOf(request.Tokenizer, request.AnalyzerParams)
	if err == nil && analyzer.Key() != searched.Analyzer.Key() {
		searched.Index, searched.Settings = catalog.Index{}, Settings{Analyzer: analyzer}
	}
	return searched, err
}

// Wants returns a test, for one goroutine, of whether the query may look for a term in one of its Columns.
func (q *Query) Wants(column int) func(term string) bool {
	exact := map[string]bool{}
	for _, c := range q.terms {
		exact[c.term] = exact[c.term] || c.column == column
	}
	for _, c := range q.phrases {
		for _, term := range c.terms {
			exact[term] = exact[term] || c.column == column
		}
	}
	var spellers []*speller
	for _, c := range q.fuzzy {
		if c.column == column {
			spellers = append(spellers, c.speller())
		}
	}
	return func(term string) bool {
		return exact[term] || slices.ContainsFunc(spellers, func(s *speller) bool {
			edits, _ := s.distance(term)
			return edits >= 0
		})
	}
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) invalid(format string, args ...any) {
	p.fail(sqlerr.New(sqlerr.InvalidParameterValue, format, args...))
}

// descend reports whether clauses may be nested so deeply.
func (p *parser) descend(depth int) bool {
	if depth > maxDepth {
		p.fail(sqlerr.New(sqlerr.StatementTooComplex, "a full-text query is nested more than %d deep", maxDepth))
	}
	return p.err == nil
}

// style is how the words of a text are looked for.
type style struct {
	column int
	boost  float32
	all    bool // the operator is AND
	slop   int
	// edits is the fuzziness, which may be byLength.
	edits, prefixLength, expansions int
}

// byLength allows no edit in a word of up to 2 characters, one up to 5, and otherwise two.
const byLength = -1

// modeOptions has the modes of text_search, with the options that each takes.
var modeOptions = map[string][]string{
	"match": nil, "term": nil, "phrase": {"slop"}, "natural_language": {"slop"},
	"fuzzy": {"fuzziness", "prefix_length", "max_expansions"},
}

func (p *parser) parseCall(request scan.TextQuery) clause {
	mode, s := strings.ToLower(cmp.Or(request.Mode, "match")), style{boost: 1, all: p.isAnd(request.Operator)}
	if _, known := modeOptions[mode]; !known {
		p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "text_search has no mode %q", request.Mode).
			WithHint("The modes are match, phrase, term, fuzzy and natural_language."))
	}
	if mode == "fuzzy" {
		s.edits = byLength
	}
	p.readOptions(&s, mode, request.Options)
	switch mode {
	case "term":
		return p.term(s, request.Text)
	case "phrase":
		return p.phrase(s, request.Text)
	case "natural_language":
		return p.parseNatural(s, request.Text)
	}
	return p.match(s, request.Text)
}

func (p *parser) isAnd(operator string) bool {
	and := strings.EqualFold(operator, "and")
	if !and && operator != "" && !strings.EqualFold(operator, "or") {
		p.invalid("the operator of a full-text query must be OR or AND, not %q", operator)
	}
	return and
}

// readOptions reads a list such as "slop=1;".
func (p *parser) readOptions(s *style, mode, options string) {
	for option := range strings.SplitSeq(options, ";") {
		name, value, _ := strings.Cut(option, "=")
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		switch {
		case name == "" && value == "":
		case !slices.Contains(modeOptions[mode], name):
			p.invalid("the mode %s of text_search has no option %q", mode, name)
		case name == "fuzziness":
			s.edits = p.fuzziness(value)
		case name == "slop":
			s.slop = p.integer(name, value, 0, math.MaxInt32)
		case name == "prefix_length":
			s.prefixLength = p.integer(name, value, 0, math.MaxInt32)
		default:
			s.expansions = p.integer(name, value, 1, maxExpansions)
		}
	}
}

func (p *parser) integer(name, text string, least, most int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		p.invalid("%s must be an integer from %d to %d, not %q", name, least, most, text)
	}
	return n
}

func (p *parser) fuzziness(text string) int {
	if strings.EqualFold(text, "auto") {
		return byLength
	}
	return p.integer("fuzziness", text, 0, maxEdits)
}

// boosted returns a style with its boost multiplied.
func (p *parser) boosted(s style, boost float64) style {
	if boost *= float64(s.boost); !(boost >= 1/maxBoost && boost <= maxBoost) {
		p.invalid("a boost must be from %g to %g, with those around it", 1/maxBoost, maxBoost)
	}
	s.boost = float32(boost)
	return s
}

// tokens returns none once the query has too many.
func (p *parser) tokens(s style, text string, purpose analyze.Purpose) []analyze.Token {
	if p.err != nil {
		return nil
	}
	tokens := p.Columns[s.column].Analyzer.NewStream().Tokens(strings.Clone(text), purpose)
	if p.count += len(tokens); p.count > maxTerms {
		p.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "a full-text query has more than %d terms", maxTerms))
		return nil
	}
	return tokens
}

func (p *parser) term(s style, term string) clause {
	c, length := &termClause{s.column, term, s.boost}, utf8.RuneCountInString(term)
	if s.edits == byLength {
		s.edits = min(length/3, maxEdits)
	}
	if s.edits == 0 || !analyze.IsWord(term) {
		p.terms = append(p.terms, c)
		return c
	}
	if length > maxFuzzyWord {
		p.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "a word of a fuzzy query is longer than %d characters", maxFuzzyWord))
	}
	p.fuzzy = append(p.fuzzy, &fuzzyClause{*c, s.edits, s.prefixLength, s.expansions})
	return p.fuzzy[len(p.fuzzy)-1]
}

// match returns nil for a text with no tokens, as phrase does.
func (p *parser) match(s style, text string) clause {
	tokens := p.tokens(s, text, analyze.Match)
	terms := make([]clause, len(tokens))
	for i, t := range tokens {
		terms[i] = p.term(s, t.Text)
	}
	switch {
	case len(terms) == 0:
		return nil
	case len(terms) == 1:
		return terms[0]
	case s.all:
		return &booleanClause{must: terms}
	}
	return &booleanClause{should: terms}
}

func (p *parser) phrase(s style, text string) clause {
	c := &phraseClause{column: s.column, slop: s.slop, boost: s.boost}
	for _, t := range p.tokens(s, text, analyze.Phrase) {
		c.terms, c.offsets = append(c.terms, t.Text), append(c.offsets, t.Position)
	}
	switch column := p.Columns[s.column]; {
	case len(c.terms) == 0:
		return nil
	case len(c.terms) == 1:
		return p.term(s, c.terms[0])
	case column.Detail != Positions:
		p.fail(sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a phrase cannot be looked for, since the index on %q keeps no positions", column.Name).
			WithHint("Make the index with index_options = 'positions'."))
	}
	p.phrases = append(p.phrases, c)
	return c
}
