package plan

import "github.com/tarndb/tarn/internal/scan"

// Access is what the optimiser has made of the scalar indexes of a scanned table. It only spares work: the nodes above
// give the same rows whether or not the executor heeds it.
type Access struct {
	// Indexes names those to search. With none, the table is read whole.
	Indexes []string
	// Served has the places of the conditions that they serve, in the Filter directly above.
	Served []int
	// Leading says that only the first rows in these orders are wanted, of those that pass that filter. If Count is not
	// nil, each wants as many as a Limit with Count and Offset reads.
	Leading       []scan.Leading
	Count, Offset Expr
	// PassedOver says for each other index why it is not used.
	PassedOver []string
}

// Searches reports whether any index is to be searched. A nil Access has none.
func (a *Access) Searches() bool { return a != nil && len(a.Indexes) > 0 }
