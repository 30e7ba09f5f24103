// Package kafka starts Apache Kafka, as one node in KRaft mode, and Kafka Connect with Debezium's PostgreSQL connector.
// As local processes they need Java 17 or later, and Maven to fetch the jars that pom.xml names.
package kafka

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv"
)

// Broker is a running Kafka.
type Broker struct {
	// Address is the host:port that clients bootstrap from.
	Address string
	// Admin manages the broker's topics.
	Admin  *kadm.Client
	Secure Secure
	node   *node
}

// New starts a broker that lasts as long as the test.
func New(t testing.TB) *Broker {
	t.Helper()
	broker, err := Start(t.Context())
	testenv.Require(t, err)
	t.Cleanup(broker.Close)
	return broker
}

// brokerProperties takes the client address, the controller address, the data directory and the secure listeners.
// Retention is checked every second so that tests can watch it act.
const brokerProperties = `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,%[4]s
advertised.listeners=PLAINTEXT://%[1]s,%[4]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
log.initial.task.delay.ms=0
log.retention.check.interval.ms=1000
`

// Start starts a broker and waits until it can make topics.
func Start(ctx context.Context) (*Broker, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	controller, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	b := &Broker{Address: port.Address()}
	if b.Secure, err = newSecure(); err != nil {
		return nil, err
	}
	if b.Admin, err = kadm.NewOptClient(kgo.SeedBrokers(b.Address)); err != nil {
		return nil, err
	}
	b.node, err = startNode(ctx, program{
		image: "apache/kafka:4.3.1", imageClassPath: "/opt/kafka/libs/*",
		properties: func(dir string) string {
			return fmt.Sprintf(brokerProperties, b.Address, controller.Address(), filepath.Join(dir, "data"), b.Secure.listeners()) + b.Secure.properties()
		},
		script: `java -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format --ignore-formatted --cluster-id dGFybi10ZXN0ZW52LWthZg --config "$1" &&
			exec java -Xmx1g kafka.Kafka "$1"`,
	})
	if err == nil {
		err = testenv.Await(ctx, "Kafka", b.node, b.ready)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Restart kills the broker, and starts it again on its data.
func (b *Broker) Restart(ctx context.Context) error {
	if err := b.node.restart(ctx); err != nil {
		return err
	}
	return testenv.Await(ctx, "Kafka", b.node, b.ready)
}

func (b *Broker) ready(ctx context.Context) error {
	created, err := b.Admin.ValidateCreateTopics(ctx, 1, 1, nil, "ready")
	if err != nil {
		return err
	}
	return created.Error()
}

// CreateTopic makes a topic and waits until each partition has a leader. configs may be nil.
func (b *Broker) CreateTopic(ctx context.Context, topic string, partitions int32, configs map[string]string) error {
	settings := make(map[string]*string, len(configs))
	for name, value := range configs {
		settings[name] = &value
	}
	if _, err := b.Admin.CreateTopic(ctx, partitions, 1, settings, topic); err != nil {
		return fmt.Errorf("create topic %s: %w", topic, err)
	}
	return b.Await(ctx, "topic "+topic, func(ctx context.Context) error {
		offsets, err := b.Admin.ListEndOffsets(ctx, topic)
		if err != nil {
			return err
		}
		return offsets.Error()
	})
}

// Await calls done until it succeeds, and quotes the broker's log if it never does.
func (b *Broker) Await(ctx context.Context, what string, done func(context.Context) error) error {
	return testenv.Await(ctx, what, b.node, done)
}

// Client returns a client of the broker, which the caller closes.
func (b *Broker) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(b.Address)}, options...)...)
}

// Close stops the broker and removes its data.
func (b *Broker) Close() {
	b.Admin.Close()
	b.node.close()
}
