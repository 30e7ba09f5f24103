package sqlgen

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
)

//go:embed grammar.txt
var grammarText string

// rule is one way to write an expression.
type rule struct {
	// kind is nil if the rule serves for any.
	kind     *kind
	template string
	mayFail  bool
}

// grammar holds the rules of each section, each as many times as its weight.
var grammar = parseGrammar(grammarText)

func parseGrammar(text string) map[string][]rule {
	sections, section := map[string][]rule{}, ""
	pattern := regexp.MustCompile(`^(\d+)(!?) (\w+): (.*)$`)
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case line == "", line[0] == '#':
		case line[0] == '[':
			section = strings.Trim(line, "[]")
		default:
			fields := pattern.FindStringSubmatch(line)
			r := rule{template: fields[4], mayFail: fields[2] != ""}
			if fields[3] != "T" {
				r.kind = kindNamed(fields[3])
			}
			weight, _ := strconv.Atoi(fields[1])
			for range weight {
				sections[section] = append(sections[section], r)
			}
		}
	}
	return sections
}

// apply writes an expression by a rule of the section. A nil kind is any. It reports false if no rule has the kind.
func (g *Generator) apply(section string, s *scope, k *kind, depth int) (value, bool) {
	rules := grammar[section]
	if k != nil {
		rules = filter(rules, func(r rule) bool { return r.kind == nil || r.kind == k })
	}
	if len(rules) == 0 {
		return value{}, false
	}
	r := pick(g, rules)
	if k == nil {
		if k = r.kind; k == nil {
			k = g.kindIn(s)
		}
	}
	g.mayFail = g.mayFail || r.mayFail
	e := expansion{Generator: g, scope: s, depth: depth, variables: map[string]*kind{"T": k, "U": g.kindIn(s), "V": g.kindIn(s)}}
	return value{sql: holePattern.ReplaceAllStringFunc(r.template, e.fill), kind: k}, true
}

// applyAny is apply for any kind.
func (g *Generator) applyAny(section string, s *scope, depth int) value {
	v, _ := g.apply(section, s, nil, depth)
	return v
}

var holePattern = regexp.MustCompile(`\{[^{}]*\}`)

// expansion fills the holes of one template.
type expansion struct {
	*Generator
	scope     *scope
	depth     int
	variables map[string]*kind
	first     string
}

func (e *expansion) fill(hole string) string {
	hole = hole[1 : len(hole)-1]
	text := e.text(hole)
	if e.first == "" {
		e.first = text
	} else if k := e.variables[strings.TrimPrefix(hole, "~")]; k != nil && text == e.first && e.chance(85) {
		// Comparing a value with itself proves little.
		return e.literal(k, 4)
	}
	return text
}

func (e *expansion) text(hole string) string {
	words := strings.Fields(hole)
	switch {
	case strings.Contains(hole, "|"):
		return pick(e.Generator, strings.Split(hole, "|"))
	case hole == "1":
		return e.first
	case hole == "op":
		return e.comparison()
	case hole == "order":
		return e.direct(e.key(e.scope).sql)
	case hole == "rows":
		return e.query(e.scope.nested(), nil).sql
	case words[0] == "rows":
		return e.query(e.scope.nested(), each(words[1:], e.kind)).sql
	case words[0] == "row":
		return e.singleRow(e.scope.nested(), each(words[1:], e.kind))
	case hole[0] == '\'':
		return e.literal(e.kind(hole[1:]), 4)
	case hole[0] == '~':
		k := e.kind(hole[1:])
		if e.chance(25) {
			k = pick(e.Generator, filter(kinds, k.comparesWith))
		}
		return e.expr(e.scope, k, e.depth).sql
	}
	return e.expr(e.scope, e.kind(hole), e.depth).sql
}

func (e *expansion) kind(name string) *kind {
	if k := e.variables[name]; k != nil {
		return k
	}
	return kindNamed(name)
}
