package scan

import (
	"bytes"
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
)

// Span is the keys from Lo up to but not including Hi. A key is what column.Vector.AppendKey makes of a value, in the
// default order.
type Span struct {
	Lo, Hi []byte
	// Point says that Lo is a whole key, and the only one in the span.
	Point bool
}

// The spans of all values and of NULL. NullArray holds the one key that a NULL array has in place of its elements'.
var (
	NotNull   = Span{Lo: []byte{1}, Hi: []byte{2}}
	Null      = PointSpan([]byte{2})
	NullArray = PointSpan([]byte{0})
)

// PointSpan returns the span of one key.
func PointSpan(key []byte) Span { return Span{Lo: key, Hi: PrefixSpan(key).Hi, Point: true} }

// PrefixSpan returns the span of the keys that begin with some bytes of a key, which are at least one.
func PrefixSpan(prefix []byte) Span {
	hi := slices.Clone(prefix)
	for hi[len(hi)-1] == 0xff {
		hi = hi[:len(hi)-1]
	}
	hi[len(hi)-1]++
	return Span{Lo: prefix, Hi: hi}
}

// Spans is a set of keys: spans that are ascending, apart and not empty.
type Spans []Span

// SpansOf returns the keys that are in any of some spans. It reorders the list.
func SpansOf(list ...Span) (spans Spans) {
	slices.SortFunc(list, func(a, b Span) int { return bytes.Compare(a.Lo, b.Lo) })
	for _, span := range list {
		switch last := len(spans) - 1; {
		case bytes.Compare(span.Lo, span.Hi) >= 0:
		case last < 0 || bytes.Compare(span.Lo, spans[last].Hi) >= 0:
			spans = append(spans, span)
		case bytes.Compare(span.Hi, spans[last].Hi) > 0:
			spans[last].Hi, spans[last].Point = span.Hi, false
		}
	}
	return spans
}

// And returns the keys that both sets have.
func (s Spans) And(t Spans) (both Spans) {
	for len(s) > 0 && len(t) > 0 {
		if bytes.Compare(s[0].Hi, t[0].Hi) > 0 {
			s, t = t, s
		}
		span, other := s[0], t[0]
		if bytes.Compare(other.Lo, span.Lo) > 0 {
			span.Lo, span.Point = other.Lo, false
		}
		if bytes.Compare(span.Lo, span.Hi) < 0 {
			span.Point = span.Point || other.Point && bytes.Equal(span.Lo, other.Lo) && bytes.Equal(span.Hi, other.Hi)
			both = append(both, span)
		}
		s = s[1:]
	}
	return both
}

// Others returns the keys of the values that the set lacks. NULL is not among them.
func (s Spans) Others() Spans {
	gaps, from := make([]Span, 0, len(s)+1), NotNull.Lo
	for _, span := range s.And(Spans{NotNull}) {
		gaps, from = append(gaps, Span{Lo: from, Hi: span.Lo}), span.Hi
	}
	return SpansOf(append(gaps, Span{Lo: from, Hi: NotNull.Hi})...)
}

// Operator says when a Condition holds.
type Operator uint8

// The operators.
const (
	And        Operator = iota // all of Args hold, of which there may be none
	Or                         // any of Args holds
	Not                        // Args[0] does not hold
	ValueIn                    // the key of the column's value is in Spans
	ElementsIn                 // the key of any of the column's elements is in Spans
)

// Condition is a test of rows that indexes can answer. It is true or false, never NULL: SQL's third value is spelled
// out in its spans. The zero Condition always holds.
type Condition struct {
	Operator Operator
	Args     []Condition
	Column   catalog.ColumnID
	Spans    Spans
}

// Leading asks for the first rows, of those that pass a test, in the order of a btree.
type Leading struct {
	// Index is the columns of the btree. The first Fixed of them have one value in all rows that pass, and the next
	// Ordered give the order.
	Index          []catalog.ColumnID
	Fixed, Ordered int
	// Descending is for all the ordered columns. NullsFirst and NoNulls are for the first, and the NULLs of the others
	// count as greatest.
	Descending, NullsFirst, NoNulls bool
	Rows                            int64
	// Ties also asks for the rows that equal the last on the ordered columns.
	Ties bool
}

// Narrowing says which rows of a table are wanted.
type Narrowing struct {
	Where Condition
	// Leading, if there are any, leaves only the rows that one of them asks for.
	Leading []Leading
	// Test, for Leading, returns the places in the list of the positions whose rows pass. No row that fails Where does.
	// If it is nil, all rows pass.
	Test func(positions []int64) ([]uint32, error)
	// Effort is what a scan would take for each row of the table, in units of comparing one integer on one core. No index
	// is used where it would take longer.
	Effort float64
}

// Indexed is a Table with scalar indexes.
type Indexed interface {
	Table
	// Narrow returns two tables that between them have every wanted row once, at its position here. Where holds for
	// every row of sure, and has yet to be tested on those of doubtful.
	Narrow(ctx context.Context, wanted Narrowing) (sure, doubtful Indexed, err error)
	// Selection returns the positions of all rows.
	Selection() *Selection
}

// AllOf returns the condition that all of some hold. It has one ValueIn for each column.
func AllOf(conditions ...Condition) Condition { return joined(And, conditions) }

// AnyOf returns the condition that any of some holds. It has one ValueIn and one ElementsIn for each column.
func AnyOf(conditions ...Condition) Condition { return joined(Or, conditions) }

func joined(operator Operator, conditions []Condition) Condition {
	var args []Condition
	for _, condition := range conditions {
		for _, c := range condition.Terms(operator) {
			i := -1
			if c.Operator == ValueIn || c.Operator == ElementsIn && operator == Or {
				i = slices.IndexFunc(args, func(arg Condition) bool { return arg.Operator == c.Operator && arg.Column == c.Column })
			}
			switch {
			case i < 0:
				c.Spans = slices.Clip(c.Spans)
				args = append(args, c)
			case operator == And:
				args[i].Spans = args[i].Spans.And(c.Spans)
			default:
				args[i].Spans = append(args[i].Spans, c.Spans...)
			}
		}
	}
	for i := range args {
		if operator == Or {
			args[i].Spans = SpansOf(slices.Clone(args[i].Spans)...)
		}
	}
	if len(args) == 1 {
		return args[0]
	}
	return Condition{Operator: operator, Args: args}
}

// Terms returns the arguments of a condition that has the operator, and otherwise the condition itself.
func (c Condition) Terms(operator Operator) []Condition {
	if c.Operator == operator {
		return c.Args
	}
	return []Condition{c}
}

// SpansOn returns the spans that the condition confines a column's values to, if it does.
func (c Condition) SpansOn(id catalog.ColumnID) (Spans, bool) {
	for _, term := range c.Terms(And) {
		if term.Operator == ValueIn && term.Column == id {
			return term.Spans, true
		}
	}
	return nil, false
}

// After returns the span of the entries that are some whole keys followed by a key in s.
func (s Span) After(keys []byte) Span {
	return Span{Lo: slices.Concat(keys, s.Lo), Hi: slices.Concat(keys, s.Hi), Point: s.Point}
}
