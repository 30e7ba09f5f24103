package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	idField    = `{"field":"id","type":"int32"}`
	priceField = `{"field":"price","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"%d","connect.decimal.precision":"%d"}}`
)

func field(name, kind string) string { return fmt.Sprintf(`{"field":%q,"type":%q}`, name, kind) }

// withSchema returns the event that creates a row on the topic t, whose key is its first field, id.
func withSchema(partition int32, row string, fields ...string) *kgo.Record {
	return &kgo.Record{
		Topic: "t", Partition: partition, Key: []byte(`{"schema":{"type":"struct","fields":[` + idField + `]},"payload":` + row + `}`),
		Value: fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[%s]}]},"payload":{"after":%s,"op":"c"}}`,
			strings.Join(append([]string{idField}, fields...), ","), row),
	}
}

const createFromSchema = "CREATE TABLE t () WITH (topic = 't', format = 'debezium');"

func TestATableFollowsAddedColumnsAndWiderTypes(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.expectError(createFromSchema, "55000", "no message")
	f.send(withSchema(0, `{"id":1,"v":7,"price":"/2o="}`, field("v", "int32"), fmt.Sprintf(priceField, 2, 12)))
	f.expect(createFromSchema+`REFRESH TABLE t; CREATE INDEX ON t (v); VACUUM t;
		CREATE VIEW twice AS SELECT id, v * 2 AS v FROM t;
		CREATE DYNAMIC TABLE total WITH (freshness = '0 seconds') AS SELECT sum(v) AS v, max(v) AS top FROM twice;
		CREATE DYNAMIC TABLE spelled WITH (freshness = '1 hour') AS SELECT id, price::text AS price FROM t;
		SELECT pg_typeof(v), price FROM t; SELECT indexdef LIKE '%(id)' FROM pg_indexes WHERE indexname = 't_pkey'`, "integer|-1.50", "t")

	wide := []string{field("v", "int64"), fmt.Sprintf(priceField, 4, 12), `{"field":"tag","type":"string","default":"old"}`, field("note", "string")}
	f.send(withSchema(0, `{"id":2,"v":5000000000,"price":"BAg=","tag":"new","note":"n"}`, wide...))
	for range 2 {
		f.expect(`REFRESH TABLE t; SELECT * FROM t ORDER BY id; SELECT id FROM t WHERE v = 7; SELECT * FROM total;
			REFRESH TABLE spelled; SELECT price FROM spelled ORDER BY id`,
			"1|7|-1.5000|old|NULL", "2|5000000000|0.1032|new|n", "1", "10000000014|10000000000", "-1.5000", "0.1032")
		f.restart()
	}

	f.expect("ALTER TABLE t RESYNC; SELECT * FROM t ORDER BY id", "1|7|-1.5000|old|NULL", "2|5000000000|0.1032|new|n")

	// A column that is dropped stays so.
	f.expect("ALTER TABLE t DROP note")
	f.send(withSchema(0, `{"id":1,"v":1,"price":null,"tag":null,"note":"n"}`, wide...))
	f.expect("REFRESH TABLE t; VACUUM t; SELECT * FROM t ORDER BY id; SELECT v FROM total", "1|1|NULL|NULL", "2|5000000000|0.1032|new", "10000000002")
}

func TestAWiderKeyStillFindsItsRows(t *testing.T) {
	f := newFixture(t)
	f.expect(`CREATE TABLE k (id int PRIMARY KEY, v text); INSERT INTO k SELECT i, 'old' FROM generate_series(1, 100000) i; VACUUM k;
		SELECT v FROM k WHERE id = 5; ALTER TABLE k ALTER id TYPE bigint;
		INSERT INTO k VALUES (5, 'new'), (5000000000, 'new') ON CONFLICT (id) DO UPDATE SET v = excluded.v`, "old")
	for range 2 {
		f.expect("SELECT count(*), max(id) FROM k; SELECT v FROM k WHERE id IN (5, 6) ORDER BY id", "100001|5000000000", "new", "old")
		f.restart()
	}
	f.expectError("ALTER TABLE k ALTER id TYPE int", "0A000")
}

func TestALossyChangeStopsATableUntilItIsRebound(t *testing.T) {
	f := newFixture(t)
	f.send(withSchema(0, `{"id":1,"v":1}`, field("v", "int32")), withSchema(0, `{"id":2,"v":"two"}`, field("v", "string")))
	f.expectError(createFromSchema+"REFRESH TABLE t", "42804", "offset 1", `column "v"`, "from type integer to text")
	f.expect("ALTER TABLE t ALTER v TYPE text; REFRESH TABLE t; SELECT * FROM t ORDER BY id", "1|1", "2|two")

	f.send(withSchema(0, `{"id":3,"w":"three"}`, field("w", "string")))
	f.expectError("REFRESH TABLE t", "42703", `column "v"`, "has gone")
	f.run("ALTER TABLE t RENAME v TO w")
	f.expect("REFRESH TABLE t; SELECT * FROM t ORDER BY id", "1|1", "2|two", "3|three")
}

func TestDeclaredColumnsStayAsTheyAreAndRoundNothing(t *testing.T) {
	f := newFixture(t)
	f.send(withSchema(0, `{"id":1,"price":"/2o=","more":1}`, fmt.Sprintf(priceField, 2, 12), field("more", "int32")),
		withSchema(0, `{"id":2,"price":"BAg="}`, fmt.Sprintf(priceField, 4, 12)))
	f.expectError("CREATE TABLE t (id int PRIMARY KEY, price numeric(12,2)) WITH (topic = 't', format = 'debezium'); REFRESH TABLE t", "42804", "more digits")
	f.expect("ALTER TABLE t ALTER price TYPE numeric(14,4); REFRESH TABLE t; SELECT * FROM t ORDER BY id", "1|-1.5000", "2|0.1032")
}

func TestAnotherPartitionMayStillHaveTheOlderSchema(t *testing.T) {
	f, added := newFixture(t), `{"field":"v","type":"int32","default":9}`
	f.createTopic("t", 2)
	f.send(withSchema(0, `{"id":1}`), withSchema(0, `{"id":2,"v":2}`, added))
	f.expect(createFromSchema + "REFRESH TABLE t")
	f.send(withSchema(1, `{"id":3}`))
	f.expect("REFRESH TABLE t; SELECT * FROM t ORDER BY id", "1|9", "2|2", "3|9")
	f.send(withSchema(0, `{"id":4}`))
	f.expectError("REFRESH TABLE t", "42703", "has gone")
}

func TestMessagesWithNoSchemaGiveNoColumns(t *testing.T) {
	f := newFixture(t)
	f.send(creates("t", 0, 1, 2)...)
	f.expectError(createFromSchema, "42P16", "no schema")
	f.expectError("CREATE TABLE t () WITH (topic = 't', format = 'maxwell')", "42P16")
}
