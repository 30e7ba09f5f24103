package cli

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestHistoryOutlastsTheClientAndHoldsNoCredential(t *testing.T) {
	path := filepath.Join(t.TempDir(), historyFile)
	typed := loadHistory(path)
	for _, line := range []string{"SELECT 1;", "SELECT 1;", "", "CREATE USER app PASSWORD", "'hush';", "SELECT 2;"} {
		typed.Add(line)
	}
	if got := loadHistory(path); !slices.Equal(got.lines, []string{"SELECT 1;", "SELECT 2;"}) || got.At(0) != "SELECT 2;" {
		t.Errorf("got %q", got.lines)
	}
}
