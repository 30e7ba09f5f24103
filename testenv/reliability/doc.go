// Package reliability holds a whole daemon to the promises of docs/reliability.md. Its tests run one seeded history of
// SQL and Kafka records through crashes, bad disks and changes of configuration, and compare what tarn then answers
// with a model in plain Go.
package reliability
