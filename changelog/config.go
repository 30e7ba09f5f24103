// Package changelog reads the changes to a table from a Kafka topic, and lets Go programs publish them.
//
// A Reader starts from a Position that its caller stored with the table's rows, and never moves it by
// itself: if the records after it are gone, or the topic is another of the same name, that is an error. It
// reads only what producers have committed. Each wire format is a subpackage, listed in formats.go.
package changelog

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const dialTimeout = 3 * time.Second

// Config says how to reach a Kafka cluster.
type Config struct {
	// Brokers lists host:port addresses, any one of which leads to the rest.
	Brokers []string
}

func (c Config) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	if len(c.Brokers) == 0 {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no Kafka brokers are set").
			WithHint("Start tarn with --brokers, or for a trial with --embedded-kafka.")
	}
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.Brokers...), kgo.ClientID("tarn"), kgo.DialTimeout(dialTimeout))...)
	if err != nil {
		return nil, fmt.Errorf("brokers: %w", err)
	}
	return client, nil
}
