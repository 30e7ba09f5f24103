package ddl

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
)

var serialKinds = map[string]types.Kind{
	"smallserial": types.Int2, "serial2": types.Int2, "serial": types.Int4, "serial4": types.Int4, "bigserial": types.Int8, "serial8": types.Int8,
}

var greatestValues = map[types.Type]int64{types.Int2.Type(): math.MaxInt16, types.Int4.Type(): math.MaxInt32, types.Int8.Type(): math.MaxInt64}

// typedColumn returns a new column of its declared type, with a sequence if that is serial.
func (e *Env) typedColumn(table *catalog.Table, def *pg.ColumnDef) (c catalog.Column, err error) {
	c.Name = def.Colname
	kind, serial := serialKinds[strings.TrimPrefix(strings.Join(option.Names(def.TypeName.Names), "."), "pg_catalog.")]
	if !serial {
		c.Type, err = bind.Type(def.TypeName)
		return c, err
	}
	if def.TypeName.ArrayBounds != nil {
		return c, sqlerr.Unsupported("an array of serial").At(def.TypeName.Location)
	}
	if def.TypeName.Typmods != nil {
		return c, sqlerr.New(sqlerr.SyntaxError, "type modifier is not allowed for type %q", kind.Type()).At(def.TypeName.Location)
	}
	c.Type, c.NotNull = kind.Type(), true
	c.Sequence, err = e.newSequence(table, c, catalog.Serial, nil)
	return c, err
}

// identity returns the sequence of GENERATED AS IDENTITY.
func (e *Env) identity(table *catalog.Table, c catalog.Column, constraint *pg.Constraint) (*catalog.Sequence, error) {
	if constraint.GeneratedWhen == "a" {
		return e.newSequence(table, c, catalog.Always, constraint.Options)
	}
	return e.newSequence(table, c, catalog.ByDefault, constraint.Options)
}

func (e *Env) newSequence(table *catalog.Table, c catalog.Column, generation catalog.Generation, options []*pg.Node) (*catalog.Sequence, error) {
	greatest := greatestValues[c.Type]
	if greatest == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	}
	numbers, name, err := sequenceOptions(options, table.Schema)
	if err != nil {
		return nil, err
	}
	number := func(option string, byDefault int64) int64 {
		if n, given := numbers[option]; given {
			return n
		}
		return byDefault
	}
	q := &catalog.Sequence{ID: e.Txn.NewID(), Name: cmp.Or(name, e.chooseRelationName(table, c.Name, "seq")), Generation: generation}
	if q.Counter, q.Increment = q.ID, number("increment", 1); q.Increment > 0 {
		q.Min, q.Max = number("minvalue", 1), number("maxvalue", greatest)
		q.Start = number("start", q.Min)
	} else {
		q.Min, q.Max = number("minvalue", -greatest-1), number("maxvalue", -1)
		q.Start = number("start", q.Max)
	}
	switch {
	case q.Increment == 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "INCREMENT must not be zero")
	case q.Min < -greatest-1 || q.Max > greatest || q.Min >= q.Max:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "MINVALUE (%d) and MAXVALUE (%d) must be ascending values of type %s", q.Min, q.Max, c.Type)
	case q.Start < q.Min || q.Start > q.Max:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "START value (%d) must be between MINVALUE (%d) and MAXVALUE (%d)", q.Start, q.Min, q.Max)
	case number("cache", 1) != 1:
		return nil, sqlerr.Unsupported("a CACHE other than 1")
	}
	if err := e.checkFreeBeside(table, q.Name); err != nil {
		return nil, err
	}
	return q, nil
}

// sequenceOptions reads the numbers that are given, and any SEQUENCE NAME.
func sequenceOptions(list []*pg.Node, schema string) (numbers map[string]int64, name string, _ error) {
	numbers, seen := map[string]int64{}, map[string]bool{}
	for _, node := range list {
		o := node.GetDefElem()
		if seen[o.Defname] {
			return nil, "", sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Location)
		}
		switch seen[o.Defname] = true; o.Defname {
		case "start", "increment", "minvalue", "maxvalue", "cache":
			if o.Arg == nil { // NO MINVALUE or NO MAXVALUE
				continue
			}
			text, err := option.Text(o)
			if err != nil {
				return nil, "", err
			}
			if numbers[o.Defname], err = strconv.ParseInt(text, 10, 64); err != nil {
				return nil, "", sqlerr.New(sqlerr.NumericValueOutOfRange, "%s (%s) is not a bigint", strings.ToUpper(o.Defname), text)
			}
		case "sequence_name":
			given, err := relationName(o.Arg.GetList().Items)
			if err != nil {
				return nil, "", err
			}
			if name = given.Relname; cmp.Or(given.Schemaname, schema) != schema || checkDatabase(given) != nil {
				return nil, "", sqlerr.Unsupported("a sequence outside the schema of its table").At(o.Location)
			}
		default:
			if o.Defname != "cycle" || o.Arg.GetBoolean().GetBoolval() {
				return nil, "", sqlerr.Unsupported("the sequence option %s", strings.ToUpper(o.Defname)).At(o.Location)
			}
		}
	}
	return numbers, name, nil
}

// alterIdentity is ADD GENERATED AS IDENTITY or DROP IDENTITY.
func (a *alterer) alterIdentity(cmd *pg.AlterTableCmd) (err error) {
	i, missing := ordinalOf(a.table, cmd.Name)
	if missing != nil {
		return missing
	}
	c := &a.table.Columns[i]
	refusal := func(reason string) *sqlerr.Error {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "column %q of relation %q %s", c.Name, a.table.Name, reason)
	}
	switch dropping := cmd.Subtype == pg.AlterTableType_AT_DropIdentity; {
	case dropping && !c.IsIdentity():
		return a.skip(cmd.MissingOk, refusal("is not an identity column"))
	case dropping:
		c.Sequence = nil
	case !c.NotNull:
		return refusal("must be declared NOT NULL before identity can be added")
	case c.Default != "" || c.Generation() != catalog.Unused:
		return refusal("already has a default value or an identity")
	default:
		c.Sequence, err = a.identity(a.table, *c, cmd.Def.GetConstraint())
	}
	return err
}

// RestartIdentity takes each sequence of a table back to its start.
func (e *Env) RestartIdentity(table *catalog.Table) error {
	table = table.Clone()
	for i, c := range table.Columns {
		if c.Sequence != nil {
			restarted := *c.Sequence
			restarted.Counter, table.Columns[i].Sequence = e.Txn.NewID(), &restarted
		}
	}
	return e.put(table)
}
