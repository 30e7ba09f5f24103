//go:build integration

package integration

import (
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestDebeziumDeletesAndTruncatesAKeylessTable(t *testing.T) {
	const table, topic = "CREATE TABLE visits (page text, seconds integer)", "keyless.public.visits"
	source, broker := newDatabase(t, "keyless"), use(t, sharedBroker)
	psql(t, source, table+"; ALTER TABLE visits REPLICA IDENTITY FULL; INSERT INTO visits VALUES ('old', 1)")
	testenv.Require(t, broker.CreateTopic(t.Context(), topic, 1, nil))
	capture(t, "keyless", map[string]string{"skipped.operations": "none"})
	server := tarn.New(t, "--brokers", broker.Address)
	psql(t, server.URL(), table+" WITH (topic = '"+topic+"', format = 'debezium')")

	for _, step := range []struct{ marker, changes string }{
		{"equal rows", `INSERT INTO visits VALUES ('a', 1), ('a', 1), ('a', 1), (NULL, NULL), (NULL, NULL), ('b', 2);
			DELETE FROM visits WHERE ctid IN (SELECT min(ctid) FROM visits GROUP BY page HAVING count(*) > 1);
			UPDATE visits SET seconds = 3 WHERE page = 'b'`},
		{"truncation", "INSERT INTO visits VALUES ('c', 1); TRUNCATE visits; INSERT INTO visits VALUES ('d', 1)"},
	} {
		psql(t, source, step.changes+"; INSERT INTO visits VALUES ('"+step.marker+"', 0)")
		awaitMarker(t, topic, step.marker)
		const query = "SELECT * FROM visits ORDER BY 1, 2"
		wantRows(t, server.URL(), "REFRESH TABLE visits; "+query, psql(t, source, query))
	}
}
