package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// inertOptions are the table properties of Hologres and its kin that say how to store or place rows.
// None can change a result, so a definition written for those systems runs here as it is.
var inertOptions = []string{
	"base_table_cdc_format", "binlog_level", "binlog_ttl", "compresslevel", "dictionary_encoding_columns",
	"event_time_column", "fillfactor", "segment_key", "shard_count", "table_group",
}

// indexOptions are the properties that stand for indexes, which every kind of stored table takes.
var indexOptions = []string{"bitmap_columns", "vectors"}

// unsupportedOptions are properties of those systems that would change results.
var unsupportedOptions = []string{
	"auto_refresh_partition_active_time", "partition_key_time_format", "state_time_to_live_in_seconds",
}

// CheckOptions looks at every option that is not among the known ones, which the caller checks itself.
// One that has no counterpart in tarn and cannot change a result is reported to notice, which may be nil.
// Any other is an error that names it.
func CheckOptions(options map[string]string, known []string, notice func(*sqlerr.Error)) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch {
		case slices.Contains(known, name), slices.Contains(indexOptions, name):
		case slices.Contains(unsupportedOptions, name):
			return sqlerr.Unsupported("option %q", name)
		case !slices.Contains(inertOptions, name):
			err := sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", name)
			if len(known) > 0 {
				err = err.WithHint("This kind of table takes %s.", strings.Join(known, ", "))
			}
			return err
		case notice != nil:
			notice(sqlerr.New(sqlerr.SuccessfulCompletion, "option %q has no effect in tarn", name))
		}
	}
	return nil
}
