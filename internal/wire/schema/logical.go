package schema

import (
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/types"
)

const (
	connectData  = "org.apache.kafka.connect.data."
	debeziumData = "io.debezium.data."
	debeziumTime = "io.debezium.time."
	// sourceColumn starts the parameters that Debezium's column.propagate.source.type adds.
	sourceColumn = "__debezium.source.column."
	maxPrecision = 1000
)

type logicalType struct {
	meaning Meaning
	unit    time.Duration
	column  types.Type
}

func instant(kind types.Kind, unit time.Duration) logicalType {
	if unit == time.Millisecond {
		return logicalType{Instant, unit, kind.Type().WithMod(3, 0)}
	}
	return logicalType{Instant, unit, kind.Type()}
}

func clock(unit time.Duration) logicalType { return logicalType{Clock, unit, types.Time.Type()} }

func spelled(kind types.Kind) logicalType { return logicalType{column: kind.Type()} }

// logicalTypes has the names of Kafka Connect, of Debezium and of Avro.
var logicalTypes = map[string]logicalType{
	connectData + "Decimal":   {Coefficient, 0, types.Numeric.Type()},
	connectData + "Date":      {Day, 0, types.Date.Type()},
	connectData + "Time":      clock(time.Millisecond),
	connectData + "Timestamp": instant(types.Timestamp, time.Millisecond),

	debeziumData + "VariableScaleDecimal": {Coefficient, 0, types.Numeric.Type()},
	debeziumData + "Json":                 {Document, 0, types.JSONB.Type()},
	debeziumData + "Bits":                 {Bits, 0, types.Text.Type()},
	debeziumData + "Uuid":                 spelled(types.UUID),
	debeziumData + "DoubleVector":         spelled(types.Vector),
	debeziumData + "FloatVector":          spelled(types.Vector),

	debeziumTime + "Date":                     {Day, 0, types.Date.Type()},
	debeziumTime + "Time":                     clock(time.Millisecond),
	debeziumTime + "MicroTime":                clock(time.Microsecond),
	debeziumTime + "NanoTime":                 clock(time.Nanosecond),
	debeziumTime + "Timestamp":                instant(types.Timestamp, time.Millisecond),
	debeziumTime + "MicroTimestamp":           instant(types.Timestamp, time.Microsecond),
	debeziumTime + "NanoTimestamp":            instant(types.Timestamp, time.Nanosecond),
	debeziumTime + "MicroDuration":            {Duration, time.Microsecond, types.Interval.Type()},
	debeziumTime + "NanoDuration":             {Duration, time.Nanosecond, types.Interval.Type()},
	debeziumTime + "Interval":                 spelled(types.Interval),
	debeziumTime + "ZonedTimestamp":           spelled(types.TimestampTZ),
	debeziumTime + "IsoDate":                  spelled(types.Date),
	debeziumTime + "IsoTime":                  spelled(types.Time),
	debeziumTime + "IsoTimestamp":             spelled(types.Timestamp),
	debeziumTime + "StructuredDate":           spelled(types.Date),
	debeziumTime + "StructuredTime":           spelled(types.Time),
	debeziumTime + "StructuredTimestamp":      spelled(types.Timestamp),
	debeziumTime + "StructuredZonedTimestamp": spelled(types.TimestampTZ),
	debeziumTime + "StructuredDuration":       spelled(types.Interval),

	"decimal":                {Coefficient, 0, types.Numeric.Type()},
	"uuid":                   spelled(types.UUID),
	"date":                   {Day, 0, types.Date.Type()},
	"duration":               {Period, 0, types.Interval.Type()},
	"time-millis":            clock(time.Millisecond),
	"time-micros":            clock(time.Microsecond),
	"timestamp-millis":       instant(types.TimestampTZ, time.Millisecond),
	"timestamp-micros":       instant(types.TimestampTZ, time.Microsecond),
	"timestamp-nanos":        instant(types.TimestampTZ, time.Nanosecond),
	"local-timestamp-millis": instant(types.Timestamp, time.Millisecond),
	"local-timestamp-micros": instant(types.Timestamp, time.Microsecond),
	"local-timestamp-nanos":  instant(types.Timestamp, time.Nanosecond),
}

// interpret gives a node the meaning of its Name, and of parameters as Kafka Connect names them.
func (n *Node) interpret(parameters map[string]string) {
	logical := logicalTypes[n.Name]
	n.Meaning, n.Unit, n.Declared = logical.meaning, logical.unit, logical.column
	number := func(name string) (int, bool) {
		value, err := strconv.ParseInt(parameters[name], 10, 32)
		return int(value), err == nil
	}
	switch source := strings.TrimPrefix(strings.ToLower(parameters[sourceColumn+"type"]), "_"); {
	case n.Meaning == Coefficient:
		scale, hasScale := number("scale")
		n.Scale, n.HasScale = int32(scale), hasScale
		if precision, _ := number("connect.decimal.precision"); hasScale {
			n.Declared = numeric(precision, scale)
		}
	case n.Meaning == Bits:
		n.Size, _ = number("length")
	case n.Type == String && (strings.HasPrefix(source, "numeric") || strings.HasPrefix(source, "decimal") || source == "money"):
		precision, _ := number(sourceColumn + "length")
		scale, _ := number(sourceColumn + "scale")
		if n.Declared = numeric(precision, scale); source == "money" {
			n.Declared = types.Numeric.Type()
		}
	case n.Type == Array && source == "numeric" && n.Items.Resolved().Type == String:
		n.Declared = types.Numeric.Array()
	case n.Type == String && (source == "bytea" || strings.HasSuffix(source, "blob") || strings.HasSuffix(source, "binary")):
		n.Declared = types.Bytea.Type()
	case n.Meaning == Document && source == "json":
		n.Declared = types.JSON.Type()
	}
}

func numeric(precision, scale int) types.Type {
	if precision < 1 || precision > maxPrecision || scale < 0 || scale > maxPrecision {
		return types.Numeric.Type()
	}
	return types.Numeric.Type().WithMod(precision, scale)
}
