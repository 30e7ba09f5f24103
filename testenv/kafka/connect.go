package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"

	"github.com/tarndb/tarn/testenv"
)

// Connect is a running Kafka Connect worker that has Debezium's connectors for PostgreSQL and MariaDB, and Apicurio's Avro converter.
type Connect struct {
	url  string
	node *node
}

// workerProperties takes the broker's address, the worker's URL and the file for source offsets.
const workerProperties = `bootstrap.servers=%s
listeners=%s
offset.storage.file.filename=%s
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
offset.flush.interval.ms=2000
plugin.discovery=service_load
`

// StartConnect starts a standalone worker and waits until it takes connectors.
func StartConnect(ctx context.Context, broker *Broker) (*Connect, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	c := &Connect{url: "http://" + port.Address()}
	c.node, err = startNode(ctx, program{
		image: "quay.io/debezium/connect:3.7", imageClassPath: "/kafka/libs/*:/kafka/connect/debezium-connector-postgres/*:" +
			"/kafka/connect/debezium-connector-mariadb/*:/kafka/external_libs/apicurio/*",
		properties: func(dir string) string {
			return fmt.Sprintf(workerProperties, broker.Address, c.url, filepath.Join(dir, "offsets"))
		},
		script: `exec java -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 org.apache.kafka.connect.cli.ConnectStandalone "$1"`,
	})
	if err == nil {
		err = testenv.Await(ctx, "Kafka Connect", c.node, func(ctx context.Context) error {
			return c.call(ctx, http.MethodGet, "/health", nil)
		})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Restart kills the worker and starts it again. It keeps its connectors' offsets, and forgets the connectors.
func (c *Connect) Restart(ctx context.Context) error {
	if err := c.node.restart(ctx); err != nil {
		return err
	}
	return c.Await(ctx, "Kafka Connect", func(ctx context.Context) error { return c.call(ctx, http.MethodGet, "/health", nil) })
}

// Capture describes a Debezium connector on one database of a PostgreSQL from package postgres.
type Capture struct {
	// Name names the connector, its slot and its publication. Topics are Name.schema.table.
	Name     string
	Port     testenv.Port
	Database string
	// Settings are added to Debezium's and the JSON converter's defaults.
	Settings map[string]string
}

// Capture starts a connector. It returns before the connector has taken its snapshot.
func (c *Connect) Capture(ctx context.Context, capture Capture) error {
	config := map[string]string{
		"connector.class":   "io.debezium.connector.postgresql.PostgresConnector",
		"plugin.name":       "pgoutput",
		"database.hostname": testenv.Host,
		"database.port":     capture.Port.String(),
		"database.user":     "postgres",
		"database.dbname":   capture.Database,
		"topic.prefix":      capture.Name,
		"slot.name":         capture.Name,
		"publication.name":  capture.Name,
		// A converter's settings count only when the connector names the converter too.
		"key.converter":   "org.apache.kafka.connect.json.JsonConverter",
		"value.converter": "org.apache.kafka.connect.json.JsonConverter",
	}
	maps.Copy(config, capture.Settings)
	return c.Put(ctx, capture.Name, config)
}

// Put starts a connector of any kind.
func (c *Connect) Put(ctx context.Context, name string, config map[string]string) error {
	body, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPut, "/connectors/"+name+"/config", body)
}

// Remove stops a connector.
func (c *Connect) Remove(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, "/connectors/"+name, nil)
}

// Await calls done until it succeeds, and quotes the worker's log if it never does.
func (c *Connect) Await(ctx context.Context, what string, done func(context.Context) error) error {
	return testenv.Await(ctx, what, c.node, done)
}

func (c *Connect) call(ctx context.Context, method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		reason, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reason)
	}
	return nil
}

// Close stops the worker.
func (c *Connect) Close() { c.node.close() }
