package mirror

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/index/key"
)

// Lookup finds rows by index, building any that a segment lacks.
func (s *Snapshot) Lookup(ctx context.Context, probe scan.Probe, found *scan.Matches) error {
	if probe.Keys.Rows == 0 || len(s.parts) == 0 {
		return nil
	}
	keys := key.NewProbe(probe.Keys)
	defer keys.Close()
	whole := len(probe.Keys.Columns) == len(probe.Index)
	if whole && (slices.Equal(probe.Index, s.def.Key) || len(probe.Index) == 1 && probe.Index[0] == catalog.RowID) {
		return s.lookupUnique(ctx, probe, keys, found)
	}
	if whole {
		probe.Ranks = 0
	}
	var matches []match
	for _, p := range s.parts {
		if err := ctx.Err(); err != nil {
			return err
		}
		hits, err := p.segment.index(s.def, probe.Index).Range(keys, p.live, probe.Pick, probe.Ranks)
		if err != nil {
			return err
		}
		matches = slices.Grow(matches, len(hits.Keys))
		for i, k := range hits.Keys {
			matches = append(matches, match{key: k, position: positionOf(p.segment.serial, hits.Rows[i])})
			if probe.Pick != scan.All {
				matches[len(matches)-1].entry = hits.Entries[i]
			}
		}
	}
	appendPicked(found, groupByKey(matches, probe.Keys.Rows), probe)
	return nil
}

// Prepare builds an index now, so that no look-up has to: for whole unique keys, or else for prefixes and picks.
func (s *Snapshot) Prepare(ctx context.Context, columns []catalog.ColumnID, unique bool) error {
	return parallel.Each(ctx, len(s.parts), min(runtime.GOMAXPROCS(0), mostIndexBuilds), func(_ context.Context, i int) error {
		return s.parts[i].segment.index(s.def, columns).Prepare(unique)
	})
}

// mostIndexBuilds bounds the memory that Prepare takes.
const mostIndexBuilds = 2

func (s *Snapshot) lookupUnique(ctx context.Context, probe scan.Probe, keys *key.Probe, found *scan.Matches) error {
	start := len(found.Positions)
	found.Positions = append(found.Positions, make([]int64, probe.Keys.Rows)...)
	positions := found.Positions[start:]
	found.Positions = found.Positions[:start]
	err := findUnique(s.def, s.parts, probe.Index, keys, func(p *part, hits *key.Hits) error {
		for i, k := range hits.Keys {
			positions[k] = positionOf(p.segment.serial, hits.Rows[i])
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	for k, position := range positions {
		if position != 0 {
			found.Keys, found.Positions = append(found.Keys, uint32(k)), append(found.Positions, position)
		}
	}
	return nil
}

// findUnique passes to visit each part that has any of the keys, newest first.
func findUnique(def *catalog.Table, parts []part, columns []catalog.ColumnID, keys *key.Probe, visit func(*part, *key.Hits) error) error {
	for i := len(parts) - 1; i >= 0 && !keys.Done(); i-- {
		p := &parts[i]
		if p.live.Len() == 0 {
			continue
		}
		hits, err := p.segment.index(def, columns).Find(keys, p.live)
		if err == nil && len(hits.Keys) > 0 {
			err = visit(p, hits)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type match struct {
	key      uint32
	position int64
	entry    []byte
}

// groupByKey is a counting sort.
func groupByKey(matches []match, keys int) []match {
	if slices.IsSortedFunc(matches, func(a, b match) int { return cmp.Compare(a.key, b.key) }) {
		return matches
	}
	next := make([]int, keys+1)
	for _, m := range matches {
		next[m.key+1]++
	}
	for k := range keys {
		next[k+1] += next[k]
	}
	sorted := make([]match, len(matches))
	for _, m := range matches {
		sorted[next[m.key]] = m
		next[m.key]++
	}
	return sorted
}

// appendPicked chooses among the rows that each segment has picked.
func appendPicked(found *scan.Matches, matches []match, probe scan.Probe) {
	for len(matches) > 0 {
		n := 1
		for n < len(matches) && matches[n].key == matches[0].key {
			n++
		}
		for _, m := range pick(matches[:n], probe) {
			found.Keys, found.Positions = append(found.Keys, m.key), append(found.Positions, m.position)
		}
		matches = matches[n:]
	}
}

func pick(matches []match, probe scan.Probe) []match {
	switch probe.Pick {
	case scan.All:
		return matches
	case scan.First:
		slices.SortFunc(matches, func(a, b match) int { return bytes.Compare(a.entry, b.entry) })
	case scan.Last:
		slices.SortFunc(matches, func(a, b match) int { return bytes.Compare(b.entry, a.entry) })
	}
	if probe.Ranks == 0 {
		return matches[:1]
	}
	for i, rank := 1, 1; i < len(matches); i++ {
		if !bytes.Equal(matches[i].entry, matches[i-1].entry) {
			if rank++; rank > probe.Ranks {
				return matches[:i]
			}
		}
	}
	return matches
}
