package jsonrow

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/tarndb/tarn/changelog/internal/assign"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// schema is a Kafka Connect schema. Its defaults are not read: a null in the payload is NULL.
type schema struct {
	Field      string    `json:"field"`
	Type       string    `json:"type"`
	Name       string    `json:"name"`
	Fields     []*schema `json:"fields"`
	Items      *schema   `json:"items"`
	Parameters struct {
		Scale json.Number `json:"scale"`
	} `json:"parameters"`
}

// meaning is what a logical type makes of a number or of bytes.
type meaning uint8

const (
	itself meaning = iota
	coefficient
	day
	instant
	clock
	duration
)

const (
	connectTypes  = "org.apache.kafka.connect.data."
	debeziumTimes = "io.debezium.time."
	debeziumJSON  = "io.debezium.data.Json"
)

var logicalTypes = map[string]struct {
	meaning meaning
	unit    time.Duration
}{
	connectTypes + "Decimal":                {coefficient, 0},
	"io.debezium.data.VariableScaleDecimal": {coefficient, 0},
	connectTypes + "Date":                   {day, 0},
	connectTypes + "Time":                   {clock, time.Millisecond},
	connectTypes + "Timestamp":              {instant, time.Millisecond},
	debeziumTimes + "Date":                  {day, 0},
	debeziumTimes + "Time":                  {clock, time.Millisecond},
	debeziumTimes + "MicroTime":             {clock, time.Microsecond},
	debeziumTimes + "NanoTime":              {clock, time.Nanosecond},
	debeziumTimes + "Timestamp":             {instant, time.Millisecond},
	debeziumTimes + "MicroTimestamp":        {instant, time.Microsecond},
	debeziumTimes + "NanoTimestamp":         {instant, time.Nanosecond},
	debeziumTimes + "MicroDuration":         {duration, time.Microsecond},
	debeziumTimes + "NanoDuration":          {duration, time.Nanosecond},
}

// field returns the schema of the field that binds to a name. No schema has no fields.
func (s *schema) field(name string) *schema {
	if s == nil {
		return nil
	}
	i := assign.Find(s.Fields, func(f *schema) string {
		if f == nil {
			return ""
		}
		return f.Field
	}, name)
	if i < 0 {
		return nil
	}
	return s.Fields[i]
}

// shortName is the logical type without its package.
func (s *schema) shortName() string { return s.Name[strings.LastIndexByte(s.Name, '.')+1:] }

// maxSchemas bounds the schemas that a cache remembers. A topic has one at a time, and a few in its history.
const maxSchemas = 16

// schemaCache holds the converters for each schema, by its text, so that a schema that every message
// repeats is parsed once.
type schemaCache struct {
	build      func(*schema) []converter
	latestText []byte
	latest     []converter
	byText     map[string][]converter
}

// converters returns those for the schema that a message carries, which may be null or absent.
func (c *schemaCache) converters(value jsonscan.Value) ([]converter, error) {
	if value.Kind != jsonscan.Object {
		value.Raw = nil
	}
	if c.latest != nil && bytes.Equal(c.latestText, value.Raw) {
		return c.latest, nil
	}
	converters, known := c.byText[string(value.Raw)]
	if !known {
		var parsed *schema
		if value.Raw != nil {
			if err := json.Unmarshal(value.Raw, &parsed); err != nil {
				return nil, sqlerr.New(sqlerr.DataException, "the message's schema is not one of Kafka Connect: %w", err)
			}
		}
		if len(c.byText) == 0 || len(c.byText) == maxSchemas {
			c.byText = map[string][]converter{}
		}
		converters = c.build(parsed)
		c.byText[string(value.Raw)] = converters
	}
	c.latestText, c.latest = append(c.latestText[:0], value.Raw...), converters
	return converters, nil
}
