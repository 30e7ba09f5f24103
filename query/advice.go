package query

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// mostScanKinds bounds the sets of columns whose scans are counted.
const mostScanKinds = 1000

// LakeScans counts the scans of a lake table that a mirror of some columns would have served.
type LakeScans struct {
	Table   *catalog.Table
	Columns []string
	// Scans counts them, and Rows sums the size of the table at each.
	Scans, Rows int64
	// Elapsed is the time of the queries that they were part of.
	Elapsed time.Duration
	Last    time.Time
}

type scanLog struct {
	mutex sync.Mutex
	kinds map[string]LakeScans
}

func (l *scanLog) add(scans []LakeScans, elapsed time.Duration) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.kinds == nil {
		l.kinds = map[string]LakeScans{}
	}
	for _, s := range scans {
		key := fmt.Sprintf("%q %q", s.Table.LakeName(), s.Columns)
		was, known := l.kinds[key]
		if !known && len(l.kinds) == mostScanKinds {
			delete(l.kinds, slices.MinFunc(slices.Collect(maps.Keys(l.kinds)), func(a, b string) int { return l.kinds[a].Last.Compare(l.kinds[b].Last) }))
		}
		s.Scans, s.Rows, s.Elapsed, s.Last = was.Scans+1, was.Rows+s.Rows, was.Elapsed+elapsed, time.Now()
		l.kinds[key] = s
	}
}

// LakeScans returns the scans that queries have made since the engine started.
func (sc *Scope) LakeScans() []LakeScans {
	l := &sc.session.engine.lakeScans
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Collect(maps.Values(l.kinds))
}

// pathsOf notes how an optimised query reads its tables.
func (sc *Scope) pathsOf(p *compiled) {
	plan.Walk(p.query.Root, func(n plan.Node) {
		if source, reads := plan.SourceOf(n); reads && source.Via != nil {
			p.paths[FetchedBack] = true
		} else if reads && source.Table.Kind == catalog.Lake {
			p.paths[FromLake] = true
		}
	})
	if p.paths[FromDynamicTable] = p.rewritten.Used && !p.paths[FetchedBack]; !p.paths[FromLake] {
		return
	}
	for _, essential := range optimize.EssentialColumns(p.query, sc.open) {
		s := LakeScans{Table: essential.Table, Rows: essential.Rows}
		for _, c := range essential.Table.Visible() {
			if slices.Contains(essential.IDs, c.ID) {
				s.Columns = append(s.Columns, c.Name)
			}
		}
		p.lakeScans = append(p.lakeScans, s)
	}
}

// countPaths accounts for a query that has run.
func (sc *Scope) countPaths(p *compiled) {
	e := sc.session.engine
	for path, taken := range p.paths {
		if taken {
			e.counters.paths[path].Add(1)
		}
	}
	if p.lakeScans != nil {
		e.lakeScans.add(p.lakeScans, time.Since(time.UnixMicro(sc.functions.StatementTime)))
	}
}
