package warehouse

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/files"
	"github.com/tarndb/tarn/internal/lake/iceberg"
	"github.com/tarndb/tarn/internal/lake/paimon"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// formats has the values of catalog_type.
var formats = map[string]lake.Metastores{"files": files.Metastores, "iceberg": iceberg.Metastores, "paimon": paimon.Metastores}

// commonOptions are those of every external database, besides the options of its storage.
var commonOptions = []string{"catalog_type", "comment", "commit_topic", "pin_snapshots"}

// secretOptions are never shown.
var secretOptions = []string{"access_key_id", "credential", "secret_access_key", "session_token", "token"}

// IsSecret reports whether an option of an external database holds a credential.
func IsSecret(option string) bool { return slices.Contains(secretOptions, option) }

// Open opens the lake that the options of an external database describe, with no I/O.
func Open(config lake.Config) (lake.Catalog, error) {
	f, known := formats[config.Options["catalog_type"]]
	if !known {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "catalog_type must be one of %s", strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
	}
	taken := slices.Concat(commonOptions, f.Options(), objstore.OptionNames)
	for _, name := range slices.Sorted(maps.Keys(config.Options)) {
		if strings.HasPrefix(name, "dlf_") || strings.HasPrefix(name, "mc_") {
			return nil, sqlerr.Unsupported("option %q, of DLF or MaxCompute,", name).WithHint("Give warehouse, or a REST catalog's uri and token.")
		}
		if !slices.Contains(taken, name) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", name).
				WithHint("This kind of external database takes %s.", strings.Join(slices.Compact(slices.Sorted(slices.Values(taken))), ", "))
		}
	}
	return f.Open(config)
}

// Settle puts options in the form in which they are stored, and keep their meaning whatever the working directory.
func Settle(options map[string]string) (err error) {
	for _, name := range []string{"catalog_type", "metastore_type"} {
		if value, given := options[name]; given {
			options[name] = strings.ToLower(value)
		}
	}
	if value, given := options["pin_snapshots"]; given {
		pin, err := strconv.ParseBool(value)
		if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "pin_snapshots must be true or false, not %q", value)
		}
		if options["pin_snapshots"] = strconv.FormatBool(pin); pin && options["catalog_type"] != "paimon" {
			return sqlerr.Unsupported("pin_snapshots on any lake but Paimon")
		}
	}
	if folder := options["warehouse"]; folder != "" && !strings.Contains(folder, ":/") && options["metastore_type"] != "rest" {
		options["warehouse"], err = filepath.Abs(folder)
	}
	return err
}
