package parse

import (
	"runtime"
	"strings"
	"testing"
)

func TestADeepStatementDoesNotMakeLaterOnesCostly(t *testing.T) {
	allocated := func(sql string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range cap(parsers) + 2 {
			query, err := Query(sql)
			if err == nil {
				_, err = DeparseQuery(query)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		runtime.ReadMemStats(&after)
		return (after.TotalAlloc - before.TotalAlloc) / uint64(cap(parsers)+2)
	}
	allocated("SELECT a" + strings.Repeat("+a", 150))
	if _, err := Parse("SELECT a" + strings.Repeat("+a", 900)); err != nil {
		t.Fatal(err)
	}
	if bytes := allocated("SELECT a"); bytes > 1<<20 {
		t.Errorf("a short statement takes %d bytes", bytes)
	}
}
