package reliability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const backups = "/backups/tarn"

// crash is what a power failure left, with how far the work had come.
type crash[Progress any] struct {
	image *vfs.MemFS
	// before was taken before the image, and after after it.
	before, after Progress
}

// crashEverywhere runs some work, and judges what a crash would leave before each write, sync, rename and removal, and at
// the end, three times: with none, half and all of what was not synced. It takes one of every so many, at random.
func crashEverywhere[Progress any](t *testing.T, d *disk, every int, work func() error, progress func() Progress, judge func(crash[Progress]) error) {
	var (
		random     = rand.New(rand.NewPCG(*seed, 2))
		operations int
		failure    error
	)
	crashAt := func(op errorfs.Op) error {
		if !writes(op) {
			return nil
		}
		operations++
		for _, spared := range []int{sparesNone, sparesHalf, sparesAll} {
			if failure != nil || random.IntN(every) > 0 {
				continue
			}
			c := crash[Progress]{before: progress()}
			c.image, c.after = d.crash(spared, random), progress()
			if err := judge(c); err != nil {
				failure = fmt.Errorf("a crash before operation %d, %+v, that spares %d%%: %w", operations, op, spared, err)
			}
		}
		return nil
	}
	d.setHook(crashAt)
	err := work()
	d.setHook(nil)
	every = 1
	must(t, errors.Join(err, crashAt(errorfs.Op{Kind: errorfs.OpFileSync}), failure))
	t.Logf("%d operations", operations)
}

// progress is how far a history has come.
type progress struct{ sent, acknowledged, backedUp int }

// crashedHistory is a history, with what is needed to judge its crashes.
type crashedHistory struct {
	broker *broker
	dir    string
	// states has the model after each number of steps.
	states                       []*state
	steps                        []*step
	sent, acknowledged, backedUp mark
	// judged has the digests of the data directories and the backups that have been judged, with what each had.
	judged map[string]int
}

func TestCrashAtAnyWriteKeepsWhatWasAcknowledged(t *testing.T) {
	c := &crashedHistory{broker: newBroker(t), dir: filepath.Join(t.TempDir(), "data"), judged: map[string]int{}}
	h, d := newHistory(*seed, smallTable, style{}), newDisk(vfs.NewCrashableMem())
	c.states = []*state{h.state}
	for range oneRound {
		c.steps = append(c.steps, h.next())
		c.states = append(c.states, h.state)
	}
	crashEverywhere(t, d, sized(150, 1), func() error { return c.run(d) }, func() progress {
		return progress{c.sent.get(), c.acknowledged.get(), c.backedUp.get()}
	}, c.judge)
	t.Logf("%d different images", len(c.judged))
}

// run plays the history in two lives of the daemon, each of which ends with a backup.
func (c *crashedHistory) run(d *disk) error {
	for _, steps := range [][]*step{c.steps[:len(c.steps)/2], c.steps[len(c.steps)/2:]} {
		err := visit(c.broker.configure(d, c.dir), func(s *site) error {
			for _, step := range steps {
				if c.sent.Add(1); step.records > 0 {
					// Not while a crash is being judged, against the records so far.
					d.mu.Lock()
					err := c.broker.produce(step.records)
					if d.mu.Unlock(); err != nil {
						return err
					}
				}
				if err := s.commit(step.transaction()); err != nil {
					return err
				}
				c.acknowledged.Add(1)
				if err := s.commit(step.upkeep...); err != nil {
					return err
				}
			}
			err := s.commit("CALL tarn.backup('" + backups + "', keep => '1')")
			c.backedUp.raise(c.acknowledged.get())
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *crashedHistory) judge(crash crash[progress]) error {
	saved, err := c.once(digest(crash.image, backups), func() (int, error) {
		dir := filepath.Join(filepath.Dir(c.dir), "restored")
		_, err := daemon.Restore(context.Background(), dir, daemon.RestoreOptions{Location: backups, FS: crash.image})
		if sqlerr.Is(err, sqlerr.UndefinedFile) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		return c.recover(c.broker.configure(crash.image, dir))
	})
	if err != nil || saved < crash.before.backedUp {
		return fmt.Errorf("the backup has %d steps, after one of %d: %w", saved, crash.before.backedUp, cmp.Or(err, errWrong))
	}
	steps, err := c.once(digest(crash.image, c.dir), func() (int, error) { return c.recover(c.broker.configure(crash.image, c.dir)) })
	if err == nil && (steps < crash.before.acknowledged || steps > crash.after.sent) {
		err = wrongf("%d steps survived of %+v", steps, crash.before)
	}
	return err
}

func (c *crashedHistory) once(digest string, judge func() (int, error)) (steps int, err error) {
	steps, known := c.judged[digest]
	if !known {
		steps, err = judge()
		c.judged[digest] = steps
	}
	return steps, err
}

// recover starts a daemon on a crash's image, holds it to the model before and after one more write, and returns how
// many steps it had.
func (c *crashedHistory) recover(config daemon.Config) (steps int, err error) {
	err = visit(config, func(s *site) error {
		if steps, err = s.steps(); err != nil || steps >= len(c.states) {
			return cmp.Or(err, wrongf("%d steps", steps))
		}
		if err := s.check(c.states[steps].everything(c.broker.records.get())...); err != nil || steps == 0 {
			return err
		}
		h := newHistory(*seed, smallTable, style{})
		h.state = c.states[steps]
		if err := s.commit(h.take((*history).raisePrices).transaction()); err != nil {
			return err
		}
		return s.check(h.state.viewProbes()...)
	})
	if err != nil {
		return steps, err
	}
	return steps, soundTables(config)
}

// soundTables runs `tarn check`. It passes over index files, which a crash may tear.
func soundTables(config daemon.Config) error {
	report, err := daemon.Check(context.Background(), config)
	if err != nil {
		return err
	}
	for _, fault := range report.Faults {
		if !strings.Contains(fault.Error(), "can be rebuilt") {
			return fault
		}
	}
	return nil
}

func TestCrashDuringInitRunsEachStatementOnce(t *testing.T) {
	d := newDisk(vfs.NewCrashableMem())
	config := newBroker(t).configure(d, t.TempDir())
	config.Init, config.Password = filepath.Join(t.TempDir(), "init.sql"), ""
	must(t, os.WriteFile(config.Init, []byte(`CREATE TABLE t (n int); INSERT INTO t VALUES (1); INSERT INTO t VALUES (1);
		CREATE DYNAMIC TABLE v WITH (freshness = '0 seconds') AS SELECT sum(n) FROM t;
		BEGIN; INSERT INTO t VALUES (10); UPDATE t SET n = 2 * n; COMMIT; VACUUM t;`), 0o600))
	ranOnce := func(s *site) error { return s.check(probe{"TABLE v", []string{"24"}}) }
	crashEverywhere(t, d, sized(10, 1), func() error { return visit(config, ranOnce) }, func() bool { return false }, func(c crash[bool]) error {
		again := config
		again.FS = c.image
		return visit(again, ranOnce)
	})
}

func TestCrashDuringRestoreLeavesAllOrNothing(t *testing.T) {
	b, d, h := newBroker(t), newDisk(vfs.NewCrashableMem()), newHistory(*seed, 100, style{})
	original, dir := t.TempDir(), t.TempDir()
	must(t, visit(b.configure(d, original), func(s *site) error {
		return cmp.Or(s.play(b, h, 2), s.commit("CALL tarn.backup('"+backups+"')"))
	}))
	var restored mark
	crashEverywhere(t, d, sized(5, 1), func() error {
		defer restored.Add(1)
		_, err := daemon.Restore(t.Context(), dir, daemon.RestoreOptions{Location: backups, FS: d, TakeOver: true})
		return err
	}, restored.get, func(c crash[int]) error {
		if len(entries(c.image, dir)) == 0 && c.before == 0 {
			return nil
		}
		err := visit(b.configure(c.image, dir), func(s *site) error {
			// The location takes a backup only under the original's identity.
			return cmp.Or(s.check(h.state.probes()...), s.commit("CALL tarn.backup('"+backups+"')"))
		})
		if err != nil && c.before == 0 && strings.Contains(err.Error(), "has not finished") {
			return nil
		}
		return err
	})
}
