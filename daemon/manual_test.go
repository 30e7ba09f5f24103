package daemon_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

var (
	update = flag.Bool("update", false, "write docs/signatures.md")

	code        = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([^) ]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	must(t, err)
	return code.ReplaceAllString(string(text), "")
}

func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksInTheManualLeadSomewhereAndReachEveryPage(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	reached := map[string]bool{}
	for _, page := range append(pages, "../README.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
			reached[target] = reached[target] || target != page
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, match[1])
			}
		}
	}
	for _, page := range pages {
		if !reached[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}

const signaturesPreface = "# Signatures\n\n" +
	"Every overload of every function, operator and aggregate. [Functions](functions.md) groups them by family.\n" +
	"The last argument of an ordered-set aggregate is the one in `WITHIN GROUP`.\n" +
	"`go test ./daemon -run Signatures -update` writes this page from the registry.\n\n" +
	"Most are immutable. One that is *stable* depends on the statement or the session, one that is *zoned* only on the time zone,\n" +
	"and one that is *volatile* can differ at each call. That decides [what is incremental](dynamic-tables.md#what-is-incremental).\n"

func TestSignaturesInTheManualAreTheRegistrys(t *testing.T) {
	const path = "../docs/signatures.md"
	var functions, operators []*function.Signature
	for _, s := range function.Signatures() {
		if function.IsOperator(s.Name) {
			operators = append(operators, s)
		} else {
			functions = append(functions, s)
		}
	}
	want := signaturesPreface + section("Functions", functions) + section("Aggregates", aggregate.Signatures()) + section("Operators", operators)
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if string(got) != want {
		t.Error("docs/signatures.md is out of date; run go test ./daemon -run Signatures -update")
	}
}

// section has a row for each name.
func section(title string, signatures []*function.Signature) string {
	var names []string
	overloads := map[string][]string{}
	for _, s := range signatures {
		if overloads[s.Name] == nil {
			names = append(names, s.Name)
		}
		overloads[s.Name] = append(overloads[s.Name], overload(s))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n## %s\n\n| name | arguments → result |\n|---|---|\n", title)
	escape := strings.NewReplacer("|", `\|`).Replace
	for _, name := range names {
		fmt.Fprintf(&text, "| `%s` | %s |\n", escape(name), escape(strings.Join(slices.Sorted(slices.Values(overloads[name])), "<br>")))
	}
	return text.String()
}

func overload(s *function.Signature) string {
	arguments, result := parameters(s.Params), s.Result.String()
	if s.Variadic {
		arguments += ", ..."
	}
	if s.Columns != nil {
		result = "(" + parameters(s.Columns) + ")"
	}
	if s.ReturnsSet {
		result = "setof " + result
	}
	notes := map[function.Volatility]string{function.Zoned: " zoned", function.Stable: " stable", function.Volatile: " volatile"}
	return "`(" + arguments + ") → " + result + "`" + notes[s.Volatility]
}

func parameters(params []function.Param) string {
	texts := make([]string, len(params))
	for i, p := range params {
		if texts[i] = strings.TrimSpace(p.Name + " " + p.String()); p.HasDefault {
			texts[i] += " = '" + p.Default + "'"
		}
	}
	return strings.Join(texts, ", ")
}
