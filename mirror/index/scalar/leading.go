package scalar

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/rowset"
)

// LeaderCost is the cost of reading and testing a row that is found in order, and passedCost that of passing over one
// that is deleted.
const (
	LeaderCost = 60
	passedCost = 4
)

// Leaders finds the first rows of each segment in turn. Once a segment has had enough, no later one is searched
// beyond the last of those.
type Leaders struct {
	scan.Leading
	// spans are those that may still hold a wanted row, in the order wanted.
	spans []scan.Span
}

// NewLeaders returns nil if the condition does not give each of the fixed columns one value.
func NewLeaders(wanted scan.Leading, where scan.Condition) *Leaders {
	var fixed []byte
	for _, id := range wanted.Index[:wanted.Fixed] {
		spans, _ := where.SpansOn(id)
		if len(spans) != 1 || !spans[0].Point {
			return nil
		}
		fixed = append(fixed, spans[0].Lo...)
	}
	spans, confined := where.SpansOn(wanted.Index[wanted.Fixed])
	if !confined {
		spans = scan.Spans{scan.NotNull, scan.Null}
	}
	values, nulls := spans.And(scan.Spans{scan.NotNull}), spans.And(scan.Spans{scan.Null})
	if wanted.Descending {
		slices.Reverse(values)
	}
	l := &Leaders{Leading: wanted, spans: values}
	switch {
	case wanted.NoNulls:
	case wanted.NullsFirst:
		l.spans = slices.Concat(nulls, values)
	default:
		l.spans = slices.Concat(values, nulls)
	}
	for i, span := range l.spans {
		l.spans[i] = span.After(fixed)
	}
	return l
}

// Walk is the search of one segment for its leaders.
type Walk struct {
	Index *key.Index
	Live  rowset.Set
	// Test returns those of some rows that pass, in their order. It may overwrite them.
	Test      func(rows []uint32) ([]uint32, error)
	Allowance float64

	found, tested []uint32
	err           error
}

// Find returns the leaders of a segment, perhaps with other rows. It reports false if it has given up.
func (l *Leaders) Find(w Walk) (rows []uint32, ok bool, err error) {
	for i, span := range l.spans {
		complete := w.Index.Walk(span, l.Descending, func(run []uint32) bool { return w.take(run, int(l.Rows)) })
		if w.Allowance -= seekCost; !complete || w.err != nil {
			return nil, false, w.err
		}
		if len(w.found) >= int(l.Rows) {
			return l.finish(&w, i)
		}
		if w.Allowance < 0 {
			return nil, false, nil
		}
	}
	return w.found, true, nil
}

// take tests a run, in pieces that grow, until enough rows have passed. It reports whether to go on.
func (w *Walk) take(run []uint32, wanted int) bool {
	for size := wanted - len(w.found); len(run) > 0; size *= 4 {
		piece := run[:min(len(run), max(size, len(w.tested)), column.BatchRows)]
		run, w.tested = run[len(piece):], w.Index.AppendLive(w.tested[:0], piece, w.Live)
		w.Allowance -= float64(passedCost*len(piece) + LeaderCost*len(w.tested))
		var passed []uint32
		passed, w.err = w.Test(w.tested)
		if w.found = append(w.found, passed...); w.err != nil || len(w.found) >= wanted || w.Allowance < 0 {
			return false
		}
	}
	return true
}

// finish ends the spans at the last leader, which is in the one at a place, and adds the rows that tie with it.
func (l *Leaders) finish(w *Walk, place int) (rows []uint32, ok bool, err error) {
	rows = w.found[:l.Rows]
	prefix, err := w.Index.Prefix(rows[len(rows)-1], l.Fixed+l.Ordered)
	if err != nil {
		return nil, false, err
	}
	tied := scan.PrefixSpan(prefix)
	if l.spans = l.spans[:place+1]; l.Descending {
		l.spans[place].Lo = tied.Lo
	} else {
		l.spans[place].Hi = tied.Hi
	}
	if !l.Ties {
		return rows, true, nil
	}
	complete := w.Index.Walk(tied, false, func(run []uint32) bool {
		rows, w.Allowance = append(rows, run...), w.Allowance-float64(entryCost*len(run))
		return w.Allowance >= 0
	})
	return rows, complete && w.Allowance >= 0, nil
}
