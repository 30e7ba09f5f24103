package reliability

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// harm damages a copy of a file's content, which is not empty. A result of nil deletes the file.
type harm struct {
	name string
	do   func(content []byte, random *rand.Rand) []byte
}

func flipWithin(first, last int) func([]byte, *rand.Rand) []byte {
	return func(content []byte, random *rand.Rand) []byte {
		size := len(content)
		content[(first%size+size+random.IntN(min(last-first, size)))%size] ^= 1 << random.IntN(8)
		return content
	}
}

var harms = []harm{
	{"a flipped bit", flipWithin(0, 1<<30)},
	{"a flipped bit at its start", flipWithin(0, 32)},
	{"a flipped bit near its end", flipWithin(-200, 0)},
	{"a page of zeros", func(content []byte, random *rand.Rand) []byte {
		start := random.IntN(len(content)) &^ 4095
		clear(content[start:min(start+4096, len(content))])
		return content
	}},
	{"its end cut off", func(content []byte, random *rand.Rand) []byte { return content[:random.IntN(len(content))] }},
	{"nothing in it", func([]byte, *rand.Rand) []byte { return []byte{} }},
	{"no file", func([]byte, *rand.Rand) []byte { return nil }},
}

// family names what kind of file a path is, so that rare kinds get their share of damage.
func family(path string) string { return cmp.Or(filepath.Ext(path), filepath.Base(path)) }

// eachVictim picks files from each family in turn.
func eachVictim(all map[string][]byte, count int, random *rand.Rand, damage func(path string)) {
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return len(all[path]) == 0 })
	families := groups(paths, family)
	names := slices.Sorted(maps.Keys(families))
	for n := range count {
		members := families[names[n%len(names)]]
		damage(members[random.IntN(len(members))])
	}
}

func TestDamageIsReportedAndNeverServed(t *testing.T) {
	b, h, d := newBroker(t), newHistory(*seed, smallTable, style{}), newDisk(vfs.NewCrashableMem())
	dir, random := t.TempDir(), rand.New(rand.NewPCG(*seed, 5))
	must(t, visit(b.configure(d, dir), func(s *site) error {
		err := s.play(b, h, sized(6, oneRound))
		// A table of each form.
		for n, form := range forms() {
			err = cmp.Or(err, s.commit(fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS forms; CREATE TABLE forms.t%d WITH (%s) AS SELECT * FROM items WHERE id < 200", n, form)))
		}
		return cmp.Or(err, s.commit("VACUUM"))
	}))
	probes := h.state.everything(b.records.get())
	for n := range forms() {
		probes = append(probes, probe{fmt.Sprint("TABLE forms.t", n), selected(h.state.live(), func(i item) bool { return i.id < 200 }, h.state.text)})
	}
	sound, outcomes := files(d.crash(sparesAll, random), dir), map[string]int{}
	eachVictim(sound, sized(12, 900), random, func(path string) {
		harm := harms[random.IntN(len(harms))]
		image := d.crash(sparesAll, random)
		must(t, image.Remove(path))
		if content := harm.do(slices.Clone(sound[path]), random); content != nil {
			must(t, durable.WriteFile(image, path, content))
		}
		outcome, err := judgeDamage(b.configure(image, dir), probes)
		if outcomes[family(path)+": "+outcome]++; err != nil {
			t.Errorf("with %s in %s: %v", harm.name, path, err)
		}
	})
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%5d %s", outcomes[outcome], outcome)
	}
}

// judgeDamage requires that each answer is right or a report of corruption, also once compaction has had a go at the
// damaged file, and that `tarn check` finds whatever a query does.
func judgeDamage(config daemon.Config, probes []probe) (outcome string, _ error) {
	report, err := daemon.Check(context.Background(), config)
	found := err != nil || len(report.Faults) > 0
	s, err := open(config)
	if sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
		outcome = "the daemon does not start"
	} else if err != nil {
		return "", err
	} else {
		outcome = "every answer is right"
		behind := false // A table whose refresh has just failed has its last good rows.
		for _, p := range slices.Concat(probes, []probe{{SQL: "VACUUM"}}, probes) {
			if behind {
				behind = false
			} else if failure := s.check(p); codeOf(failure) == string(sqlerr.DataCorrupted) {
				outcome, behind = "some queries fail", strings.HasPrefix(p.SQL, "REFRESH")
			} else {
				err = cmp.Or(err, failure)
			}
		}
		if err := errors.Join(err, s.stop()); err != nil {
			return "", err
		}
	}
	if !found && outcome != "every answer is right" {
		return "", fmt.Errorf("%s, but tarn check finds nothing", outcome)
	}
	return outcome, nil
}

// snapshot has the files of a directory. Badger's are mostly holes, which are left out.
type snapshot struct {
	contents map[string][]byte
	sizes    map[string]int64
}

func takeSnapshot(dir string) snapshot {
	s := snapshot{files(vfs.Default, dir), map[string]int64{}}
	for path, content := range s.contents {
		s.sizes[path] = int64(len(content))
		if len(content) > 1<<20 && content[len(content)-1] == 0 {
			s.contents[path] = slices.Clone(bytes.TrimRight(content, "\x00"))
		}
	}
	return s
}

func (s snapshot) put(path string, content []byte) error {
	err := writeFile(path, content)
	if len(content) == len(s.contents[path]) {
		err = errors.Join(err, os.Truncate(path, s.sizes[path]))
	}
	return err
}

// Badger does not use the file-system interface, and does not sync as it writes. So whatever a power failure may do to its
// files is done to them here: to those that a kill leaves, and to those of a clean stop.
func TestDamagedBadgerFilesAreRebuilt(t *testing.T) {
	b, h, random := newBroker(t), newHistory(*seed, smallTable, style{}), rand.New(rand.NewPCG(*seed, 6))
	config := b.configure(nil, t.TempDir())
	index := filepath.Join(config.DataDir, "store", "index")
	var killed snapshot
	must(t, visit(config, func(s *site) error { return s.play(b, h, 4) }))
	must(t, visit(config, func(s *site) error {
		err := s.commit("REINDEX TABLE items", "VACUUM")
		killed = takeSnapshot(index)
		return err
	}))
	rest, probes := takeSnapshot(config.DataDir), h.state.probes()
	closed := takeSnapshot(index)
	for _, vault := range []snapshot{killed, closed} {
		eachVictim(vault.contents, sized(4, 150), random, func(victim string) {
			must(t, os.RemoveAll(config.DataDir))
			for path, content := range rest.contents {
				if !strings.HasPrefix(path, index) {
					must(t, rest.put(path, content))
				}
			}
			harm := harms[random.IntN(len(harms))]
			for path, content := range vault.contents {
				if path == victim {
					content = harm.do(slices.Clone(content), random)
				}
				if content != nil {
					must(t, vault.put(path, content))
				}
			}
			if err := visit(config, func(s *site) error { return s.rebuilds(probes) }); err != nil {
				t.Errorf("with %s in %s: %v", harm.name, victim, err)
			}
		})
	}
}

// rebuilds requires right answers at once, and whole indexes after VACUUM.
func (s *site) rebuilds(probes []probe) error {
	whole := probe{"SELECT index_name FROM hg_show_build_index_progress('items') WHERE built_rows < target_rows", nil}
	return s.check(slices.Concat(probes, []probe{{SQL: "VACUUM items"}, whole}, probes)...)
}

func TestBadgerDeletedUnderARunningDaemonIsRebuilt(t *testing.T) {
	b, h := newBroker(t), newHistory(*seed, smallTable, style{})
	config := b.configure(nil, t.TempDir())
	must(t, visit(config, func(s *site) error {
		return cmp.Or(s.play(b, h, 4), os.RemoveAll(filepath.Join(config.DataDir, "store", "index")), s.play(b, h, 2), s.rebuilds(h.state.probes()))
	}))
	must(t, visit(config, func(s *site) error { return s.rebuilds(h.state.probes()) }))
}
