package format

import (
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Options says how to read the values of one column where a message has no schema to tell.
type Options struct {
	Decimal DecimalMode
	// TimeUnit is what a number in a time column counts, or 0 if that is not known.
	TimeUnit time.Duration
	Binary   BinaryMode
}

// DecimalMode is what a string in a numeric column holds.
type DecimalMode uint8

// The decimal modes. The zero value says that none was declared.
const (
	DecimalDigits DecimalMode = iota + 1 // the number written out
	DecimalBase64                        // the coefficient, at the column's scale, in two's complement
)

// BinaryMode is how a string holds bytes.
type BinaryMode uint8

// The binary modes. The zero value says that none was declared.
const (
	BinaryBase64 BinaryMode = iota + 1
	BinaryBase64URL
	BinaryHex
)

// The names of the options.
const (
	DecimalModeOption = "decimal_mode"
	TimeUnitOption    = "time_unit"
	BinaryModeOption  = "binary_mode"
)

// Modes are named as in Debezium's decimal.handling.mode and binary.handling.mode.
var (
	decimalModes = map[string]DecimalMode{"precise": DecimalBase64, "string": DecimalDigits, "double": DecimalDigits}
	binaryModes  = map[string]BinaryMode{"bytes": BinaryBase64, "base64": BinaryBase64, "base64-url-safe": BinaryBase64URL, "hex": BinaryHex}
	timeUnits    = map[string]time.Duration{
		"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
		"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
	}
)

// ParseOptions returns the options of each column of a table. An option is a value for every column, or a
// list in which some items are for one: 'us, created:ms'.
func ParseOptions(table *catalog.Table) ([]Options, error) {
	options := make([]Options, len(table.Columns))
	err := parseOption(table, DecimalModeOption, decimalModes, "precise, string and double", func(i int) *DecimalMode { return &options[i].Decimal })
	if err == nil {
		err = parseOption(table, TimeUnitOption, timeUnits, "s, ms, us and ns", func(i int) *time.Duration { return &options[i].TimeUnit })
	}
	if err == nil {
		err = parseOption(table, BinaryModeOption, binaryModes, "base64, base64-url-safe and hex", func(i int) *BinaryMode { return &options[i].Binary })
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
