package changelog

import (
	"testing"

	"github.com/tarndb/tarn/internal/sqlerr"
)

func TestStampsOrderTheCommitsOfOneSource(t *testing.T) {
	const server, other = "3e11fa47-71ca-11e1-9e33-c80aa9429562", "4e11fa47-71ca-11e1-9e33-c80aa9429562"
	for _, c := range []struct {
		applied, id string
		covered     bool
	}{
		{"571:2000", "900:1999", true},
		{"571:2000", "12:2001", false},
		{server + ":23", server + ":23", true},
		{server + ":23", server + ":100", false},
		{server + ":23", other + ":1", false},
		{"0-1-23", "0-2-22", true},
		{"0-1-23", "0-2-24", false},
		{"0-1-23", "1-1-5", false},
		{"file=bin.000003,pos=4", "file=bin.000002,pos=4000000000", true},
		{"file=bin.000003,pos=900", "file=bin.000004,pos=4", false},
		{"tarn:9", "tarn:10", false},
	} {
		applied, err := parseStamp([]byte(c.applied))
		stamp, otherErr := parseStamp([]byte(c.id))
		var progress Transactions
		if progress.Pass(&Boundary{Stamp: applied}, true); err != nil || otherErr != nil || progress.Covers(stamp) != c.covered {
			t.Errorf("after %s, %s: covered is %t (%v, %v)", c.applied, c.id, !c.covered, err, otherErr)
		}
	}
	for _, id := range []string{"", "571", ":5", "0a001b00c5030000", "00000025:00000d08:0025", "1:99999999999999999999"} {
		if _, err := parseStamp([]byte(id)); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
			t.Errorf("%q gives %v", id, err)
		}
	}
}
