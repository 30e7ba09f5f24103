package ddl

// A table is cold if it is in a tablespace other than the data directory, so storage_mode is another way to choose one.

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/parse"
)

const (
	tablespaceOption  = "tablespace"
	storageModeOption = "storage_mode"
	// remoteFormat is the ORC model, in a tablespace.
	remoteFormat = "s3"
)

// withTablespace adds a TABLESPACE clause, if there is one, to a WITH list.
func withTablespace(options []*pg.Node, name string) []*pg.Node {
	if name == "" {
		return options
	}
	return append(options[:len(options):len(options)], pg.MakeSimpleDefElemNode(tablespaceOption, pg.MakeStrNode(name), -1))
}

// These two options are applied together, by setPlace.
func checkTablespaceOption(*catalog.Table, string) error { return nil }

func checkStorageMode(_ *catalog.Table, value string) error {
	if !strings.EqualFold(value, "cold") && !strings.EqualFold(value, "hot") {
		return invalidValue(value, "hot, cold")
	}
	return nil
}

// isPlaced reports whether a table goes where the defaults say. A mirror is there to be quick, and so stays hot.
func isPlaced(t *catalog.Table) bool {
	return t.Kind.Stored() && t.Kind != catalog.State && t.Owner == 0 && t.Mirrors == 0 && !bind.IsTemporary(t.Schema)
}

// defaultTablespace returns the name of the session's default, or else of the database's.
func (e *Env) defaultTablespace() string {
	space, _ := e.catalog().DefaultTablespace()
	return cmp.Or(e.Settings.Tablespace, space.Name, catalog.LocalTablespace.Name)
}

// addDefaultPlace adds the default tablespace to the storage options of a new table, unless they choose a place.
func (e *Env) addDefaultPlace(table *catalog.Table, given map[string]string) {
	_, named := given[tablespaceOption]
	if _, moded := given[storageModeOption]; !named && !moded && isPlaced(table) {
		given[tablespaceOption] = e.defaultTablespace()
	}
}

// setPlace gives a table the tablespace that its storage options ask for, if they do.
func (e *Env) setPlace(table *catalog.Table, given map[string]string) (err error) {
	name, named := given[tablespaceOption]
	mode, moded := given[storageModeOption]
	cold, local := strings.EqualFold(mode, "cold"), catalog.LocalTablespace.Name
	switch {
	case named && moded && cold == (name == local):
		return sqlerr.New(sqlerr.InvalidParameterValue, "storage_mode %q does not go with tablespace %q", mode, name).WithHint("Give only one.")
	case named:
	case cold && table.Storage.Tablespace == "":
		if name, err = e.coldTablespace(); err != nil {
			return err
		}
	case moded && !cold:
		name = local
	default:
		name = cmp.Or(table.Storage.Tablespace, local)
	}
	if strings.EqualFold(given[parse.TableFormatOption], remoteFormat) && name == local && isPlaced(table) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "format s3 needs a tablespace other than %s", local).
			WithHint("Add a TABLESPACE clause, or give the database one with ALTER DATABASE %s SET TABLESPACE.", catalog.OwnDatabase.Name)
	}
	if name == cmp.Or(table.Storage.Tablespace, local) {
		return nil
	}
	space, err := e.usableTablespace(name)
	table.Storage.Tablespace = space.Stored()
	return err
}

// coldTablespace returns the tablespace that storage_mode 'cold' means: the default one, or else the only one.
func (e *Env) coldTablespace() (string, error) {
	all := e.catalog().Tablespaces()
	switch name := e.defaultTablespace(); {
	case name != catalog.LocalTablespace.Name:
		return name, nil
	case len(all) == 1:
		return all[0].Name, nil
	case len(all) == 0:
		return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "storage_mode 'cold' needs a tablespace, and there is none").
			WithHint("Make one with CREATE TABLESPACE name LOCATION 's3://bucket/path'.")
	}
	return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "storage_mode 'cold' could mean any of %d tablespaces", len(all)).
		WithHint("Name one in a TABLESPACE clause, or set default_tablespace.")
}

// usableTablespace returns a tablespace that the statement's role may put tables in. Any role may use the database's default.
func (e *Env) usableTablespace(name string) (catalog.Tablespace, error) {
	space, missing := e.tablespace(name)
	if missing != nil {
		return space, missing
	} else if space.Default || space.ID == catalog.LocalTablespace.ID {
		return space, nil
	}
	return space, e.access().Check(e.User, space.Object(), catalog.Create)
}
