package query

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/exec/eval"
)

// A backup is a procedure and not a function, so that no view or default can have a superuser take one unawares.
const backupCommand = "CALL tarn.backup"

// callProcedure runs the only procedure: tarn.backup(location, option => value, ...).
func (c *call) callProcedure(stmt *pg.CallStmt) (Tag, error) {
	name, backup := stmt.Funccall.Funcname, c.session.engine.options.Backup
	if backup == nil || len(name) != 2 || name[0].GetString_().GetSval() != "tarn" || name[1].GetString_().GetSval() != "backup" {
		return Tag{}, sqlerr.Unsupported("CALL").WithHint("The only procedure is tarn.backup.")
	}
	if c.snapshot(); !c.Access().IsSuper(c.User()) {
		return Tag{}, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to take a backup").WithDetail("Only a superuser may.")
	}
	if c.session.tx.block {
		return Tag{}, sqlerr.New(sqlerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", backupCommand)
	}
	options, err := c.textArguments(stmt.Funccall.Args)
	if err != nil {
		return Tag{}, err
	}
	location, given := options["location"]
	if delete(options, "location"); !given {
		return Tag{}, sqlerr.New(sqlerr.InvalidParameterValue, "a backup needs a location")
	}
	summary, err := backup(c.ctx(), location, options)
	if err != nil {
		return Tag{}, err
	}
	c.session.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s", summary))
	return Tag{Command: "CALL"}, nil
}

// textArguments returns arguments by name. One with no name is the location.
func (c *call) textArguments(arguments []*pg.Node) (map[string]string, error) {
	values := map[string]string{}
	for _, argument := range arguments {
		name := "location"
		if named := argument.GetNamedArgExpr(); named != nil {
			name, argument = named.Name, named.Arg
		}
		expr, err := bind.Value(c.names(), argument, types.Text.Type())
		if err != nil {
			return nil, err
		}
		value, err := eval.Constant(expr, &c.functions, nil)
		if err != nil {
			return nil, err
		}
		if _, repeated := values[name]; repeated || value.IsNull(0) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument %q is NULL, or is given twice", name)
		}
		values[name] = strings.Clone(value.Str(0))
	}
	return values, nil
}
