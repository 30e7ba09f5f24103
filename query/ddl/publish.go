package ddl

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/settings"
)

func setPublish(table *catalog.Table, value string) error {
	switch s := &table.Storage; strings.ToLower(value) {
	case "none":
		s.Publish, s.Publication = "", catalog.Publication{}
	case "iceberg":
		s.Publish = "iceberg"
	default:
		return invalidValue(value, "iceberg, none")
	}
	return nil
}

// setPublishLocation gives each place one spelling, as far as it can.
func setPublishLocation(table *catalog.Table, value string) error {
	if value != "" {
		if _, rest, isURL := strings.Cut(value, "://"); isURL && strings.ContainsAny(rest, "@?#") {
			return sqlerr.New(sqlerr.InvalidParameterValue, "a location takes no credentials and no query")
		}
		store, err := objstore.Open(value, objstore.Options{})
		if err != nil {
			return err
		}
		if value = strings.TrimRight(value, "/"); !store.Remote() {
			value = filepath.Clean("/" + strings.TrimPrefix(value, "file:"))
		}
	}
	table.Storage.Publication.Location = value
	return nil
}

func setPublishInterval(table *catalog.Table, value string) (err error) {
	table.Storage.Publication.Interval, err = publishDuration(value)
	return err
}

func setPublishRetention(table *catalog.Table, value string) (err error) {
	table.Storage.Publication.Retention, err = publishDuration(value)
	return err
}

func publishDuration(value string) (time.Duration, error) {
	if value == "default" {
		return 0, nil
	}
	duration, ok := option.Duration(value)
	if !ok || duration < time.Millisecond {
		return 0, invalidValue(value, "an interval of at least a millisecond, such as '10 seconds'")
	}
	return duration, nil
}

func setPublishPaused(table *catalog.Table, value string) error {
	paused, ok := settings.ParseBool(value)
	if table.Storage.Publication.Paused = paused; !ok {
		return invalidValue(value, "true, false")
	}
	return nil
}

// checkPublication asks for tarn_attach whenever tarn would start to write somewhere.
func (e *Env) checkPublication(table *catalog.Table) error {
	s := &table.Storage
	switch {
	case s.Publish == "" && s.Publication == catalog.Publication{}:
		return nil
	case s.Publish == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, "the options publish_location, publish_interval, publish_retention and publish_paused need publish = 'iceberg'")
	case s.Model != catalog.Parquet:
		return sqlerr.New(sqlerr.InvalidParameterValue, "publish = 'iceberg' needs orientation parquet, not %s", s.Model)
	case s.Publication.Location == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, "publish = 'iceberg' needs the option publish_location").
			WithHint("It is the Iceberg table's own folder: an absolute path, or s3://bucket/path.")
	case e.isTemporary(table.Schema):
		return sqlerr.Unsupported("publishing a temporary table")
	}
	var was catalog.Publication
	if old := e.catalog().Table(table.ID); old != nil {
		was = old.Storage.Publication
	}
	if was.Location == s.Publication.Location && (!was.Paused || s.Publication.Paused) {
		return nil
	} else if err := e.checkAttach("a lake"); err != nil {
		return err
	}
	for _, other := range e.catalog().Tables() {
		if other.ID != table.ID && other.Storage.Publication.Location == s.Publication.Location {
			return sqlerr.New(sqlerr.ObjectInUse, "%q is already published at %s", other.Name, s.Publication.Location)
		}
	}
	return nil
}
