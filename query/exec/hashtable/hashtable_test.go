package hashtable

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

func serially(tasks int, do func(int)) error {
	for task := range tasks {
		do(task)
	}
	return nil
}

// collidingPair returns two strings whose hashes have the same tag.
func collidingPair() *column.Vector {
	var hasher Hasher
	seen := map[uint64]string{}
	for i := 0; ; i++ {
		text := strconv.Itoa(i)
		tag := hasher.Hash([]*column.Vector{column.OfStrings(types.Text.Type(), text)}, []uint32{0})[0] & tagMask
		if other, ok := seen[tag]; ok {
			return column.OfStrings(types.Text.Type(), other, text)
		}
		seen[tag] = text
	}
}

func TestKeysWithOneTagStayApart(t *testing.T) {
	pair, both := collidingPair(), selection.All(2)
	keys := []*column.Vector{pair}
	g := NewGrouper([]types.Type{pair.Type})
	for range 2 {
		if got := g.Assign(keys, 2); !slices.Equal(got, both) {
			t.Errorf("got groups %v", got)
		}
	}
	index, _ := NewIndex(keys, []bool{false}, both[:1], serially)
	var p Probe
	found, heads := p.Find(index, keys, both)
	if got := p.Mismatches(index, keys, found, heads); !slices.Equal(got, []byte{0, 1}) {
		t.Errorf("got mismatches %v", got)
	}
}

func TestEqualValuesGroupTogetherHoweverTheyAreWritten(t *testing.T) {
	for _, c := range []struct {
		t     types.Type
		forms []string
	}{
		{types.Numeric.Type(), []string{"-12", "-12.0", "-12.000000000000000000000000000000"}},
		{types.Numeric.Type(), []string{"NaN", "nan"}},
		{types.Float8.Type(), []string{"0", "-0"}},
		{types.Float4.Type(), []string{"0", "-0"}},
		{types.Interval.Type(), []string{"1 month", "30 days", "720 hours"}},
		{types.JSONB.Type(), []string{`{"a": 1}`, `{"a": 1.0}`}},
		{types.Numeric.Array(), []string{"{1,NULL}", "{1.00,NULL}"}},
	} {
		g := NewGrouper([]types.Type{c.t})
		for _, form := range c.forms {
			v := column.New(c.t)
			if err := codec.ParseText(v, form, time.UTC); err != nil {
				t.Fatal(err)
			}
			if got := g.Assign([]*column.Vector{v}, 1)[0]; got != 0 {
				t.Errorf("%s is not in the group of %s", form, c.forms[0])
			}
		}
	}
}

func TestIntegersAtTheEndsOfTheirRangeAreFound(t *testing.T) {
	for _, members := range [][]int64{{math.MaxInt64, math.MaxInt64 - 1}, {math.MinInt64}, {math.MinInt64, math.MaxInt64}} {
		v := column.Of(types.Int8.Type(), members...)
		index, _ := NewIndex([]*column.Vector{v}, []bool{false}, selection.All(len(members)), serially)
		sought := column.Of(v.Type, append(members, 0, math.MinInt64+1)...)
		found, heads := new(Probe).Find(index, []*column.Vector{sought}, selection.All(sought.Len()))
		if want := selection.All(len(members)); !slices.Equal(found, want) || !slices.Equal(heads, want) {
			t.Errorf("among %v, found rows %v at %v", members, found, heads)
		}
	}
}
