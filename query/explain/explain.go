// Package explain prints plans, in the shape that PostgreSQL's EXPLAIN has.
package explain

import (
	"fmt"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// Options says what to print besides the nodes and their conditions.
type Options struct {
	// Verbose adds the columns that each node yields.
	Verbose bool
	// Open, if not nil, adds the number of rows expected of each node.
	Open optimize.Opener
	// Profile, if not nil, adds what was measured.
	Profile plan.Profile
	// NoTiming leaves the times out of that.
	NoTiming bool
	// Snapshot, if not nil, gives the lake snapshot that a lake table or a mirror of one was read at.
	Snapshot func(*catalog.Table) (id int64, known bool)
}

// Lines returns the text of an optimised plan.
func Lines(q plan.Query, options Options) []string { return Tree(q, options).Lines() }

// Tree returns the top entry of an optimised plan.
func Tree(q plan.Query, options Options) *Entry {
	p := printer{Options: options, definitions: map[*plan.Column]string{}, shown: map[*plan.Query]bool{}}
	tables := 0
	plan.Walk(q.Root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Scan, *plan.Lookup, *plan.Shared:
			tables++
		}
	})
	p.qualify = tables > 1
	if options.Open != nil {
		p.estimator = optimize.NewEstimator(options.Open)
	}
	top := p.entry(p.describe(q.Root))
	for i := 0; options.Verbose && i < len(q.Passed); i++ {
		top.Note("Index "+q.Passed[i].Name+" Not Used", q.Passed[i].Reason)
	}
	return top
}

type printer struct {
	Options
	estimator *optimize.Estimator
	// qualify says that columns are printed with their tables.
	qualify bool
	// definitions has the text of the computed columns.
	definitions map[*plan.Column]string
	shown       map[*plan.Query]bool
}

// step is one entry of the printed tree. It stands for several nodes where the executor runs them as one.
type step struct {
	title   string
	details []detail
	inputs  []*step
	// nodes lists what the step stands for, from the bottom up.
	nodes []plan.Node
}

func (s *step) detail(label string, parts ...string) {
	if len(parts) > 0 {
		s.details = append(s.details, detail{label, strings.Join(parts, ", ")})
	}
}

func (p *printer) entry(s *step) *Entry {
	top, e := s.nodes[len(s.nodes)-1], &Entry{Title: s.title}
	if p.estimator != nil {
		e.expected = new(p.estimator.Rows(top))
	}
	if p.Verbose {
		s.detail("Output", p.columns(top.Columns())...)
	}
	if source, reads := plan.SourceOf(s.nodes[0]); reads && p.Snapshot != nil {
		if id, known := p.Snapshot(source.Table); known {
			s.detail("Snapshot", fmt.Sprint(id))
		}
	}
	if p.Profile != nil {
		e.actual = p.measured(s)
	}
	e.details = s.details
	for _, input := range s.inputs {
		e.Inputs = append(e.Inputs, p.entry(input))
	}
	return e
}

// measured adds a step's reads and spills to its details, and returns its rows and time.
func (p *printer) measured(s *step) *outcome {
	var sum plan.Measures
	ran := false
	for _, n := range s.nodes {
		if m := p.Profile[n]; m != nil {
			ran, sum.Rows = true, m.Rows
			sum.Time += m.Time
			sum.GranulesRead += m.GranulesRead
			sum.GranulesSkipped += m.GranulesSkipped
			sum.RowsSpared += m.RowsSpared
			sum.BytesRead += m.BytesRead
			sum.BytesSpilled += m.BytesSpilled
		}
	}
	if !ran {
		return &outcome{}
	}
	if sum.RowsSpared > 0 {
		s.detail("Rows Removed by Index", fmt.Sprint(sum.RowsSpared))
	}
	if sum.GranulesRead+sum.GranulesSkipped > 0 {
		s.detail("Granules", fmt.Sprintf("read=%d skipped=%d", sum.GranulesRead, sum.GranulesSkipped))
	}
	if sum.BytesRead > 0 {
		s.detail("Bytes Read", fmt.Sprint(sum.BytesRead))
	}
	if sum.BytesSpilled > 0 {
		s.detail("Bytes Spilled", fmt.Sprint(sum.BytesSpilled))
	}
	return &outcome{ran: true, timed: !p.NoTiming, rows: sum.Rows, time: sum.Time}
}
