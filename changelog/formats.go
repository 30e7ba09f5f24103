package changelog

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/changelog/arrowlog"
	"github.com/tarndb/tarn/changelog/debezium"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/plainjson"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The options that every source table takes.
const (
	TopicOption  = "topic"
	FormatOption = "format"
	StartOption  = "start"
)

// Format is a wire format.
type Format struct {
	// Options lists those that the format takes besides topic, format and start.
	Options []string
	// Retracts says that records can take rows out of a table that has no key.
	Retracts   bool
	NewDecoder func(*catalog.Table) (format.Decoder, error)
}

var jsonOptions = []string{format.DecimalModeOption, format.TimeUnitOption, format.BinaryModeOption}

var formats = map[string]Format{
	"debezium": {Options: jsonOptions, Retracts: true, NewDecoder: debezium.NewDecoder},
	"json":     {Options: jsonOptions, NewDecoder: plainjson.NewDecoder},
	"tarn":     {Retracts: true, NewDecoder: arrowlog.NewDecoder},
}

var unsupportedFormats = []string{"avro", "canal", "maxwell"}

// FormatOf returns the format that a table's options name.
func FormatOf(table *catalog.Table) (Format, error) {
	name, given := table.Options[FormatOption]
	found, ok := formats[strings.ToLower(name)]
	var err *sqlerr.Error
	switch {
	case ok:
		return found, nil
	case !given:
		err = sqlerr.New(sqlerr.InvalidParameterValue, "a table with a topic needs the option %q", FormatOption)
	case slices.Contains(unsupportedFormats, strings.ToLower(name)):
		err = sqlerr.Unsupported("format %q", name)
	default:
		err = sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", FormatOption, name)
	}
	return Format{}, err.WithHint("The formats are %s.", strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
}
