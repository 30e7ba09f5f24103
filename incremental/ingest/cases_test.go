package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/twmb/franz-go/pkg/kgo"
)

// TestCases runs the files in testdata, once straight through and once with a restart before each batch.
//
//	topic name=T partitions=N      makes a topic
//	produce topic=T [partition=P]  sends a batch: a line is VALUE, or KEY => VALUE [@ HEADER=VALUE], and an empty part is null
//	sql                            runs statements, and shows their notices, rows and first error
//
// In a record, <FF> is that byte, and <FLOATS> is 1536 numbers.
func TestCases(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		t.Run(fmt.Sprint("restarts=", restarts), func(t *testing.T) {
			datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
				f := newFixture(t)
				datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string { return f.direct(t, d, restarts) })
			})
		})
	}
}

func (f *fixture) direct(t *testing.T, d *datadriven.TestData, restarts bool) string {
	var topic string
	var number int
	switch d.Cmd {
	case "sql":
		return f.run(d.Input)
	case "topic":
		d.ScanArgs(t, "name", &topic)
		d.ScanArgs(t, "partitions", &number)
		f.createTopic(topic, int32(number))
	case "produce":
		d.ScanArgs(t, "topic", &topic)
		d.MaybeScanArgs(t, "partition", &number)
		if restarts {
			f.restart()
		}
		var records []*kgo.Record
		for line := range strings.Lines(d.Input) {
			records = append(records, parseRecord(topic, int32(number), line))
		}
		f.send(records...)
	default:
		t.Fatalf("%s: unknown directive %s", d.Pos, d.Cmd)
	}
	return ""
}

var recordMacros = strings.NewReplacer("<FF>", "\xff", "<FLOATS>", strings.Repeat("0.5,", 1535)+"0.5")

func parseRecord(topic string, partition int32, line string) *kgo.Record {
	orNull := func(text string) []byte {
		if text = strings.TrimSpace(text); text == "" {
			return nil
		}
		return []byte(text)
	}
	record := &kgo.Record{Topic: topic, Partition: partition}
	line, header, hasHeader := strings.Cut(recordMacros.Replace(line), " @ ")
	if name, value, _ := strings.Cut(header, "="); hasHeader {
		record.Headers = []kgo.RecordHeader{{Key: "other", Value: []byte("x")}, {Key: name, Value: orNull(value)}}
	}
	if key, value, hasKey := strings.Cut(line, "=>"); hasKey {
		record.Key, line = orNull(key), value
	}
	record.Value = orNull(line)
	return record
}
