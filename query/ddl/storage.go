package ddl

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/settings"
)

// The options that say how a table is stored go to its Storage, and not to its Options. They touch no row: compaction
// rewrites the segments that are not as their table now wants them.

const (
	appendOnlyOption  = "appendonly"
	compressionOption = "compresstype"
	bucketsOption     = "bucketnum"
	clusteringOption  = "clustering_key"
)

// storageProperty is one such option.
type storageProperty struct {
	set func(table *catalog.Table, value string) error
	// byDefault is the value that RESET gives.
	byDefault string
}

var storageProperties = map[string]storageProperty{
	appendOnlyOption:          {setAppendOnly, "true"},
	bucketsOption:             {setBuckets, "default"},
	clusteringOption:          {setClustering, ""},
	compressionOption:         {setCompression, "none"},
	parse.DistributionOption:  {setDistribution, ""},
	parse.OrientationOption:   {setOrientation, "column"},
	"publish":                 {setPublish, "none"},
	"publish_interval":        {setPublishInterval, "default"},
	"publish_location":        {setPublishLocation, ""},
	"publish_paused":          {setPublishPaused, "false"},
	"publish_retention":       {setPublishRetention, "default"},
	storageModeOption:         {checkStorageMode, "hot"},
	tablespaceOption:          {checkTablespaceOption, catalog.LocalTablespace.Name},
	parse.TableFormatOption:   {setTableFormat, "column"},
	"time_to_live_in_seconds": {setTimeToLive, "0"},
}

// takeStorageOptions moves the storage options out of a list.
func takeStorageOptions(given map[string]string) map[string]string {
	taken := map[string]string{}
	maps.Copy(taken, given)
	maps.DeleteFunc(taken, func(name, _ string) bool { return storageProperties[name].set == nil })
	maps.DeleteFunc(given, func(name, _ string) bool { return storageProperties[name].set != nil })
	return taken
}

// create puts a new table in the catalog, with its WITH list.
func (e *Env) create(table *catalog.Table, options []*pg.Node, likes ...likeness) error {
	storage, err := e.setOptions(table, options)
	if err != nil {
		return err
	}
	for _, l := range likes {
		l.lend(storage)
	}
	e.addDefaultFormat(storage)
	e.addDefaultPlace(table, storage)
	if table.Kind != catalog.Source || len(table.Columns) > 0 {
		if err := e.setStorage(table, storage); err != nil {
			return err
		}
		return e.put(table)
	}
	// The options may name columns that the table is yet to take from its messages.
	if err := e.put(table); err != nil {
		return err
	}
	table = e.catalog().Table(table.ID).Clone()
	if err := cmp.Or(e.setStorage(table, storage), e.settleStorage(table)); err != nil {
		return err
	}
	return e.annotate(table)
}

// addDefaultFormat adds the session's format to the storage options of a new table, unless they choose a model.
func (e *Env) addDefaultFormat(given map[string]string) {
	switch appendOnly, _ := settings.ParseBool(given[appendOnlyOption]); {
	case given[parse.OrientationOption] != "" || given[parse.TableFormatOption] != "":
	case appendOnly:
		given[parse.OrientationOption] = catalog.RowWise.String()
	default:
		given[parse.TableFormatOption] = e.Settings.TableFormat
	}
}

// setStorage applies some storage options together.
func (e *Env) setStorage(table *catalog.Table, given map[string]string) error {
	s, was := &table.Storage, table.Storage
	has := func(name string) bool { _, ok := given[name]; return ok }
	if has(parse.OrientationOption) && has(parse.TableFormatOption) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "FORMAT and the option orientation both choose a storage model").WithHint("Give only one.")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := storageProperties[name].set(table, given[name]); err != nil {
			return sqlerr.Prefix(err, "option %s", name)
		}
	}
	if err := e.setPlace(table, given); err != nil {
		return err
	}
	if strings.EqualFold(given[parse.TableFormatOption], magmaFormat) && !has(parse.DistributionOption) && !s.Distributed() {
		if first := slices.IndexFunc(table.Visible(), hasEquality); first >= 0 {
			s.Distribution = []catalog.ColumnID{table.Columns[first].ID}
		}
	}
	switch {
	case s.Distributed():
		s.Buckets = cmp.Or(s.Buckets, e.Settings.Buckets)
	case was.Distributed() && !has(bucketsOption):
		s.Buckets = 0
	}
	if !has(compressionOption) && !slices.Contains(s.Model.Compressions(), s.Compression) {
		e.notify("%s is no longer compressed with %s, which orientation %s lacks", e.describe(table), s.Compression, s.Model)
		s.Compression = catalog.Uncompressed
	}
	if s.TimeToLive > 0 && s.TimeToLive != was.TimeToLive {
		e.announceExpiry(table)
	}
	return nil
}

// settleStorage takes dropped columns out of a new or altered table's keys, and checks that its storage can be had.
func (e *Env) settleStorage(table *catalog.Table) error {
	s := &table.Storage
	dropped := func(id catalog.ColumnID) bool { return table.Ordinal(id) < 0 }
	if slices.ContainsFunc(s.Distribution, dropped) {
		e.notify("%s loses a column of its distribution key, and is now distributed randomly", e.describe(table))
		s.Distribution, s.Buckets = nil, 0
	}
	s.Clustering = slices.DeleteFunc(slices.Clone(s.Clustering), func(c catalog.ClusterColumn) bool { return dropped(c.ID) })
	return cmp.Or(checkStorage(table), e.checkPublication(table))
}

// checkStorage refuses the options that do not go together.
func checkStorage(table *catalog.Table) error {
	s := &table.Storage
	if codecs := s.Model.Compressions(); !slices.Contains(codecs, s.Compression) {
		err := sqlerr.New(sqlerr.InvalidParameterValue, "orientation %s does not take compresstype %s", s.Model, s.Compression)
		if s.Model == catalog.Columnar {
			return err.WithHint("It chooses an encoding for each column by itself. Leave compresstype out, or choose orientation row, parquet or orc.")
		}
		return err.WithHint("It takes %s.", spellChoices(codecs))
	}
	return nil
}

func (e *Env) notify(format string, args ...any) {
	e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, format, args...))
}

// announceExpiry names the tables and views that follow a table's deletes.
func (e *Env) announceExpiry(table *catalog.Table) {
	var names []string
	for _, dependent := range withDependents(e.catalog(), e.catalog().Dependents(table.ID)) {
		names = append(names, e.describe(dependent))
	}
	if names != nil {
		e.notify("rows that expire from %s will also leave %s", e.describe(table), strings.Join(names, ", "))
	}
}

func spellChoices[T interface{ String() string }](choices []T) string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = choice.String()
	}
	return strings.Join(names, ", ")
}

func invalidValue(value, wanted string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value %q", value).WithHint("It takes %s.", wanted)
}

// choose returns the choice that a value names, in any case.
func choose[T interface{ String() string }](value string, choices []T) (chosen T, err error) {
	i := slices.IndexFunc(choices, func(choice T) bool { return strings.EqualFold(choice.String(), value) })
	if i < 0 {
		return chosen, invalidValue(value, spellChoices(choices))
	}
	return choices[i], nil
}

// setAppendOnly changes nothing: no segment is ever written twice, and every table takes updates.
func setAppendOnly(_ *catalog.Table, value string) error {
	if _, ok := settings.ParseBool(value); !ok {
		return invalidValue(value, "true, false")
	}
	return nil
}

func setOrientation(table *catalog.Table, value string) (err error) {
	// Hologres keeps such a table twice, for scans and for look-ups. The columnar model serves both.
	if both := strings.ToLower(strings.ReplaceAll(value, " ", "")); both == "row,column" || both == "column,row" {
		value = catalog.Columnar.String()
	}
	table.Storage.Model, err = choose(value, catalog.Models)
	return err
}

// magmaFormat is the columnar model, distributed by the first column unless the statement says otherwise.
const magmaFormat = "magmaap"

// tableFormats has the values of FORMAT and of default_table_format.
var tableFormats = map[string]catalog.Model{
	"column": catalog.Columnar, magmaFormat: catalog.Columnar, "row": catalog.RowWise, "appendonly": catalog.RowWise, "ao": catalog.RowWise,
	"parquet": catalog.Parquet, "orc": catalog.ORC, remoteFormat: catalog.ORC,
}

func setTableFormat(table *catalog.Table, value string) error {
	model, known := tableFormats[strings.ToLower(value)]
	if !known {
		return invalidValue(value, strings.Join(slices.Sorted(maps.Keys(tableFormats)), ", "))
	}
	table.Storage.Model = model
	return nil
}

func setCompression(table *catalog.Table, value string) (err error) {
	table.Storage.Compression, err = choose(value, []catalog.Compression{
		catalog.Uncompressed, catalog.Snappy, catalog.Zlib, catalog.Gzip, catalog.LZ4, catalog.Zstd,
	})
	return err
}

func setBuckets(table *catalog.Table, value string) error {
	n, err := strconv.Atoi(value)
	if value != "default" && (err != nil || n < 1 || n > catalog.MaxBuckets) {
		return invalidValue(value, "an integer from 1 to "+strconv.Itoa(catalog.MaxBuckets))
	}
	table.Storage.Buckets = n
	return nil
}

func setTimeToLive(table *catalog.Table, value string) error {
	const longest = math.MaxInt64 / int64(time.Second)
	seconds, err := strconv.ParseInt(value, 10, 64)
	if err != nil || seconds < 0 || seconds > longest {
		return invalidValue(value, "a number of seconds up to "+strconv.FormatInt(longest, 10)+", or 0 for never")
	}
	table.Storage.TimeToLive = time.Duration(seconds) * time.Second
	return nil
}

func setDistribution(table *catalog.Table, value string) error {
	columns, err := readKeyColumns(table, value, false)
	table.Storage.Distribution = nil
	for _, c := range columns {
		table.Storage.Distribution = append(table.Storage.Distribution, c.ID)
	}
	return err
}

func setClustering(table *catalog.Table, value string) (err error) {
	table.Storage.Clustering, err = readKeyColumns(table, value, true)
	return err
}

func hasEquality(c catalog.Column) bool { return c.Type.Kind != types.JSON }

// keyItem is a name, quoted or bare, with an optional direction, and the comma or the end that follows.
var keyItem = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^",:\s]+))\s*(?::\s*((?i)asc|desc)\s*)?(,|$)`)

// readKeyColumns reads a list like a,b:desc,"C".
func readKeyColumns(table *catalog.Table, list string, ordered bool) (columns []catalog.ClusterColumn, _ error) {
	for rest, more := list, strings.TrimSpace(list) != ""; more; {
		item := keyItem.FindStringSubmatch(rest)
		if item == nil || item[3] != "" && !ordered {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a list of columns", list)
		}
		rest, more = rest[len(item[0]):], item[4] != ""
		name := item[2]
		if table.OrdinalOf(name) < 0 {
			name = cmp.Or(strings.ReplaceAll(item[1], `""`, `"`), strings.ToLower(name))
		}
		i, err := ordinalOf(table, name)
		if err != nil {
			return nil, err
		}
		if !hasEquality(table.Columns[i]) {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "column %q has type json, which has no equality", name).WithHint("Use jsonb.")
		}
		id := table.Columns[i].ID
		if slices.ContainsFunc(columns, func(c catalog.ClusterColumn) bool { return c.ID == id }) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice", name)
		}
		columns = append(columns, catalog.ClusterColumn{ID: id, Descending: strings.EqualFold(item[3], "desc")})
	}
	return columns, nil
}
