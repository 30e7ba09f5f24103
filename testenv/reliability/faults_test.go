package reliability

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tarndb/tarn/daemon"
)

const inDoubt = "08007"

// outage is a run of operations that fail.
type outage struct {
	cause error
	// code is the SQLSTATE that reports the cause.
	code string
	// length is how many fail. reads says that reads fail too.
	length int
	reads  bool
}

var outages = map[string]outage{
	"a full disk":             {syscall.ENOSPC, "53100", math.MaxInt, false},
	"a disk full for a write": {syscall.ENOSPC, "53100", 1, false},
	"one I/O error":           {syscall.EIO, "58030", 1, true},
	"a dead disk":             {syscall.EIO, "58030", math.MaxInt, true},
}

// begin lets so many operations pass, and then fails some. The result ends the outage, and reports whether any failed.
func (o outage) begin(d *disk, passing int) (end func() bool) {
	failed := 0
	d.setHook(func(op errorfs.Op) error {
		// A full disk still removes files.
		if !o.reads && (!writes(op) || op.Kind == errorfs.OpRemove) || failed == o.length {
			return nil
		}
		if passing--; passing >= 0 {
			return nil
		}
		failed++
		return o.cause
	})
	return func() bool {
		d.setHook(nil)
		return failed > 0
	}
}

// ailing is a daemon whose disk fails in each statement, one operation later every time, until the statement is done.
type ailing struct {
	*site
	outage
	disk   *disk
	broker *broker
	random *rand.Rand
	// stride is the most operations by which one outage comes later than the last.
	stride                     int
	injected, refused, doubted int
}

func TestFailingDiskFailsStatementsWholeUntilItRecovers(t *testing.T) {
	for name, o := range outages {
		t.Run(name, func(t *testing.T) {
			a := &ailing{outage: o, disk: newDisk(vfs.NewCrashableMem()), broker: newBroker(t), random: rand.New(rand.NewPCG(*seed, 3)), stride: sized(25, 1)}
			a.site = start(t, a.broker.configure(a.disk, t.TempDir()))
			h := newHistory(*seed, sized(200, smallTable), style{})
			for n := range sized(8, oneRound+len(moves)) {
				must(t, a.play(h.next()))
				if n%sized(4, 1) == 0 {
					must(t, a.check(h.state.everything(a.broker.records.get())...))
				}
			}
			must(t, a.throughOutages("CALL tarn.backup('"+backups+"', keep => '1')", nil))
			must(t, a.check(h.state.everything(a.broker.records.get())...))

			// The power fails, and the backup is restored beside what is left.
			image, restored := a.disk.crash(sparesNone, a.random), t.TempDir()
			_, err := daemon.Restore(t.Context(), restored, daemon.RestoreOptions{Location: backups, FS: image})
			must(t, err)
			for _, dir := range []string{a.config.DataDir, restored} {
				must(t, visit(a.broker.configure(image, dir), func(s *site) error { return s.check(h.state.everything(a.broker.records.get())...) }))
			}
			t.Logf("%d outages failed %d statements, of which %d were in doubt", a.injected, a.refused, a.doubted)
			if a.refused == 0 {
				t.Error("no statement failed")
			}
		})
	}
}

func (a *ailing) play(s *step) error {
	// The records arrive while the disk fails.
	end := a.begin(a.disk, a.random.IntN(3))
	err := a.broker.produce(s.records)
	if s.records > 0 && err == nil {
		if err = a.commit("REFRESH TABLE events"); slices.Contains([]string{a.code, inDoubt}, codeOf(err)) {
			err = nil
		}
	}
	end()
	err = cmp.Or(err, a.throughOutages(s.transaction(), s))
	for _, sql := range s.upkeep {
		err = cmp.Or(err, a.throughOutages(sql, nil))
	}
	return err
}

// throughOutages runs a step's transaction until it succeeds, or with no step a statement until no outage reaches it.
func (a *ailing) throughOutages(sql string, s *step) error {
	doubtful := false // An attempt stays in doubt when a later one fails.
	// A backup lists what each failed one has left on a dead disk, so the outages must in the end outpace that.
	for passing := a.random.IntN(a.stride); ; passing += 1 + a.random.IntN(a.stride) + passing/500 {
		end := a.begin(a.disk, passing)
		err := a.commit(sql)
		var harm error
		if doubtful = doubtful || codeOf(err) == inDoubt; err != nil && s != nil {
			harm = a.unchanged(s, doubtful)
		}
		struck := end()
		if struck {
			a.injected++
		}
		switch code := codeOf(err); {
		case err == nil && (s != nil || !struck):
			return nil
		case err == nil:
		case harm != nil || !struck || code != a.code && code != inDoubt:
			return fmt.Errorf("with an outage after %d operations, which struck: %t: %w", passing, struck, errors.Join(err, harm))
		case code == inDoubt:
			a.doubted++
			fallthrough
		default:
			a.refused++
		}
	}
}

// unchanged requires that queries go on and show nothing of a step that failed. Unless it is in doubt, no crash brings it back.
func (a *ailing) unchanged(s *step, doubtful bool) error {
	has := func(c *client) error {
		steps, err := c.steps()
		if err == nil && steps != s.before.steps {
			err = wrongf("there are %d steps, after step %d failed", steps, s.after.steps)
		}
		return err
	}
	if err := has(a.client); err != nil || doubtful {
		return err
	}
	config := a.config
	config.FS, config.Brokers = a.disk.crash(sparesAll, a.random), nil
	return visit(config, func(s *site) error { return has(s.client) })
}

// A kill leaves what was not synced in the kernel's cache, where the next daemon finds it. Once that has shown it to anyone,
// it must outlast a power failure.
func TestWhatIsSeenAfterAKillOutlastsAPowerFailure(t *testing.T) {
	b, random, dir := newBroker(t), rand.New(rand.NewPCG(*seed, 4)), t.TempDir()
	kills := 0
	for passing, struck := 0, true; struck; passing, kills = passing+1+random.IntN(sized(30, 1)), kills+1 {
		d, h := newDisk(vfs.NewCrashableMem()), newHistory(*seed, 40, style{})
		first, second := h.next(), h.next()
		states := []*state{first.before, first.after, second.after}
		end := outage{cause: syscall.EIO, length: math.MaxInt, reads: true}.begin(d, passing)
		// A daemon whose every operation fails is as good as killed.
		_ = visit(b.configure(d, dir), func(s *site) error { return s.commit(first.transaction(), second.transaction()) })
		struck = end()
		must(t, visit(b.configure(d, dir), func(s *site) error {
			seen, err := s.steps()
			return cmp.Or(err, visit(b.configure(d.crash(sparesNone, random), dir), func(s *site) error { return s.check(states[seen].probes()...) }))
		}))
	}
	t.Logf("%d kills", kills)
}
