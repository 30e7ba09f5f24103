package explain

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Entry is one step of a plan with all that is shown of it, as text or as JSON.
type Entry struct {
	Title  string
	Inputs []*Entry

	details []detail
	// expected is nil without estimates, and actual without measurements.
	expected *float64
	actual   *outcome
}

type detail struct{ label, text string }

type outcome struct {
	ran, timed bool
	rows       int64
	time       time.Duration
}

// Lines returns the text of the entry and its inputs.
func (e *Entry) Lines() []string { return e.appendBody([]string{e.head()}, "  ") }

func (e *Entry) appendBody(lines []string, indent string) []string {
	for _, d := range e.details {
		lines = append(lines, indent+d.label+": "+d.text)
	}
	for _, input := range e.Inputs {
		lines = input.appendBody(append(lines, indent+"->  "+input.head()), indent+"      ")
	}
	return lines
}

func (e *Entry) head() string {
	head := e.Title
	if e.expected != nil {
		head += fmt.Sprintf("  (rows=%.0f)", *e.expected)
	}
	switch a := e.actual; {
	case a == nil:
		return head
	case !a.ran:
		return head + " (never executed)"
	case !a.timed:
		return head + fmt.Sprintf(" (actual rows=%d)", a.rows)
	default:
		return head + fmt.Sprintf(" (actual time=%.3f rows=%d)", Milliseconds(a.time), a.rows)
	}
}

// Object returns the entry and its inputs as JSON values, under PostgreSQL's keys where it has them.
func (e *Entry) Object() map[string]any {
	nodeType, _, _ := strings.Cut(e.Title, " on ")
	nodeType, _, _ = strings.Cut(nodeType, " using ")
	object := map[string]any{"Node Type": nodeType, "Description": e.Title}
	if e.expected != nil {
		object["Plan Rows"] = math.Round(min(*e.expected, math.MaxFloat64))
	}
	if a := e.actual; a != nil {
		object["Actual Rows"], object["Actual Loops"] = a.rows, 0
		if a.ran {
			object["Actual Loops"] = 1
		}
		if a.timed {
			object["Actual Total Time"] = Milliseconds(a.time)
		}
	}
	for _, d := range e.details {
		if earlier, repeated := object[d.label]; repeated {
			d.text = fmt.Sprint(earlier, "; ", d.text)
		}
		object[d.label] = d.text
	}
	var inputs []map[string]any
	for _, input := range e.Inputs {
		inputs = append(inputs, input.Object())
	}
	if inputs != nil {
		object["Plans"] = inputs
	}
	return object
}

// Milliseconds returns a time as EXPLAIN gives it.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Note adds a line to the entry's details.
func (e *Entry) Note(label, text string) { e.details = append(e.details, detail{label, text}) }
