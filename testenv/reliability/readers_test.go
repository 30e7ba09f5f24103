package reliability

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// audience is a history that is played while others read.
type audience struct {
	// states has the model after each number of steps.
	states []*state
	// known is the most steps that the writer has been told of, or any reader has seen.
	known mark
	// followed is, for each dynamic table, the most steps that it must reflect, for what a reader has seen of it.
	followed []mark
	reads    mark
}

func TestConcurrentReadersSeeOnlyStatesThatExistedAndNeverGoBack(t *testing.T) {
	b, h := newBroker(t), newHistory(*seed, smallTable, style{})
	s, a := start(t, b.configure(nil, t.TempDir())), &audience{followed: make([]mark, len(views))}
	var (
		steps    []*step
		accounts bank
		seen     bank
		clients  errgroup.Group
		done     atomic.Bool
	)
	for range sized(oneRound, oneRound+5*len(moves)) {
		a.states, steps = append(a.states, h.state), append(steps, h.next())
	}
	a.states = append(a.states, h.state)
	play := func(steps []*step) error {
		for _, step := range steps {
			if err := cmp.Or(b.produce(step.records), s.commit(step.transaction())); err != nil {
				return err
			}
			a.known.raise(step.after.steps)
			if err := s.commit(step.upkeep...); err != nil || done.Load() {
				return err
			}
		}
		return nil
	}
	must(t, play(steps[:3]))
	repeat := func(work func(*client) error) {
		clients.Go(func() error {
			defer done.Store(true)
			c, err := dial(s.daemon.URL())
			if err != nil {
				return err
			}
			defer c.close()
			for err == nil && !done.Load() {
				err = work(c)
			}
			return err
		})
	}
	for teller := range tellers {
		repeat(func(c *client) error {
			err := accounts.transfer(c, teller)
			seen[teller].raise(accounts[teller].get())
			return cmp.Or(err, seen.audit(c))
		})
		repeat(a.read)
	}
	err := play(steps[3:])
	done.Store(true)
	must(t, errors.Join(err, clients.Wait()))
	must(t, s.check(h.state.everything(b.records.get())...))
	t.Logf("%d snapshots were read during %d steps and %d transfers", a.reads.get(), len(steps), seen[0].get()+seen[1].get())
}

// read holds one snapshot to the model.
func (a *audience) read(c *client) error {
	known, followed := a.known.get(), make([]int, len(views))
	for i := range followed {
		followed[i] = a.followed[i].get()
	}
	steps, err := c.count("BEGIN; " + countSteps)
	if err != nil || steps < known {
		return cmp.Or(err, wrongf("a snapshot has %d steps, after one with %d", steps, known))
	}
	a.known.raise(steps)
	if err := c.check(a.states[steps].probes()...); err != nil {
		return err
	}
	followed[0] = steps // Its freshness is zero.
	for i, v := range views {
		got, err := c.query("TABLE " + v.name)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(a.states[followed[i]:steps+1], func(s *state) bool { return probe{Want: v.rows(s, s.live())}.compare(got) == nil })
		if at < 0 {
			return wrongf("%s is its query's result after none of the steps from %d to %d", v.name, followed[i], steps)
		}
		a.followed[i].raise(followed[i] + at)
	}
	a.reads.Add(1)
	return c.commit("COMMIT")
}
