package delta

import (
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/distribution"
	"github.com/tarndb/tarn/query/plan"
)

// Share is one part of a split fill: the rows of the divided inputs whose keys are in some buckets, or in a range. A nil
// Share is the whole fill.
type Share struct {
	Keys map[catalog.ID][]catalog.ColumnID `json:"keys"`
	// Wanted is a run of so many Buckets, unless that is 0.
	Buckets int     `json:"buckets,omitempty"`
	Wanted  []int32 `json:"wanted,omitempty"`
	// From is the text of a range's least value, and Before that of the next share's. The first share has no From, and
	// takes the NULLs; the last has no Before.
	From   *string `json:"from,omitempty"`
	Before *string `json:"before,omitempty"`
}

// bucketShares returns n shares, which is no more than there are buckets.
func bucketShares(keys map[catalog.ID][]catalog.ColumnID, buckets, n int) []Share {
	shares := slices.Repeat([]Share{{Keys: keys, Buckets: buckets}}, n)
	for b := range buckets {
		share := &shares[b*n/buckets]
		share.Wanted = append(share.Wanted, int32(b))
	}
	return shares
}

// rangeShares returns a share for each of two or more ascending values.
func rangeShares(keys map[catalog.ID][]catalog.ColumnID, firsts *column.Vector) []Share {
	shares, encode := slices.Repeat([]Share{{Keys: keys}}, firsts.Len()), codec.TextEncoder(firsts.Type, time.UTC)
	for i := 1; i < len(shares); i++ {
		shares[i].From = new(string(encode(nil, firsts, i)))
		shares[i-1].Before = shares[i].From
	}
	return shares
}

// Restrict returns one of a fill's queries, with only the share of each divided input.
func (s *Share) Restrict(q plan.Query) (_ plan.Query, err error) {
	if s == nil {
		return q, nil
	}
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		input, ok := n.(*plan.Scan)
		if !ok || s.Keys[input.Table.ID] == nil || err != nil {
			return n
		}
		wider, key := *input, []plan.Expr(nil)
		for _, id := range s.Keys[input.Table.ID] {
			if !slices.Contains(wider.IDs, id) {
				added := plan.NewScan(input.Source, input.Alias, []catalog.ColumnID{id})
				wider.IDs, wider.Cols = slices.Concat(wider.IDs, added.IDs), slices.Concat(wider.Cols, added.Cols)
			}
			key = append(key, wider.Cols[slices.Index(wider.IDs, id)])
		}
		var conds []plan.Expr
		conds, err = s.holds(key)
		return plan.Keep(plan.Where(&wider, conds...), input.Cols...)
	})
	return q, err
}

// holds returns the conditions for a key to be in the share.
func (s *Share) holds(key []plan.Expr) (conds []plan.Expr, _ error) {
	if s.Buckets > 0 {
		in := &plan.In{Arg: distribution.SegmentID(key, s.Buckets)}
		for _, b := range s.Wanted {
			in.List = append(in.List, &plan.Const{Value: column.Of(in.Arg.Type(), b)})
		}
		return []plan.Expr{in}, nil
	}
	for i, bound := range []*string{s.From, s.Before} {
		if bound == nil {
			continue
		}
		value := column.New(key[0].Type())
		if err := codec.ParseText(value, *bound, time.UTC); err != nil {
			return nil, err
		}
		conds = append(conds, plan.Apply([]string{">=", "<"}[i], key[0], &plan.Const{Value: value}))
	}
	if s.From == nil {
		conds[0] = plan.AnyOf(conds[0], &plan.IsNull{Arg: key[0]})
	}
	return conds, nil
}
