package ingest_test

import (
	"encoding/pem"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
	"github.com/tarndb/tarn/testenv/registry"
)

const (
	avroKey = `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`
	avroRow = `{"type":"record","name":"Row","namespace":"shop","fields":[{"name":"id","type":"long"},
		{"name":"price","type":["null",{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}]},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},
		{"name":"state","type":{"type":"enum","name":"State","symbols":["new","done"]}},
		{"name":"weights","type":{"type":"array","items":"float"}},
		{"name":"either","type":["null","string","boolean"]},
		{"name":"chain","type":{"type":"record","name":"Link","fields":[
			{"name":"counts","type":{"type":"map","values":"int"}},{"name":"next","type":["null","Link"]}]}}]}`
)

func (f *fixture) encode(frame []byte, schema string, value map[string]any) []byte {
	data, err := avro.MustParse(schema).AppendEncode(frame, value)
	f.must(err)
	return data
}

func avroValues(id int64) map[string]any {
	return map[string]any{
		"id": id, "price": big.NewRat(-3, 2), "at": time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC), "state": "done",
		"weights": []float32{0.1, 2}, "either": true,
		"chain": map[string]any{"counts": map[string]any{"a": 1}, "next": map[string]any{"counts": map[string]any{}, "next": nil}},
	}
}

func TestAvroArrivesThroughARegistryWithALoginAndTLS(t *testing.T) {
	var schemas registry.Registry
	var refusals atomic.Int32
	var leaked atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); refusals.Add(-1) >= 0 || user != "reader" || password != "secret" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			schemas.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		leaked.CompareAndSwap(false, r.Header.Get("Authorization") != "")
		schemas.ServeHTTP(w, r)
	}))
	defer other.Close()
	f, authority := newFixture(t), filepath.Join(t.TempDir(), "ca.pem")
	f.must(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	f.server = embedded.New(t, func(c *daemon.Config) {
		c.EmbeddedKafka, c.Brokers, c.Logger = "", f.broker.ListenAddrs(), zap.NewNop()
		c.SchemaRegistry = daemon.SchemaRegistry{URL: server.URL, User: "reader", Password: "secret", CA: authority}
	})
	f.connect()

	key := func(id int64) []byte { return f.encode(schemas.Add(avroKey), avroKey, map[string]any{"id": id}) }
	f.send(&kgo.Record{Topic: "t", Key: key(1), Value: f.encode(schemas.Add(avroRow), avroRow, avroValues(1))},
		&kgo.Record{Topic: "t", Key: key(2), Value: f.encode(nil, avroRow, avroValues(2)), Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: schemas.Add(avroRow)}}},
		&kgo.Record{Topic: "t", Key: key(1)})
	f.expect("CREATE TABLE t () WITH (topic = 't', format = 'avro'); REFRESH TABLE t; SELECT * FROM t",
		`2|-1.50|2024-02-29 01:02:03.000004+00|done|{0.1,2}|true|{"next": {"next": null, "counts": {}}, "counts": {"a": 1}}`)
	f.expect("CREATE TABLE v (id int PRIMARY KEY, weights vector(2), either text) WITH (topic = 't', format = 'avro', schema_registry = '"+other.URL+"');"+
		"REFRESH TABLE v; SELECT * FROM v", "2|[0.1,2]|true")
	if leaked.Load() {
		t.Error("another registry was given the credentials")
	}
	f.expectError("ALTER TABLE v SET (schema_registry = 'http://reader:secret@127.0.0.1')", "22023", "cannot hold credentials")

	// An outage is waited for, and sets no record aside.
	refusals.Store(3)
	f.expect("CREATE TABLE w (id int PRIMARY KEY) WITH (topic = 't', format = 'avro', on_error = 'dead_letter'); REFRESH TABLE w; SELECT * FROM w;"+
		"SELECT * FROM w$dead_letters", "2")
	f.send(&kgo.Record{Topic: "t", Value: []byte{0, 0, 0, 0, 99, 2}})
	f.expectError("REFRESH TABLE t", "offset 3", "does not have /schemas/ids/99")
}

func TestAvroWithNoFramingTakesItsSchemaFromAnOption(t *testing.T) {
	f := newFixture(t)
	whole := f.encode(nil, avroRow, avroValues(5))
	f.send(&kgo.Record{Topic: "t", Value: whole}, &kgo.Record{Topic: "t", Value: whole[:len(whole)-1]})
	f.expectError("CREATE TABLE t (id int, price numeric) WITH (topic = 't', format = 'avro', avro_schema = '"+avroRow+"'); REFRESH TABLE t", "offset 1", "does not fit")
	f.expect("ALTER TABLE t SET (start = '0:2'); REFRESH TABLE t; SELECT * FROM t", "5|-1.50")
}
