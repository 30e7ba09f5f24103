package ingest_test

import "testing"

func TestUnchangedTextIsStillFoundAndAnUnchangedVectorIsNeverLost(t *testing.T) {
	f := newFixture(t)
	f.run(`CREATE TABLE t (id int PRIMARY KEY, v int, body text, embedding vector(1536)) WITH (topic = 't', format = 'debezium');
		CREATE INDEX ON t USING fulltext (body)`)
	f.send(parseRecord("t", 0, `{"after":{"id":1,"v":1,"body":"long","embedding":[<FLOATS>]},"op":"c"}`),
		parseRecord("t", 0, `{"after":{"id":1,"v":2,"body":"__debezium_unavailable_value","embedding":[<FLOATS>]},"op":"u"}`))
	f.expect("REFRESH TABLE t; VACUUM t; SELECT id, v, body, vector_dims(embedding) FROM t WHERE text_search(body, 'long') > 0", "1|2|long|1536")
	f.send(parseRecord("t", 0, `{"after":{"id":1,"v":3,"body":"long","embedding":null},"op":"u"}`))
	f.expectError("REFRESH TABLE t", `column "embedding"`, "REPLICA IDENTITY FULL")
	f.expect("ALTER TABLE t SET (replica_identity = 'full'); REFRESH TABLE t; SELECT v, embedding FROM t", "3|NULL")
}
