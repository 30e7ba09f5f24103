// Package changelog reads the changes to a table from a Kafka topic, and lets Go programs publish them.
//
// A Reader starts from a Position that its caller stored with the table's rows, and never moves it by
// itself: if the records after it are gone, or the topic is another of the same name, that is an error. It
// reads only what producers have committed. Each wire format is a subpackage, listed in formats.go.
package changelog

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog/registry"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const dialTimeout = 3 * time.Second

// Config says how to reach a Kafka cluster.
type Config struct {
	// Brokers lists host:port addresses, any one of which leads to the rest.
	Brokers  []string
	Security Security
	// Registry is the schema registry for tables that name none.
	Registry registry.Config
}

// Check fails if there are no brokers.
func (c Config) Check() error {
	if len(c.Brokers) == 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no Kafka brokers are set").
			WithHint("Start tarn with --brokers, or for a trial with --embedded-kafka.")
	}
	return nil
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopicName fails if the value of an option cannot name a topic.
func CheckTopicName(option, topic string) error {
	if !topicName.MatchString(topic) || topic == "." || topic == ".." {
		return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", option, topic).
			WithHint("A topic's name is 1 to 249 ASCII letters, digits, dots, hyphens and underscores.")
	}
	return nil
}

// NewClient returns a client of the cluster, which connects when it is first used.
func (c Config) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	secure, err := c.Security.clientOptions()
	if err != nil {
		return nil, err
	}
	defaults := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.ClientID("tarn"), kgo.DialTimeout(dialTimeout)}
	client, err := kgo.NewClient(slices.Concat(defaults, options, secure)...)
	if err != nil {
		return nil, fmt.Errorf("brokers: %w", err)
	}
	return client, nil
}
