// Package sqltest holds tarn to PostgreSQL's answers for a corpus of statements, run over the wire.
//
// Each file in testdata runs on a new database, after fixture.sql. A statement is one line, with any further
// lines indented. The lines after it that start with ">" are its answer: the command tag; or the columns and
// rows, sorted unless the query has ORDER BY; or the SQLSTATE and position of the error. DESCRIBE before a
// statement asks instead for its parameters' types and its columns' origins.
//
// Only PostgreSQL writes answers. To add a case, write the statement and run
//
//	go test -tags integration ./query/sqltest -run PostgreSQL -record
package sqltest
