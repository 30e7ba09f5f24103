package reliability

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/daemon"
)

// mix is one way of running a history.
type mix struct {
	style
	rewriting, inFolder bool
	memory              daemon.ByteSize
	shrink, cores       int
	restarts            restarts
}

type restarts string

const (
	never        restarts = "never"
	cleanly      restarts = "cleanly"
	powerFailure restarts = "by power failures"
)

// dimension has the ways of setting one thing in a mix.
type dimension []func(*mix)

func choices[T any](field func(*mix) *T, values ...T) (d dimension) {
	for _, value := range values {
		d = append(d, func(m *mix) { *field(m) = value })
	}
	return d
}

var dimensions = []dimension{
	choices(func(m *mix) *string { return &m.form }, append(forms(), "")...),
	choices(func(m *mix) *string { return &m.refresh }, refreshModes...),
	choices(func(m *mix) *int { return &m.batch }, 0, 1, 300),
	choices(func(m *mix) *bool { return &m.clustered }, false, true),
	choices(func(m *mix) *bool { return &m.distributed }, false, true),
	choices(func(m *mix) *bool { return &m.inFolder }, false, true),
	choices(func(m *mix) *bool { return &m.noIndexes }, false, true),
	choices(func(m *mix) *bool { return &m.rewriting }, false, true),
	choices(func(m *mix) *daemon.ByteSize { return &m.memory }, 4<<30, 16<<20),
	choices(func(m *mix) *int { return &m.shrink }, 8, shrink),
	choices(func(m *mix) *int { return &m.cores }, 1, 2, 7),
	choices(func(m *mix) *restarts { return &m.restarts }, never, cleanly, powerFailure),
}

// mixes returns enough mixes for each choice to meet each choice of every other dimension.
func mixes(random *rand.Rand) (all []mix) {
	type pair struct{ a, aChoice, b, bChoice int }
	met, pairs := map[pair]bool{}, 0
	for a := range dimensions {
		for b := range a {
			pairs += len(dimensions[a]) * len(dimensions[b])
		}
	}
	for len(met) < pairs {
		var (
			best  mix
			meets []pair
		)
		for range 200 {
			var (
				m     mix
				picks []int
				fresh []pair
			)
			for a, d := range dimensions {
				choice := random.IntN(len(d))
				for b, other := range picks {
					if p := (pair{a, choice, b, other}); !met[p] {
						fresh = append(fresh, p)
					}
				}
				d[choice](&m)
				picks = append(picks, choice)
			}
			if len(fresh) > len(meets) {
				best, meets = m, fresh
			}
		}
		for _, p := range meets {
			met[p] = true
		}
		if meets != nil {
			all = append(all, best)
		}
	}
	return all
}

func TestOneHistoryGivesTheSameAnswersUnderEveryMix(t *testing.T) {
	all := mixes(rand.New(rand.NewPCG(*seed, 7)))
	for n, m := range all[:sized(2, len(all))] {
		t.Run(fmt.Sprint("mix=", n), func(t *testing.T) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(m.cores))
			if err := m.run(t); err != nil {
				t.Errorf("%+v: %v", m, err)
			}
		})
	}
}

// spilling is a query whose sort and grouping outgrow the lesser memory limit. A window's partition must fit in it.
func (s *state) spilling() probe {
	const copies, partitions = 3, 50
	sum := 0
	for _, group := range groups(s.live(), func(i item) int { return i.id % partitions }) {
		sum += copies * len(group) * (copies*len(group) + 1) / 2
	}
	return probe{
		fmt.Sprintf("SELECT count(*), sum(n) FROM (SELECT row_number() OVER (PARTITION BY part ORDER BY wide) AS n FROM (SELECT DISTINCT "+
			"id %% %d AS part, repeat(note, 40) || copy AS wide FROM items, generate_series(1, %d) AS copy) AS texts) AS numbered", partitions, copies),
		[]string{row(copies*len(s.live()), sum)},
	}
}

func (m mix) run(t *testing.T) error {
	b, random, dir := newBroker(t), rand.New(rand.NewPCG(*seed, 8)), t.TempDir()
	config, d := b.configure(nil, filepath.Join(dir, "data")), newDisk(vfs.NewCrashableMem())
	if config.MemoryLimit, config.Shrink = m.memory, m.shrink; m.restarts == powerFailure {
		config.FS = d
	}
	warnings := watch(&config)
	if m.inFolder {
		m.tablespace = filepath.Join(dir, "tablespace")
	}
	settings := fmt.Sprintf("SET hg_enable_query_rewrite = %t; SET hg_enable_mirror_table_rewrite = %[1]t", m.rewriting)
	s, h := start(t, config), newHistory(*seed, sized(smallTable, 5000), m.style)
	err := s.commit(append(m.preamble(), settings)...)
	for n := range oneRound {
		step := h.next()
		texts := []string{step.transaction()}
		if m.batch > 0 {
			texts = step.writes
		}
		for left := step.records; left > 0; left -= cmp.Or(m.batch*20, left) {
			err = cmp.Or(err, b.produce(min(cmp.Or(m.batch*20, left), left)))
		}
		if err = cmp.Or(err, s.commit(slices.Concat(texts, step.upkeep)...)); m.restarts != never && n%5 == 4 {
			if m.restarts == powerFailure {
				d = newDisk(d.crash(sparesHalf, random))
				config.FS = d
			}
			must(t, s.stop())
			s = start(t, config)
			err = cmp.Or(err, s.commit(settings))
		}
		// Between checks, changes pile up for the dynamic tables.
		if err == nil && (n%sized(6, 2) == 0 || n == oneRound-1) {
			err = s.check(h.state.everything(b.records.get())...)
		}
		if err != nil {
			return fmt.Errorf("step %d: %w", n+1, err)
		}
	}
	if err := cmp.Or(s.check(h.state.spilling()), s.stop(), soundTables(config)); err != nil || m.restarts == powerFailure {
		return err
	}
	return warnings() // such as that an index was built again
}
