package text

// A query is a tree of clauses. Weighing it against a table finds its terms in each segment and settles every weight
// and order; then it yields a matcher for any of those segments.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// clause is a part of a parsed query. A nil clause matches nothing.
type clause interface {
	// weigh returns nil if no live row can match.
	weigh(t *table) (weighed, error)
}

// weighed is a clause with the statistics of one table.
type weighed interface {
	// estimate returns about how many rows match, and the most that one could score.
	estimate() (rows int, most float32)
	// matcher returns nil if no row of the part matches.
	matcher(w *workspace, part int) matcher
}

func weigh(c clause, t *table) (weighed, error) {
	if c == nil {
		return nil, nil
	}
	return c.weigh(t)
}

// termClause matches a term of one of the query's columns.
type termClause struct {
	column int
	term   string
	boost  float32
}

type weighedTerm struct {
	holding            int
	weight, meanLength float32
	// lists are in the order of their parts and pieces.
	lists []partPostings
}

type partPostings struct {
	part int
	postings
}

func (c *termClause) weigh(t *table) (weighed, error) {
	term := t.find(c.column, c.term)
	if term.holding == 0 {
		return nil, nil
	}
	term.weight *= c.boost
	return term, nil
}

func (c *weighedTerm) estimate() (int, float32) { return c.holding, c.weight }

func (c *weighedTerm) in(part int) []partPostings {
	lo := 0
	for lo < len(c.lists) && c.lists[lo].part < part {
		lo++
	}
	hi := lo
	for hi < len(c.lists) && c.lists[hi].part == part {
		hi++
	}
	return c.lists[lo:hi]
}

func (c *weighedTerm) matcher(w *workspace, part int) matcher {
	return spliced(c.in(part), func(l *postings) matcher { return w.term(l, c.weight, c.meanLength) })
}

// spliced joins the matchers for some lists of one part, of which any may be nil.
func spliced(lists []partPostings, matcherOf func(*postings) matcher) matcher {
	if len(lists) == 1 {
		return matcherOf(&lists[0].postings)
	}
	var joined splice
	for i := range lists {
		if m := matcherOf(&lists[i].postings); m != nil {
			joined.pieces, joined.matchers = append(joined.pieces, lists[i].piece), append(joined.matchers, m)
		}
	}
	if joined.matchers == nil {
		return nil
	}
	return new(joined)
}

// phraseClause matches two or more terms at their offsets. Its weight is the sum of theirs.
type phraseClause struct {
	column  int
	terms   []string
	offsets []uint32
	slop    int
	boost   float32
}

type weighedPhrase struct {
	terms  []*weighedTerm // rarest first, and each once
	words  []phraseWord
	slop   int
	weight float32
}

func (c *phraseClause) weigh(t *table) (weighed, error) {
	p, found := &weighedPhrase{slop: c.slop}, make([]*weighedTerm, len(c.terms))
	for i, term := range c.terms {
		word := phraseWord{offset: int64(c.offsets[i]), repeats: i - 1}
		for word.repeats >= 0 && c.terms[word.repeats] != term {
			word.repeats--
		}
		if word.repeats >= 0 {
			found[i] = found[word.repeats]
		} else {
			found[i] = t.find(c.column, term)
			p.terms = append(p.terms, found[i])
		}
		if found[i].holding == 0 {
			return nil, nil
		}
		p.words, p.weight = append(p.words, word), p.weight+found[i].weight
	}
	p.weight *= c.boost
	slices.SortFunc(p.terms, func(a, b *weighedTerm) int { return cmp.Compare(a.holding, b.holding) })
	for i := range p.words {
		p.words[i].term = slices.Index(p.terms, found[i])
	}
	return p, nil
}

func (c *weighedPhrase) estimate() (int, float32) { return c.terms[0].holding, c.weight }

func (c *weighedPhrase) matcher(w *workspace, part int) matcher {
	return spliced(c.terms[0].in(part), func(rarest *postings) matcher {
		terms := make([]*termMatcher, len(c.terms))
		for i, term := range c.terms {
			lists := term.in(part)
			at := slices.IndexFunc(lists, func(l partPostings) bool { return l.piece == rarest.piece })
			if at < 0 {
				return nil
			}
			terms[i] = w.term(&lists[at].postings, c.weight, term.meanLength)
		}
		return &phraseMatcher{terms: terms, words: slices.Clone(c.words), slop: int64(c.slop), room: w.batch()}
	})
}

// fuzzyClause matches the terms within some edits of its own. Each has the weight of the commonest, lest a rare
// misspelling outrank the word, divided by one more than its edits.
type fuzzyClause struct {
	termClause
	edits, prefixLength int
	// expansions is how many of the nearest and then commonest terms are used, or 0 for all.
	expansions int
}

func (c *fuzzyClause) speller() *speller { return newSpeller(c.term, c.edits, c.prefixLength) }

func (c *fuzzyClause) weigh(t *table) (weighed, error) {
	near, speller := map[string]int{}, c.speller()
	for _, p := range t.parts {
		for i := range p.Indexes[c.column].pieces {
			speller.expand(&p.Indexes[c.column].pieces[i], near)
		}
	}
	for term := range t.surveyed {
		if edits, _ := speller.distance(term); edits >= 0 {
			near[term] = edits
		}
	}
	type expansion struct {
		*weighedTerm
		term string
	}
	var found []expansion
	for term := range near {
		if w := t.find(c.column, term); w.holding > 0 {
			found = append(found, expansion{w, term})
		}
	}
	slices.SortFunc(found, func(a, b expansion) int {
		return cmp.Or(cmp.Compare(near[a.term], near[b.term]), cmp.Compare(b.holding, a.holding), strings.Compare(a.term, b.term))
	})
	if c.expansions > 0 {
		found = found[:min(len(found), c.expansions)]
	}
	if t.expansions += len(found); t.expansions > maxExpansions {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the fuzzy query stands for more than %d terms", maxExpansions).
			WithHint("Lower fuzziness, or set max_expansions or prefix_length.")
	}
	commonest, alternatives := 0, make([]weighed, len(found))
	for _, e := range found {
		commonest = max(commonest, e.holding)
	}
	for i, e := range found {
		e.weight, alternatives[i] = weightOf(commonest, t.rows)*c.boost/float32(1+near[e.term]), e.weighedTerm
	}
	return combine(t, nil, alternatives, nil), t.ctx.Err()
}

// booleanClause matches the rows that match all of must and none of mustNot, and if must is empty, any of should.
type booleanClause struct{ must, should, mustNot []clause }

type weighedBoolean struct {
	clauses, excluded []weighed
	required          int
	// tallied holds the parts of the table if the clauses are many alternatives.
	tallied []Part
	rows    int
	most    float32
}

func (c *booleanClause) weigh(t *table) (weighed, error) {
	var groups [3][]weighed
	for i, clauses := range [][]clause{c.must, c.should, c.mustNot} {
		groups[i] = make([]weighed, 0, len(clauses))
		for _, inner := range clauses {
			switch w, err := weigh(inner, t); {
			case err != nil || w == nil && i == 0:
				return nil, err
			case w != nil:
				groups[i] = append(groups[i], w)
			}
		}
	}
	return combine(t, groups[0], groups[1], groups[2]), nil
}

// mostLeads is the number of uncommon alternatives beyond which they are tallied.
const mostLeads = 8

func combine(t *table, must, should, mustNot []weighed) weighed {
	slices.SortStableFunc(must, func(a, b weighed) int { return cmp.Compare(rowsOf(a), rowsOf(b)) })
	slices.SortStableFunc(should, func(a, b weighed) int { return cmp.Compare(mostOf(b), mostOf(a)) })
	if len(should) > mostLeads && len(must) == 0 {
		should = tallyUncommon(t, should)
	}
	switch clauses := slices.Concat(must, should); {
	case len(clauses) == 0:
		return nil
	case len(clauses) == 1 && len(mustNot) == 0:
		return clauses[0]
	default:
		return newBoolean(clauses, len(must), mustNot)
	}
}

// tallyUncommon makes one clause of the alternatives that few rows match, or of all if there are very many others.
func tallyUncommon(t *table, alternatives []weighed) []weighed {
	common := func(c weighed) bool { return rowsOf(c)*denseShare >= t.rows }
	uncommon := slices.DeleteFunc(slices.Clone(alternatives), common)
	switch {
	case len(alternatives)-len(uncommon) > 4*mostLeads:
		uncommon, alternatives = alternatives, nil
	case len(uncommon) <= mostLeads:
		return alternatives
	}
	tallied := newBoolean(uncommon, 0, nil)
	tallied.tallied = t.parts
	return append([]weighed{tallied}, slices.DeleteFunc(alternatives, func(c weighed) bool { return !common(c) })...)
}

func newBoolean(clauses []weighed, required int, excluded []weighed) *weighedBoolean {
	c := &weighedBoolean{clauses: clauses, required: required, excluded: excluded}
	for i, inner := range clauses {
		if c.most += mostOf(inner); i == 0 || required == 0 {
			c.rows += rowsOf(inner)
		}
	}
	return c
}

func rowsOf(c weighed) int {
	rows, _ := c.estimate()
	return rows
}

func mostOf(c weighed) float32 {
	_, most := c.estimate()
	return most
}

func (c *weighedBoolean) estimate() (int, float32) { return c.rows, c.most }

func (c *weighedBoolean) matcher(w *workspace, part int) matcher {
	m := booleanMatcher{required: c.required, clauses: matchersOf(c.clauses[:c.required], w, part, len(c.clauses))}
	if len(m.clauses) < c.required {
		return nil
	}
	m.clauses = append(m.clauses, matchersOf(c.clauses[c.required:], w, part, len(c.clauses)-c.required)...)
	m.excluded = matchersOf(c.excluded, w, part, len(c.excluded))
	switch m.room = w.batch(); {
	case len(m.clauses) == 0:
		return nil
	case len(m.clauses) == 1 && len(m.excluded) == 0:
		return m.clauses[0]
	case c.tallied != nil:
		return &tallyMatcher{m, w, c.tallied[part].end()}
	}
	return new(m)
}

// matchersOf leaves out the clauses that match nothing in the part.
func matchersOf(clauses []weighed, w *workspace, part, capacity int) []matcher {
	matchers := make([]matcher, 0, capacity)
	for _, c := range clauses {
		if m := c.matcher(w, part); m != nil {
			matchers = append(matchers, m)
		}
	}
	return matchers
}

// demotionClause matches what positive does, and multiplies the score by factor where negative matches too.
type demotionClause struct {
	positive, negative clause
	factor             float32
}

type weighedDemotion struct {
	weighed
	negative weighed
	factor   float32
}

func (c *demotionClause) weigh(t *table) (weighed, error) {
	positive, err := weigh(c.positive, t)
	if positive == nil || err != nil {
		return nil, err
	}
	negative, err := weigh(c.negative, t)
	if negative == nil || err != nil {
		return positive, err
	}
	return &weighedDemotion{positive, negative, c.factor}, nil
}

func (c *weighedDemotion) matcher(w *workspace, part int) matcher {
	positive, negative := c.weighed.matcher(w, part), c.negative.matcher(w, part)
	if positive == nil || negative == nil {
		return positive
	}
	return &demotion{matcher: positive, negative: negative, factor: c.factor, room: w.batch()}
}
