package vector

// How wide a search must be depends on the data, so an index measures it. It takes some of its own rows for queries,
// each as if its node were not there, and finds the least effort at which walks return nearly all that scans do.

import (
	"context"
	"math"

	"github.com/tarndb/tarn/internal/scan"
)

const (
	trials = 128
	// targetRecall is above the 0.95 that is promised, since the trials are few and real queries may be harder.
	targetRecall = 0.98
	// Below leastCalibrated nodes, a scan costs no more than the least walk.
	leastCalibrated = 2048
)

// trial is a query with the distance of its tenth nearest row.
type trial struct {
	query []float32
	node  uint32
	limit float64
}

// needsCalibration reports whether the nodes have grown much since the effort was measured. During a long build, it
// waits longer.
func (g *generation) needsCalibration(behind bool) bool {
	count, last := g.nodes.count, g.history.calibrated
	return count >= leastCalibrated && (!behind && count > last+last/3 || count > 4*last)
}

func (g *generation) calibrate(ctx context.Context, t Table) error {
	s := g.open(t, scan.Neighbours{K: 10})
	defer s.close()
	tests, err := s.makeTrials(ctx, t)
	if err != nil {
		return err
	}
	effort := leastWidth
	if g.nodes.degree == 0 {
		effort = leastLists
	}
	for ; len(tests) > 0; effort += effort / 4 {
		if s.request.Width, s.request.Probes = effort, 0; g.nodes.degree == 0 {
			s.request.Width, s.request.Probes = 0, effort
		}
		e, limit := s.outlook()
		if s.cost(e) >= limit {
			break
		}
		recall, err := s.recall(ctx, tests, e, limit)
		if err != nil {
			return err
		}
		if recall >= targetRecall {
			break
		}
	}
	g.effort.Store(int32(effort))
	g.history.calibrated = g.nodes.count
	return nil
}

func (s *searcher) makeTrials(ctx context.Context, t Table) (tests []trial, _ error) {
	// Where most rows have no node, more of them are tried.
	size := trials * min(max(t.visibleRows()/s.nodes.count, 1), 1024)
	err := t.sample(size, func(p *Part, row uint32) error {
		nodes := s.generation.mapped(p)
		if int(row) >= len(nodes) || nodes[row] == 0 || nodes[row] >= loose || len(tests) == 2*trials || s.k == 0 {
			return nil
		}
		query, err := s.reader.read(p.Segment, row)
		if err != nil || !s.aim(query) {
			return err
		}
		s.avoided = nodes[row]
		if err = s.scan(ctx); err == nil && s.limit() < math.MaxFloat64 {
			tests = append(tests, trial{query, s.avoided, s.limit()})
		}
		return err
	})
	return tests, err
}

// recall returns the share of the nearest rows that walks find. One that gives way to a scan finds all.
func (s *searcher) recall(ctx context.Context, tests []trial, e effort, limit float64) (float64, error) {
	missed := 0
	for _, test := range tests {
		s.avoided = test.node
		s.aim(test.query)
		if _, err := s.walk(ctx, e, limit); err != nil {
			return 0, err
		}
		for _, h := range s.best {
			if h.distance > test.limit {
				missed++
			}
		}
	}
	return 1 - float64(missed)/float64(len(tests)*s.k), nil
}
