// Package changelog reads changes from Kafka topics, and publishes them.
package changelog

// Config says how to reach a Kafka cluster.
type Config struct {
	// Brokers lists host:port addresses, any one of which leads to the rest.
	Brokers []string
}
