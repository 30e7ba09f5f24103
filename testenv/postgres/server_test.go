//go:build integration

package postgres

import (
	"testing"

	"github.com/tarndb/tarn/testenv"
)

func TestTheOracleHasTarnsSettings(t *testing.T) {
	got, err := Psql(t.Context(), New(t).URL(User), `
		SELECT current_setting('server_version_num')::integer / 10000, datcollate, getdatabaseencoding(),
			current_setting('timezone'), current_setting('wal_level'), current_setting('listen_addresses')
		FROM pg_database WHERE datname = current_database()`)
	testenv.Require(t, err)
	if want := "17|C|UTF8|UTC|logical|127.0.0.1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
