package incremental

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/parse"
)

// A partition is the rows that have one value of the partition key, and is known by that value's text. It needs no
// storage of its own.

// keyFormat is a value of partition_key_time_format. In each, keys sort as the times that they denote do.
type keyFormat struct {
	layout string
	// period is the longest that a partition covers.
	period time.Duration
}

const day = 24 * time.Hour

var keyFormats = map[string]keyFormat{
	"YYYYMMDDHH24": {"2006010215", time.Hour}, "YYYY-MM-DD-HH24": {"2006-01-02-15", time.Hour}, "YYYY-MM-DD_HH24": {"2006-01-02_15", time.Hour},
	"YYYYMMDD": {"20060102", day}, "YYYY-MM-DD": {time.DateOnly, day},
	"YYYYMM": {"200601", 31 * day}, "YYYY-MM": {"2006-01", 31 * day}, "YYYY": {"2006", 366 * day},
}

// start returns the time at which a partition begins, or false if its key denotes none.
func (f keyFormat) start(key string, zone *time.Location) (time.Time, bool) {
	start, err := time.ParseInLocation(f.layout, key, zone)
	return start, err == nil && f.layout != "" && len(key) == len(f.layout)
}

func (f keyFormat) suits(t types.Type) bool {
	switch {
	case t.Is(types.Int4), t.Is(types.Int8):
		return !strings.Contains(f.layout, "-")
	case t.Is(types.Date):
		return f.layout == time.DateOnly
	}
	return t.Is(types.Text) || t.Is(types.Varchar)
}

// partitioning is what a table's options say of its partitions.
type partitioning struct {
	format keyFormat
	// activeTime is how long after its start a partition freezes, or 0 if none does.
	activeTime time.Duration
}

func (p partitioning) freezes() bool { return p.activeTime > 0 }

func partitioningOf(t *catalog.Table) (p partitioning, err error) {
	name, hasFormat := t.Options[optionFormat]
	activeTime, freezes := t.Options[optionActiveTime]
	switch {
	case !hasFormat && !freezes:
		return p, nil
	case t.PartitionKey == 0:
		return p, sqlerr.New(sqlerr.InvalidParameterValue, "options %q and %q are for a table with LOGICAL PARTITION BY LIST", optionFormat, optionActiveTime)
	case !hasFormat:
		return p, sqlerr.New(sqlerr.InvalidParameterValue, "option %q needs the option %q", optionActiveTime, optionFormat)
	}
	var ok bool
	if p.format, ok = keyFormats[strings.ToUpper(name)]; !ok {
		return p, invalidOption(optionFormat, name, "It is one of "+strings.Join(slices.Sorted(maps.Keys(keyFormats)), ", ")+".")
	}
	if key := t.Column(t.PartitionKey); !p.format.suits(key.Type) {
		return p, sqlerr.New(sqlerr.DatatypeMismatch, "partition key %q of type %s cannot have the format %s", key.Name, key.Type, name).
			WithHint("Text takes any format, an integer those that are all digits, and a date YYYY-MM-DD.")
	}
	if freezes {
		if p.activeTime, ok = option.Duration(activeTime); !ok || p.activeTime <= p.format.period {
			return p, invalidOption(optionActiveTime, activeTime, "It is an interval that is longer than one partition, and counts from the partition's start.")
		}
	}
	return p, nil
}

// isFrozen reports whether a partition has frozen. One whose key denotes no time never does.
func (v *view) isFrozen(key string, frozenUpTo int64) bool {
	start, ok := v.format.start(key, v.zone)
	return ok && v.freezes() && start.UnixMicro() <= frozenUpTo
}

// partitionRange is the partitions from one key to another, both included.
type partitionRange struct{ first, last string }

func (r partitionRange) holds(key string) bool { return r.first <= key && key <= r.last }

// rangeOf checks a PARTITION clause.
func (v *view) rangeOf(clause *parse.Partitions) (partitionRange, error) {
	t := v.table
	if t.PartitionKey == 0 {
		return partitionRange{}, sqlerr.New(sqlerr.WrongObjectType, "dynamic table %q is not partitioned", t.Name)
	}
	key := t.Column(t.PartitionKey)
	if clause.Column != key.Name {
		return partitionRange{}, sqlerr.New(sqlerr.UndefinedColumn, "the partition key of %q is %q, not %q", t.Name, key.Name, clause.Column)
	}
	values := column.New(key.Type)
	if err := cmp.Or(codec.ParseText(values, clause.First, v.zone), codec.ParseText(values, clause.Last, v.zone)); err != nil {
		return partitionRange{}, err
	}
	encode := codec.TextEncoder(key.Type, v.zone)
	r := partitionRange{string(encode(nil, values, 0)), string(encode(nil, values, 1))}
	for _, bound := range []string{r.first, r.last} {
		if _, ok := v.format.start(bound, v.zone); !ok && v.format.layout != "" {
			return r, sqlerr.New(sqlerr.InvalidParameterValue, "partition %q does not have the format %s", bound, t.Options[optionFormat])
		}
	}
	if column.Compare(values, 0, values, 1) > 0 {
		return r, sqlerr.New(sqlerr.InvalidParameterValue, "the range of partitions begins at %q, after its end at %q", r.first, r.last)
	}
	return r, nil
}
