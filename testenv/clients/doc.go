// Package clients tests tarn with the programs and drivers that people use. Each runs once against the tarn binary and
// once against PostgreSQL, on the same schema, and must print the same. The tests have the build tag integration.
package clients
