// Package oracle checks tarn's answers to the random queries of package sqlgen: against PostgreSQL's, and, when they
// are kept as dynamic tables, against recomputation.
//
// A run is a series of rounds, each with its own tables and the seed after that of the round before. A fault is
// reported with its round's seed, and -seed with that number starts with that round.
package oracle
