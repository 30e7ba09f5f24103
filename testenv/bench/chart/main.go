// Command chart draws the benchmark's report as SVG: a row for each kind of work, and in it a dot for each measurement's
// speed over the best peer.
//
//	go run ./testenv/bench/chart < report.md > docs/benchmarks.svg
package main

import (
	"bufio"
	"fmt"
	"html/template"
	"io"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A kind of work is the measurements of a suite whose names match a pattern and that have a target.
type kind struct{ label, suite, pattern string }

var kinds = []kind{
	{"Debezium upserts", "ingest", ""},
	{"refresh, mean of all views", "refresh", ""},
	{"Nexmark, mean", "nexmark", ""},
	{"TPC-H, mean", "tpch", "mean"},
	{"wide top-K", "topk", ""},
	{"key look-ups", "lookup", ""},
	{"lake top-K with fetch-back", "lake", ""},
	{"vector search, in process", "vector", "in process, queries"},
	{"vector search, by filter", "vector", "as a database"},
	{"BM25, in process", "text", "^(GCIDE|.* spliced), "},
	{"other analytic queries", "shapes", ""},
	{"small statements and COPY", "operations", ""},
	{"many files, and first fills", "crowds", ""},
}

// The axis is logarithmic, from least to most.
const (
	least, most            = 0.1, 50.0
	left, width, top, step = 200, 540, 50, 26
)

type dot struct {
	X      int
	Title  string
	Missed bool
}

type row struct {
	Label     string
	Y, Target int
	Dots      []dot
}

func position(ratio float64) int {
	return left + int(width*math.Log(min(max(ratio, least), most)/least)/math.Log(most/least))
}

// read returns the rows of the kinds that a report has. A table's last cells are the speed, the target and the verdict.
func read(report io.Reader) ([]row, error) {
	rows, suite, lines := make([]row, len(kinds)), "", bufio.NewScanner(report)
	for lines.Scan() {
		if name, ok := strings.CutPrefix(lines.Text(), "### "); ok {
			suite = name
		}
		cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(lines.Text(), "| "), " |"), " | ")
		if len(cells) < 4 {
			continue
		}
		ratio, ratioErr := strconv.ParseFloat(strings.TrimSuffix(cells[len(cells)-3], "x"), 64)
		target, targetErr := strconv.ParseFloat(strings.TrimSuffix(cells[len(cells)-2], "x"), 64)
		for i, k := range kinds {
			if k.suite == suite && ratioErr == nil && targetErr == nil && regexp.MustCompile(k.pattern).MatchString(cells[0]) {
				rows[i].Label, rows[i].Target = k.label, position(target)
				rows[i].Dots = append(rows[i].Dots, dot{position(ratio), fmt.Sprintf("%s: %gx", cells[0], ratio), cells[len(cells)-1] != "yes"})
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.Dots == nil })
	for i := range rows {
		rows[i].Y = top + step*(i+1)
	}
	return rows, lines.Err()
}

var page = template.Must(template.New("").Funcs(template.FuncMap{"position": position}).Parse(
	`<svg xmlns="http://www.w3.org/2000/svg" width="770" height="{{.Height}}" font-family="sans-serif" font-size="13" fill="#24292f">
<rect width="100%" height="100%" fill="white"/>
<text x="12" y="22">Speed over the best peer. A dot is a measurement, orange if it misses the target, which is the black bar.</text>
{{range .Ticks}}<path d="M{{position .}} 58V{{$.Height}}" stroke="{{if eq . 1.0}}#8c959f{{else}}#e6e9ec{{end}}"/>
<text x="{{position .}}" y="50" text-anchor="middle">{{.}}x</text>
{{end}}{{range .Rows}}<g transform="translate(0 {{.Y}})"><text x="12" y="4">{{.Label}}</text><path d="M{{.Target}} -10v20" stroke="black" stroke-width="2"/>
{{range .Dots}}<circle cx="{{.X}}" r="5" opacity="0.7" fill="{{if .Missed}}#e36209{{else}}#0969da{{end}}"><title>{{.Title}}</title></circle>
{{end}}</g>
{{end}}</svg>
`))

func main() {
	rows, err := read(os.Stdin)
	if err == nil {
		err = page.Execute(os.Stdout, map[string]any{
			"Rows": rows, "Height": top + step*(len(rows)+1), "Ticks": []float64{least, 0.2, 0.5, 1, 2, 5, 10, 20, most},
		})
	}
	if err != nil {
		log.Fatal(err)
	}
}
