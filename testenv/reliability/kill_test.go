//go:build integration

package reliability

import (
	"cmp"
	"errors"
	"flag"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

var (
	killCount = flag.Int("kills", 0, "how many times to kill tarn under load, in place of 4, or 500 in a long run")
	stopAfter = flag.Duration("stop", 0, "make no more kills after this long")
)

// largeTable is enough ids for files, merges and indexes in Badger, at the store's real sizes.
const largeTable = 24_000

// victim is the real program, with what its clients know.
type victim struct {
	*tarn.Server
	broker  *broker
	history *history
	bank    bank
	// pending is the step that was sent and not acknowledged, or nil.
	pending *step
	// landed and lost count the pending steps that were found after a kill, and that were not.
	landed, lost int
}

func TestKillsUnderLoadLoseAndRepeatNothing(t *testing.T) {
	v := &victim{broker: newBroker(t), history: newHistory(*seed, largeTable, style{})}
	flags := []string{"--brokers", strings.Join(v.broker.addresses, ",")}
	v.Server = tarn.New(t, flags...)
	must(t, v.with(func(c *client) error { return c.play(v.broker, v.history, 4) }))
	random, kills, atStart := rand.New(rand.NewPCG(*seed, 1)), cmp.Or(*killCount, sized(4, 500)), 0
	for kill, began := 1, time.Now(); kill <= kills; kill++ {
		if *stopAfter > 0 && time.Since(began) > *stopAfter {
			kills = kill
		}
		must(t, v.loadUntilKilled(random.IntN(4), time.Duration(random.Int64N(int64(150*time.Millisecond)))))
		if random.IntN(5) == 0 { // Once more, while it recovers.
			must(t, v.Relaunch(flags...))
			time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
			atStart++
		}
		must(t, v.Restart(t.Context(), flags...))
		must(t, v.with(v.judge))
		if kill%50 == 0 || kill == kills {
			t.Logf("%d kills under load and %d at start; %d steps, %d transfers, %d records; of unacknowledged steps %d were whole and %d absent",
				kill, atStart, v.history.state.steps, v.bank[0].get()+v.bank[1].get(), v.broker.records.get(), v.landed, v.lost)
		}
	}
	must(t, v.with(func(c *client) error { return c.commit("VACUUM") }))
	v.Stop()
	binary, err := tarn.Binary()
	must(t, err)
	_, err = testenv.Output(exec.Command(binary, "check", "--data-dir", v.DataDir()))
	must(t, err)
}

func (v *victim) with(do func(*client) error) error {
	c, err := dial(v.URL())
	if err != nil {
		return err
	}
	defer c.close()
	return do(c)
}

// loadUntilKilled runs writers and a reader, and kills tarn a while after it has acknowledged some steps.
func (v *victim) loadUntilKilled(steps int, delay time.Duration) error {
	var (
		clients errgroup.Group
		killed  atomic.Bool
	)
	due := make(chan struct{}, tellers+3)
	repeat := func(work func(*client) error) {
		clients.Go(func() error {
			err := v.with(func(c *client) (err error) {
				for err == nil {
					err = work(c)
				}
				return err
			})
			if due <- struct{}{}; killed.Load() && codeOf(err) == "" && !errors.Is(err, errWrong) {
				return nil
			}
			return err
		})
	}
	repeat(func(c *client) error {
		if steps--; steps == -1 {
			due <- struct{}{}
		}
		return v.advance(c)
	})
	for teller := range tellers {
		repeat(func(c *client) error {
			time.Sleep(2 * time.Millisecond)
			return v.bank.transfer(c, teller)
		})
	}
	// The reader keeps its own count, since a teller numbers its transfers by what it was told.
	var seen bank
	repeat(func(c *client) error {
		time.Sleep(10 * time.Millisecond)
		return seen.audit(c)
	})
	<-due
	time.Sleep(delay)
	killed.Store(true)
	v.Kill()
	err := clients.Wait()
	for teller := range tellers {
		v.bank[teller].raise(seen[teller].get())
	}
	return err
}

func (v *victim) advance(c *client) error {
	if v.pending == nil {
		v.pending = v.history.next()
		if err := v.broker.produce(v.pending.records); err != nil {
			return wrongf("%v", err)
		}
	}
	s := v.pending
	if err := c.commit(s.transaction()); err != nil {
		return err
	}
	v.pending = nil
	return c.commit(s.upkeep...)
}

// judge compares every table with the model. A step that was not acknowledged may be there, but only whole.
func (v *victim) judge(c *client) error {
	steps, err := c.steps()
	want := v.history.state
	switch {
	case err != nil:
		return err
	case v.pending != nil && steps == want.steps:
		v.pending, v.landed = nil, v.landed+1
	case v.pending != nil:
		want, v.lost = v.pending.before, v.lost+1
	}
	return cmp.Or(c.check(want.everything(v.broker.records.get())...), v.bank.audit(c))
}
