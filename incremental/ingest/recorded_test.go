package ingest_test

import (
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The messages are those of Canal 1.1.7 and Maxwell 1.22.6 on MariaDB 10.11, for the statements beside them and a
// second table, and the rows are MariaDB's own answer. Maxwell read the column doc as longtext.
func TestRecordedMessagesOfCanalAndMaxwellGiveTheSourcesRows(t *testing.T) {
	f := newFixture(t)
	read := func(name string) string {
		text, err := os.ReadFile("../../testenv/mariadb/testdata/" + name)
		f.must(err)
		return strings.TrimSpace(string(text))
	}
	declared, query, _ := strings.Cut(read("copy.txt"), ";")
	for _, c := range []struct{ format, columns string }{
		{"canal", declared},
		{"canal", ""},
		{"canal", strings.Replace(strings.Replace(declared, " PRIMARY KEY", "", 1), "doc json", "doc text", 1)},
		{"maxwell", strings.Replace(declared, "doc json", "doc text", 1)},
	} {
		var records []*kgo.Record
		for line := range strings.Lines(read(c.format + ".jsonl")) {
			records = append(records, &kgo.Record{Topic: c.format, Value: []byte(line)})
		}
		if strings.Contains(c.columns, "PRIMARY KEY") {
			f.send(records...)
		}
		want := read("rows.txt")
		if c.format == "maxwell" {
			// For a TIME that is negative or more than a day, it sent 22:59:59, 17:04:05 and 16:04:19.777215.
			want = strings.NewReplacer("|3020399.000000|", "|82799.000000|", "|-3020399.000000|", "|61445.000000|", "|-0.000001|", "|57859.777215|").Replace(want)
		}
		f.expect("CREATE TABLE kinds ("+c.columns+") WITH (topic = '"+c.format+"', format = '"+c.format+"', source_table = 'shop.kinds');"+
			"REFRESH TABLE kinds;"+query+"; DROP TABLE kinds", want)
	}
	f.expect(`CREATE TABLE other (id int PRIMARY KEY) WITH (topic = 'canal', format = 'canal', source_table = 'other');
		REFRESH TABLE other; SELECT * FROM other`, "3")
	f.expectError("CREATE TABLE mixed (id int PRIMARY KEY) WITH (topic = 'maxwell', format = 'maxwell'); REFRESH TABLE mixed",
		"42P16", "both shop.kinds and shop.other", "source_table")
}
