package pgcatalog

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/settings"
)

// The one user has every privilege, so these functions only check that the user, the object and the privilege exist.

// securable is a sort of object that privileges are held on.
type securable struct {
	function string
	// forms lists the ways in which parameters give the object.
	forms      []string
	privileges string
	// exists looks for the object whose first parameter is arg. An unknown name is an error, and an unknown OID is not.
	exists func(c call, arg int) (bool, error)
}

func init() {
	const onColumns = "select insert update references"
	nameOrOID := []string{"text", "oid"}
	for _, s := range []securable{
		{"has_table_privilege", nameOrOID, onColumns + " delete truncate trigger maintain", relationExists},
		{"has_any_column_privilege", nameOrOID, onColumns, relationExists},
		{"has_column_privilege", []string{"text, text", "text, int2", "oid, text", "oid, int2"}, onColumns, columnExists},
		{"has_schema_privilege", nameOrOID, "usage create", schemaExists},
		{"has_database_privilege", nameOrOID, "create connect temporary temp", databaseExists},
		{"has_function_privilege", []string{"oid"}, "execute", routineExists},
		{"has_type_privilege", nameOrOID, "usage", typeExists},
		{"pg_has_role", []string{"name", "oid"}, "member usage set", roleExists},
	} {
		for _, form := range s.forms {
			register(s.function+"("+form+", text) bool", s.held(0))
			register(s.function+"(name, "+form+", text) bool", s.held(1))
			register(s.function+"(oid, "+form+", text) bool", s.held(1))
		}
	}
}

// held returns the function whose object starts at parameter arg, after that of the user if there is one.
func (s securable) held(arg int) func(call) (any, error) {
	return func(c call) (any, error) {
		for privilege := range strings.SplitSeq(c.Str(len(c.Args)-1), ",") {
			privilege = strings.TrimSpace(privilege)
			word := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(privilege), " with grant option"), " with admin option")
			if !slices.Contains(strings.Fields(s.privileges), word) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, privilege)
			}
		}
		if arg > 0 {
			if exists, err := roleExists(c, 0); !exists {
				return false, err
			}
		}
		exists, err := s.exists(c, arg)
		return when(exists, true), err
	}
}

func (c call) isOID(arg int) bool { return c.Args[arg].Type.Is(types.OID) }

func relationExists(c call, arg int) (bool, error) {
	r, err := c.relation(arg)
	return r != nil, err
}

func columnExists(c call, arg int) (bool, error) {
	r, err := c.relation(arg)
	if r == nil {
		return false, err
	}
	numbered := c.Args[arg+1].Type.Is(types.Int2)
	for column := range attributes(r) {
		if numbered && int(column.ID) == c.Int(arg+1) || !numbered && column.Name == c.Str(arg+1) {
			return true, nil
		}
	}
	if numbered {
		return false, nil
	}
	return false, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, c.Str(arg+1), r.Name)
}

func schemaExists(c call, arg int) (bool, error) {
	if c.isOID(arg) {
		return object.Find[catalog.Schema](c.Directory, c.oid(arg)) != nil, nil
	}
	_, err := c.LookUp(types.RegNamespace, object.Quote(c.Str(arg)))
	return err == nil, err
}

func databaseExists(c call, arg int) (bool, error) {
	switch {
	case c.isOID(arg):
		return c.oid(arg) == databaseID, nil
	case c.Str(arg) != settings.Database:
		return false, sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" does not exist`, c.Str(arg))
	}
	return true, nil
}

func roleExists(c call, arg int) (bool, error) {
	switch {
	case c.isOID(arg):
		return c.oid(arg) == userID, nil
	case c.Str(arg) != settings.User:
		return false, sqlerr.New(sqlerr.UndefinedObject, `role "%s" does not exist`, c.Str(arg))
	}
	return true, nil
}

func routineExists(c call, arg int) (bool, error) { return object.FindRoutine(c.oid(arg)) != nil, nil }

func typeExists(c call, arg int) (bool, error) {
	oid, err := c.identify(arg, types.RegType)
	_, known := types.ByOID(uint32(oid))
	return known, err
}
