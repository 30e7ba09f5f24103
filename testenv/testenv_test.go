package testenv

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// outcome records how Require would have ended a test.
type outcome struct {
	testing.TB
	ended string
}

func (o *outcome) Skip(...any)  { o.ended = "skipped" }
func (o *outcome) Fatal(...any) { o.ended = "failed" }

func TestAMissingProgramSkipsExceptInCI(t *testing.T) {
	_, missing := Program(filepath.Join(t.TempDir(), "absent"))
	for _, c := range []struct {
		ci   string
		err  error
		want string
	}{{"", missing, "skipped"}, {"true", missing, "failed"}, {"", errors.New("broken"), "failed"}, {"true", nil, ""}} {
		t.Setenv("CI", c.ci)
		got := &outcome{TB: t}
		if Require(got, c.err); got.ended != c.want {
			t.Errorf("with CI=%q, %v: %q, want %q", c.ci, c.err, got.ended, c.want)
		}
	}
}

func TestCachedKeepsOnlyCompleteFills(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	fills := 0
	fill := func(dir string) error {
		if err := os.Mkdir(filepath.Join(dir, "part"), 0o755); err != nil {
			t.Errorf("a fill found what an earlier one left: %v", err)
		}
		if fills++; fills == 1 {
			return errors.New("interrupted")
		}
		return nil
	}
	for attempt := range 3 {
		if _, err := Cached("data", "key", fill); (err != nil) != (attempt == 0) {
			t.Errorf("attempt %d: %v", attempt, err)
		}
	}
	if fills != 2 {
		t.Errorf("filled %d times, want 2", fills)
	}
}

func TestAwaitQuotesAServerThatExits(t *testing.T) {
	process, err := StartProcess(exec.Command("sh", "-c", "echo no such flag; exit 3"), filepath.Join(t.TempDir(), "log"), os.Kill)
	Require(t, err)
	err = Await(t.Context(), "server", process, func(context.Context) error { return errors.New("refused") })
	if err == nil || !strings.Contains(err.Error(), "no such flag") || process.ExitCode() != 3 {
		t.Errorf("status %d, error %v", process.ExitCode(), err)
	}
}
