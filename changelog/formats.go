package changelog

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/changelog/arrowlog"
	"github.com/tarndb/tarn/changelog/canal"
	"github.com/tarndb/tarn/changelog/debezium"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/maxwell"
	"github.com/tarndb/tarn/changelog/plain"
	"github.com/tarndb/tarn/changelog/registry"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The options that every source table takes.
const (
	TopicOption  = "topic"
	FormatOption = "format"
	StartOption  = "start"
)

// Format is a wire format, as one table reads it.
type Format struct {
	// Options lists those that the format takes besides topic, format and start.
	Options []string
	// Retracts says that records can take rows out of a table that has no key.
	Retracts bool

	newDecoder func(*catalog.Table, *format.Env) (format.Decoder, error)
	env        *format.Env
}

// valueOptions returns those of every format that sends rows one by one, and some more.
func valueOptions(more ...string) []string {
	return append(more, assign.DecimalModeOption, assign.TimeUnitOption, assign.BinaryModeOption, format.TimeZoneOption, format.SourceTableOption)
}

var formats = map[string]Format{
	"debezium": {
		Options:  valueOptions(format.FollowSchemaOption, format.ReplicaIdentityOption, format.NullDefaultsOption, format.SnapshotsOption, format.SchemaRegistryOption),
		Retracts: true, newDecoder: debezium.NewDecoder,
	},
	"avro": {
		Options:    valueOptions(format.FollowSchemaOption, format.ReplicaIdentityOption, format.SchemaRegistryOption, format.AvroSchemaOption),
		newDecoder: plain.NewAvro,
	},
	"json":    {Options: valueOptions(format.FollowSchemaOption, format.ReplicaIdentityOption), newDecoder: plain.NewJSON},
	"canal":   {Options: valueOptions(format.FollowSchemaOption), Retracts: true, newDecoder: canal.NewDecoder},
	"maxwell": {Options: valueOptions(), Retracts: true, newDecoder: maxwell.NewDecoder},
	"tarn":    {Retracts: true, newDecoder: arrowlog.NewDecoder},
}

// FormatOf returns the format that a table's options name. Its decoders reach no schema registry.
func FormatOf(table *catalog.Table) (Format, error) {
	name, given := table.Options[FormatOption]
	found, ok := formats[strings.ToLower(name)]
	err := sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", FormatOption, name)
	if address, names := table.Options[format.SchemaRegistryOption]; ok {
		if found.env = new(format.Env); names {
			return found, registry.CheckURL(address)
		}
		return found, nil
	} else if !given {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "a table with a topic needs the option %q", FormatOption)
	}
	return Format{}, err.WithHint("The formats are %s.", strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
}

// formatOf is FormatOf for decoders that are to read the table's topic.
func (c *Cluster) formatOf(table *catalog.Table) (Format, error) {
	found, err := FormatOf(table)
	if err == nil && slices.Contains(found.Options, format.SchemaRegistryOption) {
		if client := c.config.Registry.Open(table.Options[format.SchemaRegistryOption]); client.URL != "" {
			found.env.Schemas = client
		}
	}
	return found, err
}

// NewDecoder returns a decoder for one goroutine.
func (f Format) NewDecoder(table *catalog.Table) (format.Decoder, error) {
	return f.newDecoder(table, f.env)
}
