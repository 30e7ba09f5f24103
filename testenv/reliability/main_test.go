package reliability

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv"
)

var seed = flag.Uint64("seed", 1, "the seed of histories and of faults")

// No goroutine may outlive its daemon, however that was treated.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	// smallTable is enough ids for the planner to use indexes. With shrink, a few of its rows make a file.
	smallTable, shrink = 1500, 500

	topic    = "events"
	password = "reliability"
)

// sized chooses between the size of a test in CI and in a long run.
func sized(quick, long int) int {
	if testenv.Long() {
		return long
	}
	return quick
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// broker is a Kafka that outlasts the daemons of a test, and has the topic.
type broker struct {
	addresses []string
	producer  *kgo.Client
	// records counts those that have been produced, by one goroutine.
	records mark
}

func newBroker(t *testing.T) *broker {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic))
	must(t, err)
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0))
	must(t, err)
	t.Cleanup(producer.Close)
	return &broker{addresses: cluster.ListenAddrs(), producer: producer}
}

func (b *broker) produce(count int) error {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = kgo.StringRecord(event(b.records.get() + i).json())
	}
	defer b.records.Add(int64(count))
	return b.producer.ProduceSync(context.Background(), records...).FirstErr()
}

// configure returns the settings of a daemon on a disk, which is nil for the real one.
func (b *broker) configure(disk vfs.FS, dir string) daemon.Config {
	config := daemon.DefaultConfig()
	config.DataDir, config.FS, config.Shrink, config.Logger = dir, disk, shrink, zap.NewNop()
	config.SlowStatement = 0
	config.Listen, config.HTTP, config.Brokers, config.Password = "127.0.0.1:0", "127.0.0.1:0", b.addresses, password
	return config
}

// watch has a daemon's warnings noted, and returns what reports those that do not start with an expected text.
func watch(config *daemon.Config, expected ...string) (warnings func() error) {
	core, logged := observer.New(zap.WarnLevel)
	config.Logger = zap.New(core)
	return func() (err error) {
		for _, entry := range logged.All() {
			if !slices.ContainsFunc(expected, func(text string) bool { return strings.HasPrefix(entry.Message, text) }) {
				err = errors.Join(err, fmt.Errorf("the daemon warns: %s: %v", entry.Message, entry.ContextMap()))
			}
		}
		return err
	}
}

// site is a daemon in the test's process, with a client.
type site struct {
	*client
	daemon *daemon.Daemon
	config daemon.Config
}

func open(config daemon.Config) (*site, error) {
	d, err := daemon.Open(context.Background(), config)
	if err != nil {
		return nil, err
	}
	c, err := dial(d.URL())
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return &site{c, d, config}, nil
}

// start opens a site that is stopped when the test ends, if it has not been.
func start(t *testing.T, config daemon.Config) *site {
	t.Helper()
	s, err := open(config)
	must(t, err)
	t.Cleanup(func() { _ = s.stop() })
	return s
}

func (s *site) stop() error {
	s.close()
	return s.daemon.Close()
}

// visit opens a site for as long as a function runs.
func visit(config daemon.Config, do func(*site) error) error {
	s, err := open(config)
	if err != nil {
		return err
	}
	err = do(s)
	return errors.Join(err, s.stop())
}

// play runs the next steps of a history.
func (c *client) play(b *broker, h *history, steps int) error {
	for range steps {
		s := h.next()
		if err := errors.Join(b.produce(s.records), c.commit(append([]string{s.transaction()}, s.upkeep...)...)); err != nil {
			return err
		}
	}
	return nil
}
