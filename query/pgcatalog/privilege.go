package pgcatalog

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/object"
)

// securable is a sort of object that privileges are held on.
type securable struct {
	function string
	// forms lists the ways in which parameters give the object.
	forms      []string
	privileges string
	// find looks for the object whose first parameter is arg. An unknown name is an error, and an unknown OID gives nil.
	find func(c call, arg int) (holds, error)
}

// holds reports whether a role has a privilege on some object, or with option, may pass it on.
type holds func(role catalog.ID, privilege string, option bool) bool

func init() {
	const onColumns = "select insert update references"
	nameOrOID := []string{"text", "oid"}
	for _, s := range []securable{
		{"has_table_privilege", nameOrOID, onColumns + " delete truncate trigger maintain", findRelation(0)},
		{"has_sequence_privilege", nameOrOID, "usage select update", findRelation(0)},
		{"has_any_column_privilege", nameOrOID, onColumns, findRelation(catalog.AnyColumn)},
		{"has_column_privilege", []string{"text, text", "text, int2", "oid, text", "oid, int2"}, onColumns, findColumn},
		{"has_schema_privilege", nameOrOID, "usage create", findSchema},
		{"has_database_privilege", nameOrOID, "create connect temporary temp", findDatabase},
		{"has_tablespace_privilege", nameOrOID, "create", findTablespace},
		{"has_function_privilege", []string{"oid"}, "execute", findRoutine},
		{"has_type_privilege", nameOrOID, "usage", findType},
		{"pg_has_role", []string{"name", "oid"}, "member usage set", findRole},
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
	return func(c call) (_ any, err error) {
		role := c.scope.User()
		if arg > 0 && !c.isOID(0) && c.Str(0) == "public" {
			role = catalog.Public
		} else if arg > 0 {
			if role, err = c.role(0); err != nil {
				return nil, err
			}
		}
		has, err := s.find(c, arg)
		if err != nil {
			return nil, err
		}
		held := false
		for privilege := range strings.SplitSeq(c.Str(len(c.Args)-1), ",") {
			privilege = strings.TrimSpace(privilege)
			word := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(privilege), " with grant option"), " with admin option")
			if !slices.Contains(strings.Fields(s.privileges), word) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, privilege)
			}
			held = held || has != nil && has(role, word, len(word) < len(privilege))
		}
		return when(has != nil, held), nil
	}
}

func (c call) isOID(arg int) bool { return c.Args[arg].Type.Is(types.OID) }

func (c call) role(arg int) (catalog.ID, error) {
	if c.isOID(arg) {
		return catalog.ID(c.oid(arg)), nil
	}
	if role := c.scope.Access().RoleNamed(c.Str(arg)); role != nil {
		return role.ID, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, `role "%s" does not exist`, c.Str(arg))
}

func (c call) on(o catalog.Object, column catalog.ColumnID) holds {
	return func(role catalog.ID, privilege string, option bool) bool {
		held, grantable := c.scope.Access().Held(role, o, column)
		return choose(option, grantable, held)&catalog.PrivilegeNamed(privilege) != 0
	}
}

// everyone is for functions and types, which all may use.
func (c call) everyone(exists bool) holds {
	if !exists {
		return nil
	}
	return func(role catalog.ID, _ string, option bool) bool { return !option || c.scope.Access().IsSuper(role) }
}

func findRelation(column catalog.ColumnID) func(call, int) (holds, error) {
	return func(c call, arg int) (holds, error) {
		r, err := c.relation(arg)
		if r == nil {
			return nil, err
		}
		return c.on(objectOf(r), column), nil
	}
}

func findColumn(c call, arg int) (holds, error) {
	r, err := c.relation(arg)
	if r == nil {
		return nil, err
	}
	numbered := c.Args[arg+1].Type.Is(types.Int2)
	for column := range attributes(r) {
		if numbered && int(column.ID) == c.Int(arg+1) || !numbered && column.Name == c.Str(arg+1) {
			return c.on(objectOf(r), column.ID), nil
		}
	}
	if numbered {
		return nil, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, c.Str(arg+1), r.Name)
}

func findSchema(c call, arg int) (_ holds, err error) {
	var oid int64
	if c.isOID(arg) {
		oid = c.oid(arg)
	} else if oid, err = c.LookUp(types.RegNamespace, object.Quote(c.Str(arg))); err != nil {
		return nil, err
	}
	if schema := object.Find[catalog.Schema](c.Directory, oid); schema != nil {
		return c.on(schema.Object(), 0), nil
	}
	return nil, nil
}

func findDatabase(c call, arg int) (holds, error) {
	for _, o := range c.Catalog.Objects() {
		if o.Kind == catalog.DatabaseObject && (c.isOID(arg) && c.oid(arg) == int64(o.ID) || !c.isOID(arg) && c.Str(arg) == o.Name) {
			return c.on(o, 0), nil
		}
	}
	if c.isOID(arg) {
		return nil, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" does not exist`, c.Str(arg))
}

func findRole(c call, arg int) (holds, error) {
	other, err := c.role(arg)
	access := c.scope.Access()
	return func(role catalog.ID, privilege string, option bool) bool {
		switch {
		case option:
			return access.Administers(role, other)
		case privilege == "usage":
			return access.ActsAs(role, other)
		case privilege == "set":
			return access.MayBecome(role, other)
		}
		return access.IsSuper(role) || slices.Contains(access.Groups(role), other)
	}, err
}

func findRoutine(c call, arg int) (holds, error) {
	return c.everyone(object.FindRoutine(c.oid(arg)) != nil), nil
}

func findType(c call, arg int) (holds, error) {
	oid, err := c.identify(arg, types.RegType)
	_, known := types.ByOID(uint32(oid))
	return c.everyone(known), err
}
