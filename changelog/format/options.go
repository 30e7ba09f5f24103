package format

import (
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The options of formats, besides those that package assign names.
const (
	// SourceTableOption chooses among several tables on one topic.
	SourceTableOption = "source_table"
	// FollowSchemaOption makes a table's columns follow the schema of its messages.
	FollowSchemaOption    = "follow_schema"
	SchemaRegistryOption  = "schema_registry"
	AvroSchemaOption      = "avro_schema"
	TimeZoneOption        = "time_zone"
	ReplicaIdentityOption = "replica_identity"
	// NullDefaultsOption says what to do with a default that may have been NULL.
	NullDefaultsOption = "null_defaults"
	// SnapshotsOption says what a new snapshot does to the rows of a table with no key.
	SnapshotsOption = "snapshots"
)

// Modes are named as in Debezium's decimal.handling.mode and binary.handling.mode.
var (
	decimalModes = map[string]assign.DecimalMode{"precise": assign.DecimalBase64, "string": assign.DecimalDigits, "double": assign.DecimalDigits}
	binaryModes  = map[string]assign.BinaryMode{"bytes": assign.BinaryBase64, "base64": assign.BinaryBase64, "base64-url-safe": assign.BinaryBase64URL, "hex": assign.BinaryHex}
	timeUnits    = map[string]time.Duration{
		"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
		"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
	}
)

// ParseOptions returns the options of each column of a table. An option is a value for every column, or a
// list in which some items are for one: 'us, created:ms'.
func ParseOptions(table *catalog.Table) ([]assign.Options, error) {
	options := make([]assign.Options, len(table.Columns))
	err := parseOption(table, assign.DecimalModeOption, decimalModes, "precise, string and double", func(i int) *assign.DecimalMode { return &options[i].Decimal })
	if err == nil {
		err = parseOption(table, assign.TimeUnitOption, timeUnits, "s, ms, us and ns", func(i int) *time.Duration { return &options[i].TimeUnit })
	}
	if err == nil {
		err = parseOption(table, assign.BinaryModeOption, binaryModes, "base64, base64-url-safe and hex", func(i int) *assign.BinaryMode { return &options[i].Binary })
	}
	if name, given := table.Options[TimeZoneOption]; given && err == nil {
		var zone *time.Location
		zone, err = datetime.LoadZone(name)
		for i := range options {
			options[i].Zone = zone
		}
	}
	return options, err
}

func parseOption[T comparable](table *catalog.Table, option string, values map[string]T, choices string, field func(column int) *T) error {
	text, given := table.Options[option]
	if !given {
		return nil
	}
	var general, unset T
	for item := range strings.SplitSeq(text, ",") {
		colon := strings.LastIndexByte(item, ':')
		word := strings.TrimSpace(item[colon+1:])
		value, ok := values[strings.ToLower(word)]
		if !ok {
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", option, word).WithHint("The choices are %s.", choices)
		}
		if colon < 0 {
			general = value
			continue
		}
		name := strings.TrimSpace(item[:colon])
		i := table.OrdinalOf(name)
		if i < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q named in option %q does not exist", name, option)
		}
		*field(i) = value
	}
	for i := range table.Columns {
		if *field(i) == unset {
			*field(i) = general
		}
	}
	return nil
}
