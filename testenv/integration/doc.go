// Package integration tests the real tarn program against real PostgreSQL, Kafka and Debezium. Its tests have the
// build tag integration.
package integration
