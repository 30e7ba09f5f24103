package warehouse

import (
	"context"
	"errors"
	"strings"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Located names the place of an error from reading a lake, and gives it a SQLSTATE.
func Located(err error, place string) error {
	switch _, coded := errors.AsType[*sqlerr.Error](err); {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case coded:
		return sqlerr.Prefix(err, "%s", place)
	case errors.Is(err, objstore.ErrGone):
		return sqlerr.New(sqlerr.UndefinedFile, "%s: %w", place, err)
	default:
		return sqlerr.New(sqlerr.IOError, "%s: %w", place, err)
	}
}

func (s *source) located(err error) error {
	switch {
	case err == nil:
		return nil
	case sqlerr.Is(err, sqlerr.UndefinedTable):
		return sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", s.blank.LakeName()).WithDetail("%v", err)
	}
	return Located(err, "lake table "+s.blank.LakeName())
}

// checkNames keeps a name from leading out of the folder that it is looked for in.
func checkNames(names ...string) error {
	for _, name := range names {
		if name == "." || name == ".." || strings.ContainsAny(name, `/\`) {
			return sqlerr.New(sqlerr.InvalidName, "%q cannot be the name of a schema or table in a lake", name)
		}
	}
	return nil
}
