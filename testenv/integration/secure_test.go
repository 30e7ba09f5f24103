//go:build integration

package integration

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/kafka"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestSourcesAndSinksLogInByEveryMechanism(t *testing.T) {
	n := newNumbers(t)
	secure, dir := n.broker.Secure, t.TempDir()
	file := func(name, content string) string {
		path := filepath.Join(dir, name)
		testenv.Require(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		made, err := n.broker.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: kafka.User, Mechanism: mechanism, Iterations: 4096, Password: "scram-secret"}})
		testenv.Require(t, err)
		testenv.Require(t, made.Error())
	}
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	token := encode(`{"alg":"none"}`) + "." + encode(fmt.Sprintf(`{"sub":"reader","iat":%d,"exp":%d}`, time.Now().Unix()-60, time.Now().Unix()+3600)) + "."
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != "client-secret" || r.FormValue("scope") != "kafka" {
			http.Error(w, "no client has the secret "+secret+r.FormValue("client_secret"), http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":3600}`, token)
	}))
	defer issuer.Close()

	authority := file("certificate", secure.Certificate)
	login := func(mechanism, secret string, more ...string) []string {
		return append([]string{"--brokers", secure.SASLAddress, "--kafka-tls-ca", authority, "--kafka-sasl", mechanism, "--kafka-password-file", file(encode(secret)[:12], secret+"\n")}, more...)
	}
	user, issued := "--kafka-user="+kafka.User, []string{"--kafka-user=client", "--kafka-token-url=" + issuer.URL, "--kafka-token-scope=kafka"}
	psql(t, n.tarn.URL(), n.createTable("")+`CREATE DYNAMIC TABLE copied WITH (freshness = '0 seconds', sink_topic = 'secure.copy') AS SELECT id FROM numbers;
		CREATE TABLE back (id integer) WITH (topic = 'secure.copy', format = 'debezium')`)
	producer := n.producer()
	for i, flags := range [][]string{
		{"--brokers", secure.MutualAddress, "--kafka-tls-ca", authority, "--kafka-tls-cert", authority, "--kafka-tls-key", file("key", secure.Key)},
		login("plain", kafka.Password, user), login("scram-sha-256", "scram-secret", user), login("scram-sha-512", "scram-secret", user),
		login("oauthbearer", token), login("oauthbearer", "client-secret", issued...),
	} {
		testenv.Require(t, n.tarn.Restart(t.Context(), flags...))
		n.send(producer, 100+i, 101+i)
		awaitRows(t, n.tarn, "SELECT count(*) FROM back", fmt.Sprint(i+1))
	}
	for cause, flags := range map[string][]string{
		"SASL_AUTHENTICATION_FAILED":  login("scram-sha-512", "wrong-secret", user),
		"kafka_token_url answers 401": login("oauthbearer", "wrong-secret", issued...),
		"failed to verify":            {"--brokers", secure.MutualAddress, "--kafka-tls"},
	} {
		testenv.Require(t, n.tarn.Restart(t.Context(), flags...))
		awaitRows(t, n.tarn, fmt.Sprintf("SELECT status, message ~ '%s' FROM tarn.sources WHERE table_name = 'numbers'", cause), "connecting|t")
		if shown := psql(t, n.tarn.URL(), "SELECT * FROM tarn.sources; SELECT * FROM tarn.sinks") + n.tarn.Log(); strings.Contains(shown, "wrong-secret") {
			t.Errorf("the secret is shown:\n%s", shown)
		}
	}
}

func TestEveryCodecIsReadAndItsOffsetsShowInAGroup(t *testing.T) {
	n := newNumbers(t)
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		// The broker then compresses the records itself, with Java's libraries.
		name := []string{"gzip", "snappy", "lz4", "zstd"}[(i+1)%4]
		_, err := n.broker.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "compression.type", Value: &name}}, n.topic)
		testenv.Require(t, err)
		n.send(n.producer(kgo.ProducerBatchCompression(codec)), 100*(i+1), 100*(i+2))
	}
	wantRows(t, n.tarn.URL(), n.createTable(fmt.Sprintf(", consumer_group = 'watched', heartbeat_topic = '%s'", n.topic))+summary, "400|100|499")
	awaitRows(t, n.tarn, "SELECT status, last_heartbeat > now() - interval '5 minutes' FROM tarn.sources", "running|t")
	testenv.Require(t, n.broker.Await(t.Context(), "the group's offset", func(ctx context.Context) error {
		offsets, err := n.broker.Admin.FetchOffsets(ctx, "watched")
		if offset, _ := offsets.Lookup(n.topic, 0); err == nil && offset.At != 400 {
			return fmt.Errorf("it is %d", offset.At)
		}
		return err
	}))
}

// awaitRows waits until psql prints what is wanted.
func awaitRows(t *testing.T, server *tarn.Server, script, want string) {
	t.Helper()
	testenv.Require(t, testenv.Await(t.Context(), "tarn", server, func(context.Context) error {
		if got := psql(t, server.URL(), script); got != want {
			return fmt.Errorf("%s gives %q, want %q", script, got, want)
		}
		return nil
	}))
}
