//go:build integration

package reliability

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// fill takes all the space that is left in a directory's file system, and returns what gives it back.
func fill(t *testing.T, dir string) (free func()) {
	file, err := os.Create(filepath.Join(dir, "filler"))
	must(t, err)
	for size, piece := int64(0), int64(64<<20); piece >= 4096; {
		if err := syscall.Fallocate(int(file.Fd()), 0, size, piece); err == nil {
			size += piece
		} else if errors.Is(err, syscall.ENOSPC) {
			piece /= 4
		} else if !errors.Is(err, syscall.EINTR) {
			t.Fatal(err)
		}
	}
	return func() { must(t, errors.Join(file.Close(), os.Remove(file.Name()))) }
}

// On a real disk that is full, a write through a mapping ends the process, and Badger writes that way.
func TestRealDiskFillsAndEmpties(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=340m"); err != nil {
		t.Skip("cannot mount a tmpfs: ", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	b, h := newBroker(t), newHistory(*seed, largeTable, style{})
	flags := []string{"--data-dir", filepath.Join(dir, "data"), "--memory-limit", "64MiB", "--brokers", strings.Join(b.addresses, ",")}
	v := &victim{Server: tarn.New(t, flags...), broker: b, history: h}
	whileFull := func(c *client) error {
		for _, sql := range []string{
			"REINDEX TABLE items", "UPDATE items SET price = 0",
			"SELECT count(*) FROM (SELECT row_number() OVER (ORDER BY repeat(note, 200)) AS n FROM items) AS wide WHERE n > 0",
			"DECLARE c CURSOR WITH HOLD FOR SELECT repeat(note, 20) FROM items",
		} {
			if _, err := c.query(sql); codeOf(err) != "53100" {
				return wrongf("%s: got %v, want 53100", sql, err)
			}
		}
		return cmp.Or(b.produce(5000), c.check(h.state.probes()...))
	}
	goesOn := func(c *client) error {
		return cmp.Or(c.play(b, h, 2), c.commit("VACUUM"), c.check(h.state.everything(b.records.get())...))
	}
	must(t, v.with(func(c *client) error { return c.play(b, h, 4) }))

	free := fill(t, dir)
	must(t, v.with(whileFull))
	if testenv.Long() {
		time.Sleep(25 * time.Second) // Badger is closed when it has been idle.
	}
	free()
	must(t, v.with(goesOn))

	// It also stops and starts on a full disk.
	must(t, v.with(func(c *client) error { return c.commit("REINDEX TABLE items") }))
	free = fill(t, dir)
	if v.Stop(); v.ExitCode() != 0 {
		t.Errorf("tarn stopped with status %d", v.ExitCode())
	}
	free()
	free = fill(t, dir)
	must(t, v.Restart(t.Context(), flags...))
	must(t, v.with(whileFull))
	free()
	must(t, v.with(goesOn))
}
