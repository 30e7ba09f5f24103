// Package values tests input, output and the functions of numbers, times and JSON against PostgreSQL.
//
// testdata/grammar.txt describes calls with random arguments. The integration test puts them all to
// PostgreSQL, and with -update records a sample of its answers in testdata/answers.txt, which the ordinary
// test replays.
package values
