//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/mariadb"
	"github.com/tarndb/tarn/testenv/registry"
	"github.com/tarndb/tarn/testenv/tarn"
)

// dialect is one way to set up a connector, and the options that a table then needs.
type dialect struct {
	name     string
	settings map[string]string
	options  string
	// bare says that messages have no schemas to take columns from.
	bare bool
}

var withoutSchemas = map[string]string{"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}

func merged(all ...map[string]string) map[string]string {
	settings := map[string]string{}
	for _, some := range all {
		maps.Copy(settings, some)
	}
	return settings
}

// inAvro returns the settings of Apicurio's converter, and the option for its registry. That converter always sends a
// column's default for NULL.
func inAvro(t *testing.T) (settings map[string]string, option string) {
	server := httptest.NewServer(new(registry.Registry))
	t.Cleanup(server.Close)
	settings = map[string]string{"schema.name.adjustment.mode": "avro"}
	for _, converter := range []string{"key.converter", "value.converter"} {
		settings[converter] = "io.apicurio.registry.utils.converter.AvroConverter"
		for name, value := range map[string]string{
			"url": server.URL + "/apis/registry/v2", "auto-register": "true", "as-confluent": "true", "headers.enabled": "false", "dereference-schema": "true",
		} {
			settings[converter+".apicurio.registry."+name] = value
		}
	}
	return settings, fmt.Sprintf(", schema_registry = '%s', null_defaults = 'accept'", server.URL)
}

// connectAll starts a connector for each dialect from a configuration that tarn ships, and waits for their snapshots of a table.
func connectAll(t *testing.T, shipped, table string, dialects []dialect, own func(i int, name string) map[string]string) {
	text, err := os.ReadFile("../../docs/connectors/" + shipped)
	testenv.Require(t, err)
	var base map[string]string
	testenv.Require(t, json.Unmarshal(text, &base))
	broker, connect := use(t, sharedBroker), use(t, sharedConnect)
	for i, d := range dialects {
		testenv.Require(t, broker.CreateTopic(t.Context(), d.name+"."+table, 1, nil))
		testenv.Require(t, connect.Put(t.Context(), d.name, merged(base, map[string]string{"topic.prefix": d.name, "database.hostname": testenv.Host}, own(i, d.name), d.settings)))
		t.Cleanup(func() { testenv.Require(t, connect.Remove(context.Background(), d.name)) })
	}
	for _, d := range dialects {
		testenv.Require(t, connect.Await(t.Context(), d.name, func(ctx context.Context) error {
			ends, err := broker.Admin.ListEndOffsets(ctx, d.name+"."+table)
			if end, _ := ends.Lookup(d.name+"."+table, 0); err == nil && end.Offset <= 0 {
				return errors.New("it has sent nothing")
			}
			return err
		}))
	}
}

const kindsColumns = `id integer PRIMARY KEY, yes boolean, small smallint, big bigint, single real, double double precision,
	money numeric(12,2), wide numeric(38,10), free numeric, special numeric, words text, padded char(5), bounded varchar(9), bytes bytea,
	day date, clock time, moment timestamp, brief timestamp(3), instant timestamptz, span interval, token uuid, written json, parsed jsonb,
	numbers integer[], names text[], prices numeric(6,2)[], floats float8[], days date[], toasted text, blob bytea, many bigint[],
	preset integer DEFAULT 7, embedding vector(3)`

const kindsRows = `
INSERT INTO kinds VALUES (%[1]d1, true, -3, 9007199254740993, 0.1, 1e-300, -1.50, 0.0000000001, 18.5, 'NaN', E'héllo "x"\n\\ 😀', 'ab', 'v', '\x00ff',
	'1969-12-31', '13:14:15.123456', '2024-02-29 01:02:03.456789', '1969-12-31 23:59:59.999', '2024-02-29 01:02:03.4+02', '1 year 2 mons 3 days 04:05:06.7',
	'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a":2}', '{"b":1,"a":[1.0]}', '{1,NULL,3}', '{a,"b c",NULL}', '{1.25,NULL}', '{0.1,-1e300}',
	'{2024-02-29}', repeat('x', 3000), repeat('y', 3000)::bytea, array_fill(5, '{400}'), NULL, '[0.1,-3.4e38,1e-45]');
INSERT INTO kinds (id, yes, small, big, single, double, money, wide, free, special, words, bytes, day, clock, moment, instant, span, written, parsed, numbers) VALUES
	(%[1]d2, false, -32768, -9223372036854775808, -3.4028235e38, -1.7976931348623157e308, -9999999999.99, -9999999999999999999999999999.9999999999,
		-1e40, '-Infinity', '', '', '0001-01-01', '00:00', '0001-01-01', '0001-01-01 00:00Z', '-1 mons +2 days -00:00:00.000001', 'null', '"text"', '{}'),
	(%[1]d3, true, 32767, 9223372036854775807, 1e-45, 5e-324, 9999999999.99, 9999999999999999999999999999.9999999999,
		1.000000000000000000000000000000000000001000, 'Infinity', ' ', '\x5c78', '9999-12-31', '23:59:59.999999', '9999-12-31 23:59:59.999999',
		'9999-12-31 23:59:59.999999Z', '178000000 years', '[]', '1e2', '{-2147483648,2147483647}');
INSERT INTO kinds (id, single, double, day, moment, instant) VALUES (%[1]d4, 'NaN', '-Infinity', 'infinity', 'infinity', '-infinity'),
	(%[1]d5, 'Infinity', 'NaN', '-infinity', '-infinity', 'infinity'), (%[1]d6, 0, 0, '0044-03-15 BC', '0044-03-15 12:00 BC', '0044-03-15 12:00Z BC');
`

// Updates leave the long values alone, so Debezium sends markers in their place, also when the key changes.
const kindsChanges = `
UPDATE kinds SET small = 4 WHERE id % 10 = 1;
UPDATE kinds SET id = 31 WHERE id = 21;
INSERT INTO kinds (id) VALUES (40);
DELETE FROM kinds WHERE id = 40;
INSERT INTO kinds (id, words) VALUES (41, 'the end');
`

func TestDebeziumCarriesEveryTypeOfPostgreSQLUnchanged(t *testing.T) {
	avro, avroOption := inAvro(t)
	// Only strings can say NaN.
	precise := map[string]string{"decimal.handling.mode": "precise", "column.exclude.list": "public.kinds.special"}
	dialects := []dialect{
		{name: "shipped"},
		{name: "bare", settings: withoutSchemas, options: ", decimal_mode = 'string', time_unit = 'us, brief:ms'", bare: true},
		{name: "avro", settings: merged(avro, precise), options: avroOption + ", transaction_topic = 'avro.transaction'"},
		{name: "flat", options: ", binary_mode = 'hex'", settings: merged(precise, map[string]string{
			"transforms": "flatten", "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState",
			"transforms.flatten.delete.tombstone.handling.mode": "rewrite", "transforms.flatten.replace.null.with.default": "false",
			"binary.handling.mode": "hex",
		})},
	}
	source, server := newDatabase(t, "kinds"), use(t, sharedPostgres)
	psql(t, source, "CREATE EXTENSION vector; CREATE TABLE kinds ("+kindsColumns+`); CREATE PUBLICATION shop FOR ALL TABLES;
		ALTER TABLE kinds ALTER toasted SET STORAGE EXTERNAL, ALTER blob SET STORAGE EXTERNAL, ALTER many SET STORAGE EXTERNAL;`+fmt.Sprintf(kindsRows, 1))
	connectAll(t, "postgres.json", "public.kinds", dialects, func(_ int, name string) map[string]string {
		return map[string]string{"database.port": server.Port.String(), "database.user": "postgres", "database.dbname": "kinds", "slot.name": name}
	})
	psql(t, source, fmt.Sprintf(kindsRows, 2)+kindsChanges)

	daemon := tarn.New(t, "--brokers", use(t, sharedBroker).Address)
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			awaitMarker(t, d.name+".public.kinds", "the end")
			declared, query := kindsColumns, `SELECT id, yes, small, big, single, double, money, wide, free, special, words, padded::char(5), bounded, bytes,
				day, clock, moment, brief, instant, span, token, written, parsed, numbers, names, prices, floats, days, md5(toasted), md5(blob), many,
				preset, embedding FROM %s ORDER BY id`
			if d.settings["column.exclude.list"] != "" {
				declared, query = strings.Replace(declared, "special numeric,", "", 1), strings.Replace(query, "special,", "", 1)
			}
			d.check(t, daemon, "public.kinds", declared, query, psql(t, source, d.asSent(fmt.Sprintf(query, "kinds"))))
		})
	}

	// A table with declared columns cannot take the wider values, and would hold up the other of its transactions.
	psql(t, daemon.URL(), "DROP TABLE avro_declared")
	psql(t, source, `ALTER TABLE kinds ADD rank integer NOT NULL DEFAULT 5, ALTER small TYPE bigint, ALTER money TYPE numeric(16,4);
		INSERT INTO kinds (id, small, money, rank, words) VALUES (50, 1e12, 0.0001, 6, 'altered')`)
	for _, d := range dialects {
		if !d.bare {
			awaitMarker(t, d.name+".public.kinds", "altered")
			const query = "SELECT id, small, money, rank, pg_typeof(small) FROM %s ORDER BY id"
			wantRows(t, daemon.URL(), "REFRESH TABLE "+d.name+"_inferred;"+fmt.Sprintf(query, d.name+"_inferred"), psql(t, source, fmt.Sprintf(query, "kinds")))
		}
	}
}

// asSent returns a query of the source that shows values as the connector sends them.
func (d dialect) asSent(query string) string {
	if d.settings["decimal.handling.mode"] == "precise" {
		// In this mode, Debezium drops the zeros at the end of a numeric that has no declared scale.
		query = strings.Replace(query, "free,", "trim_scale(free),", 1)
	}
	if strings.Contains(d.options, "null_defaults") {
		return strings.Replace(query, "preset", "coalesce(preset, 7)", 1)
	}
	return query
}

// check makes a table with declared columns, and if it can one that takes them from the messages, and compares what a query
// finds in each.
func (d dialect) check(t *testing.T, daemon *tarn.Server, topic, declared, query, want string) {
	t.Helper()
	tables := map[string]string{d.name + "_declared": declared}
	if !d.bare {
		tables[d.name+"_inferred"] = ""
	}
	for name, columns := range tables {
		psql(t, daemon.URL(), fmt.Sprintf("CREATE TABLE %[1]s (%s) WITH (topic = '%s.%s', format = 'debezium'%s); REFRESH TABLE %[1]s", name, columns, d.name, topic, d.options))
		wantRows(t, daemon.URL(), fmt.Sprintf(query, name), want)
	}
}

func TestDebeziumCarriesEveryTypeOfMariaDBUnchanged(t *testing.T) {
	avro, avroOption := inAvro(t)
	dialects := []dialect{
		{name: "maria", options: ", transaction_topic = 'maria.transaction'"},
		{name: "maria_bare", settings: withoutSchemas, options: ", decimal_mode = 'precise', time_unit = 'us, brief:ms'", bare: true},
		{name: "maria_avro", settings: avro, options: avroOption},
	}
	server, broker := mariadb.New(t), use(t, sharedBroker)
	read := func(file string) string {
		text, err := os.ReadFile("../mariadb/testdata/" + file)
		testenv.Require(t, err)
		return string(text)
	}
	run := func(statements string) string {
		output, err := server.Run(t.Context(), statements)
		testenv.Require(t, err)
		return strings.TrimSuffix(output, "\n")
	}
	run(read("create.sql"))
	connectAll(t, "mariadb.json", "shop.kinds", dialects, func(i int, name string) map[string]string {
		return map[string]string{
			"database.port": server.Port.String(), "database.user": "root", "database.server.id": fmt.Sprint(100 + i),
			"schema.history.internal.kafka.bootstrap.servers": broker.Address, "schema.history.internal.kafka.topic": name + ".history",
		}
	})
	run(read("change.sql"))
	declared, query, _ := strings.Cut(read("copy.txt"), ";")
	daemon := tarn.New(t, "--brokers", broker.Address)
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			awaitMarker(t, d.name+".shop.kinds", "the end")
			d.check(t, daemon, "shop.kinds", declared, strings.Replace(query, "FROM kinds", "FROM %s", 1), run(d.asSent(read("select.sql"))))
		})
	}
}

func TestDebeziumCarriesTimesInEveryMode(t *testing.T) {
	const columns = "id int PRIMARY KEY, day date, clock time, moment timestamp, instant timestamptz, span interval, words text"
	var dialects []dialect
	for _, mode := range []string{"connect", "isostring", "nanoseconds", "structured"} {
		dialects = append(dialects, dialect{name: mode, settings: map[string]string{"time.precision.mode": mode}})
	}
	source, server := newDatabase(t, "times"), use(t, sharedPostgres)
	psql(t, source, "CREATE TABLE times ("+columns+`); CREATE PUBLICATION shop FOR ALL TABLES; INSERT INTO times VALUES
		(1, '1969-12-31', '00:00', '1969-12-31 23:59:59.999', '1969-12-31 23:59:59.999Z', '-1 mons +2 days -00:00:01.5', ''),
		(2, '2024-02-29', '13:14:15.123', '2024-02-29 01:02:03.456', '2024-02-29 01:02:03.4+02', '1 year 2 mons 3 days 04:05:06.7', 'the end')`)
	connectAll(t, "postgres.json", "public.times", dialects, func(_ int, name string) map[string]string {
		return map[string]string{"database.port": server.Port.String(), "database.user": "postgres", "database.dbname": "times", "slot.name": name}
	})
	daemon := tarn.New(t, "--brokers", use(t, sharedBroker).Address)
	for _, d := range dialects {
		awaitMarker(t, d.name+".public.times", "the end")
		d.check(t, daemon, "public.times", columns, "SELECT * FROM %s ORDER BY id", psql(t, source, "SELECT * FROM times ORDER BY id"))
	}
}

func TestDefaultsOfDebeziumThatLoseDataStopTheTable(t *testing.T) {
	source, broker := newDatabase(t, "lossy"), use(t, sharedBroker)
	cases := []struct{ table, column, changes, cure string }{
		{"presets", "int DEFAULT 7", "INSERT INTO presets VALUES (1, 1), (2, NULL)", "replace.null.with.default"},
		{"spans", "interval", "INSERT INTO spans VALUES (1, '1 hour'), (2, '1 month')", "interval.handling.mode"},
		{"documents", "vector(1536)", "INSERT INTO documents VALUES (1, array_fill(0.5, '{1536}')); UPDATE documents SET title = 'new'", "REPLICA IDENTITY FULL"},
	}
	psql(t, source, "CREATE EXTENSION vector")
	for _, c := range cases {
		psql(t, source, fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s, title text)", c.table, c.column))
		testenv.Require(t, broker.CreateTopic(t.Context(), "lossy.public."+c.table, 1, nil))
	}
	capture(t, "lossy", nil)
	url := tarn.New(t, "--brokers", broker.Address).URL()
	for _, c := range cases {
		psql(t, source, c.changes+"; INSERT INTO "+c.table+" (id, title) VALUES (9, 'the end')")
		awaitMarker(t, "lossy.public."+c.table, "the end")
		wantError(t, url, fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s) WITH (topic = 'lossy.public.%[1]s', format = 'debezium'); REFRESH TABLE %[1]s",
			c.table, c.column), "offset 1", c.cure)
	}
}
