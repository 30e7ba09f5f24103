package ingest_test

import (
	"fmt"
	"testing"
)

func TestBadRecordStopsItsOwnTableAfterWhatCameBefore(t *testing.T) {
	f := newFixture(t)
	f.send(creates("healthy", 0, 0, 1)...)
	f.expect(`CREATE TABLE healthy (id int PRIMARY KEY, v int) WITH (topic = 'healthy', format = 'debezium')`)
	for i, c := range []struct{ value, code, cause string }{
		{`{"after":{"id":9,"v":1,},"op":"c"}`, "22P02", "invalid JSON at byte 24"},
		{`{"after":{"id":9,"v":1},"op":"c"`, "22P02", "the text ends too soon"},
		{`{"after":{"id":9,"v":1},"source":{"lsn":01},"op":"c"}`, "22P02", "invalid JSON"},
		{`[1]`, "22000", `it has no "op"`},
		{`{"key":9,"value":1}`, "22000", `it has no "op"`},
		{`{"after":{"id":9,"v":1},"op":"x"}`, "22000", `"x" is not an operation`},
		{`{"after":null,"op":"c"}`, "22000", `no row in "after"`},
		{`{"after":{"id":9},"op":"c"}`, "42703", `column "v": the message has no such field`},
		{`{"after":{"id":9,"v":"abc"},"op":"c"}`, "22P02", `column "v": "abc" is not a number`},
		{`{"after":{"id":9,"v":1.5},"op":"c"}`, "22P02", `column "v": 1.5 is not an integer`},
		{`{"after":{"id":9,"v":2147483648},"op":"c"}`, "22003", `column "v": 2147483648 is out of range`},
		{`{"after":{"id":9,"v":1,"s":"<FF>"},"op":"c"}`, "22021", `column "s"`},
		{`{"after":{"id":9,"v":1,"s":"a\u0000"},"op":"c"}`, "22021", `column "s"`},
		{`{"after":{"id":9,"v":1,"s":"\ud83d"},"op":"c"}`, "22P02", `column "s"`},
		{`{"after":{"id":9,"v":1,"s":"too long"},"op":"c"}`, "22001", `column "s"`},
		{`{"after":{"id":9,"v":null},"op":"c"}`, "23502", `column "v"`},
		{`{"after":{"id":null,"v":1},"op":"c"}`, "23502", `column "id"`},
		{`{"before":null,"op":"d"}`, "23502", `column "id"`},
		{`{"before":{"id":0},"after":{"id":9,"v":-1},"op":"u"}`, "23514", `check constraint "sane"`},
		{`{"after":{"id":9,"v":7},"op":"c"}`, "22012", "division by zero"},
	} {
		name := fmt.Sprint("t", i)
		f.send(append(append(creates(name, 0, 0, 3), parseRecord(name, 0, c.value)), creates(name, 0, 3, 5)...)...)
		f.expect(fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, v int NOT NULL, s varchar(3) DEFAULT '', CONSTRAINT sane CHECK (v >= 0 AND 1 / (v - 7) < 9))
			WITH (topic = '%[1]s', format = 'debezium', decimal_mode = 'string')`, name))
		f.expectError("REFRESH TABLE "+name, c.code, name+" cannot apply "+name+" partition 0 offset 3: ", c.cause)
		if got := f.run("SELECT count(*), sum(id) FROM " + name); got[:len("WARNING")] != "WARNING" || got[len(got)-len("\n3|3\n"):] != "\n3|3\n" {
			t.Errorf("%s: the stopped table reads as %q", c.value, got)
		}
		f.expect(fmt.Sprintf(`ALTER TABLE %s SET (start = '0:4'); REFRESH TABLE %[1]s; SELECT count(*), sum(id) FROM %[1]s`, name), "5|10")
	}
	f.send(creates("healthy", 0, 1, 2)...)
	f.expect(`REFRESH TABLE healthy; SELECT count(*) FROM healthy`, "2")
}
