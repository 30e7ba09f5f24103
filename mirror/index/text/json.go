package text

// full_text_search takes Paimon's queries: an object whose one member is match, match_phrase, multi_match, boolean or
// boost.

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/jsonopt"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// paimonExpansions is Paimon's default for max_expansions.
const paimonExpansions = 50

func (p *parser) parseJSON(text string) clause {
	root, err := jsonopt.Parse("the full-text query", text)
	if err != nil {
		p.fail(err)
		return nil
	}
	c := p.jsonQuery(root, 0)
	p.fail(root.Finish())
	return c
}

func (p *parser) jsonQuery(query *jsonopt.Object, depth int) clause {
	kinds := query.Names()
	if len(kinds) != 1 {
		query.Fail("a query must have one member: match, match_phrase, multi_match, boolean or boost")
	}
	if query.Failed() || !p.descend(depth) {
		return nil
	}
	o := query.Open(kinds[0], query.Take(kinds[0]))
	inner := func(value json.RawMessage) clause { return p.jsonQuery(o.Open("a query", value), depth+1) }
	switch kinds[0] {
	case "match":
		return p.match(p.aimed(p.matchStyle(o), o), textOf(o))
	case "match_phrase", "phrase":
		return p.phrase(p.aimed(style{boost: 1, slop: o.Int(0, 0, math.MaxInt32, "slop")}, o), textOf(o))
	case "multi_match":
		return p.multiMatch(o)
	case "boolean":
		return jsonBoolean(o, inner)
	case "boost":
		c := &demotionClause{inner(required(o, "positive")), inner(required(o, "negative")), 0.5}
		if o.Decode(&c.factor, "a number", "negative_boost", "negativeBoost"); c.factor <= 0 || c.factor > 1 {
			o.Fail("negative_boost must be above 0 and at most 1")
		}
		return c
	}
	o.Fail("%q is not match, match_phrase, multi_match, boolean or boost", kinds[0])
	return nil
}

func required(o *jsonopt.Object, name string) json.RawMessage {
	value := o.Take(name)
	if value == nil {
		o.Fail("%s is missing", name)
	}
	return value
}

func textOf(o *jsonopt.Object) string {
	var text *string
	if o.Decode(&text, "a string", "query", "terms"); text == nil {
		o.Fail("query is missing")
		return ""
	}
	return *text
}

func (p *parser) matchStyle(o *jsonopt.Object) style {
	s := style{
		boost: 1, all: p.isAnd(o.Text("", "operator")),
		expansions:   o.Int(paimonExpansions, 1, maxExpansions, "max_expansions", "maxExpansions"),
		prefixLength: o.Int(0, 0, math.MaxInt32, "prefix_length", "prefixLength"),
	}
	switch fuzziness := string(o.Take("fuzziness")); fuzziness {
	case "":
	case "null":
		s.edits = byLength
	default:
		s.edits = p.fuzziness(strings.Trim(fuzziness, `"`))
	}
	return s
}

// aimed gives a style the column and the boost that a query names.
func (p *parser) aimed(s style, o *jsonopt.Object) style {
	boost := 1.0
	o.Decode(&boost, "a number", "boost")
	s.column = p.column(o.Text(p.Columns[0].Name, "column"))
	return p.boosted(s, boost)
}

// column returns the place in Columns of the one with a name.
func (p *parser) column(name string) int {
	named := func(c Column) bool { return c.Name == name }
	if i := slices.IndexFunc(p.Columns, named); i >= 0 {
		return i
	}
	ordinal := p.table.OrdinalOf(name)
	if ordinal < 0 || !slices.Contains(strings.Split(p.allowed, "\n"), strconv.Quote(name)) {
		if name != "text" { // Paimon's name for the column of an index
			p.fail(sqlerr.New(sqlerr.UndefinedColumn, "the full-text query names %q, which is not a text column of %s", name, p.table.Name))
		}
		return 0
	}
	c, err := ColumnOf(p.table, IndexOn(p.table, p.table.Columns[ordinal].ID))
	p.fail(err)
	p.Columns = append(p.Columns, c)
	return len(p.Columns) - 1
}

// multiMatch adds up the scores of a match in each column.
func (p *parser) multiMatch(o *jsonopt.Object) clause {
	s, text, names := p.matchStyle(o), textOf(o), []string{p.Columns[0].Name}
	o.Decode(&names, "a list of strings", "columns")
	boosts := slices.Repeat([]float64{1}, len(names))
	if o.Decode(&boosts, "a list of numbers", "boosts", "boost"); len(boosts) != len(names) || len(names) == 0 {
		o.Fail("multi_match needs one or more columns, and as many boosts")
		return nil
	}
	var c booleanClause
	for i, name := range names {
		s.column = p.column(name)
		c.should = append(c.should, p.match(p.boosted(s, boosts[i]), text))
	}
	return &c
}

func jsonBoolean(o *jsonopt.Object, inner func(json.RawMessage) clause) clause {
	var c booleanClause
	lists := map[string]*[]clause{"must": &c.must, "should": &c.should, "must_not": &c.mustNot, "mustnot": &c.mustNot}
	for _, occur := range []string{"must", "should", "must_not"} {
		for _, query := range o.List(occur) {
			*lists[occur] = append(*lists[occur], inner(query))
		}
	}
	for _, item := range o.List("queries") {
		occur, query := occurrenceOf(o, item)
		if list := lists[strings.ToLower(occur)]; list != nil {
			*list = append(*list, inner(query))
		} else {
			o.Fail("each of queries must begin with must, should or must_not")
		}
	}
	return &c
}

// occurrenceOf reads [occur, query] or {"occur": ..., "query": ...}.
func occurrenceOf(o *jsonopt.Object, item json.RawMessage) (occur string, query json.RawMessage) {
	var pair []json.RawMessage
	if json.Unmarshal(item, &pair) == nil && len(pair) == 2 && json.Unmarshal(pair[0], &occur) == nil {
		return occur, pair[1]
	}
	members := o.Open("each of queries", item)
	return members.Text("", "occur"), required(members, "query")
}
