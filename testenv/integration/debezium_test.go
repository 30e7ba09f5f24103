//go:build integration

package integration

import (
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

const kindsTable = `CREATE TABLE kinds (id integer PRIMARY KEY, yes boolean, small smallint, big bigint, single real,
	double double precision, money numeric(12,2), free numeric, words text, padded char(5), bounded varchar(9), bytes bytea,
	day date, clock time, moment timestamp, instant timestamptz, span interval, token uuid, written json, parsed jsonb,
	numbers integer[], names text[], prices numeric(6,2)[], toasted text, preset integer DEFAULT 7)`

const kindsBeforeSnapshot = `
ALTER TABLE kinds ALTER toasted SET STORAGE EXTERNAL;
INSERT INTO kinds VALUES (1, true, -3, 9007199254740993, 1.5, 1e-300, -1.50, 18.5, E'héllo "x"\n\\ 😀', 'ab', 'v', '\x00ff',
	'1969-12-31', '13:14:15.123456', '2024-02-29 01:02:03.456789', '2024-02-29 01:02:03.4+02', '1 year 2 mons 3 days 04:05:06.7',
	'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a":2}', '{"b":1,"a":[1.0]}', '{1,NULL,3}', '{a,"b c",NULL}', '{1.25,NULL}',
	repeat('x', 3000), NULL);
`

// Updates leave the long value alone, so Debezium sends a marker in its place, also when the key changes.
const kindsAfterSnapshot = `
INSERT INTO kinds SELECT (jsonb_populate_record(kinds, '{"id": 2}')).* FROM kinds;
UPDATE kinds SET small = 4;
UPDATE kinds SET id = 3 WHERE id = 2;
INSERT INTO kinds (id, single, double, day, moment, instant) VALUES
	(4, 'NaN', '-Infinity', '0001-01-01', 'infinity', '-infinity'), (5, 0, 0, NULL, '-infinity', 'infinity'), (6, 0, 0, NULL, NULL, NULL);
DELETE FROM kinds WHERE id = 6;
INSERT INTO kinds (id, words) VALUES (7, 'the end');
`

func TestDebeziumCarriesEveryTypeUnchanged(t *testing.T) {
	for _, c := range []struct{ database, schemas, decimals, options string }{
		{"with_schemas", "true", "precise", ""},
		{"without_schemas", "false", "string", ", decimal_mode = 'string', time_unit = 'microseconds'"},
	} {
		t.Run(c.database, func(t *testing.T) {
			source, broker, topic := newDatabase(t, c.database), use(t, sharedBroker), c.database+".public.kinds"
			psql(t, source, kindsTable+";"+kindsBeforeSnapshot)
			testenv.Require(t, broker.CreateTopic(t.Context(), topic, 1, nil))
			capture(t, c.database, map[string]string{
				"key.converter.schemas.enable": c.schemas, "value.converter.schemas.enable": c.schemas,
				"decimal.handling.mode": c.decimals, "interval.handling.mode": "string",
				"value.converter.replace.null.with.default": "false",
			})
			psql(t, source, kindsAfterSnapshot)
			awaitMarker(t, topic, "the end")

			server := tarn.New(t, "--brokers", broker.Address)
			psql(t, server.URL(), kindsTable+" WITH (topic = '"+topic+"', format = 'debezium'"+c.options+"); REFRESH TABLE kinds")
			const query = "SELECT * FROM kinds ORDER BY id"
			wantRows(t, server.URL(), query, psql(t, source, query))
		})
	}
}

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
