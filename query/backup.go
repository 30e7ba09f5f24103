package query

import (
	"cmp"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// A backup is a procedure and not a function, so that no view or default can have a superuser take one unawares.
const backupProcedure = "tarn.backup"

// backup runs CALL tarn.backup(location, option => value, ...).
func (c *call) backup(stmt *parse.Call) (Tag, error) {
	take := c.session.engine.options.Backup
	switch c.snapshot(); {
	case !c.Access().IsSuper(c.User()):
		return Tag{}, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to take a backup").WithDetail("Only a superuser may.")
	case take == nil:
		return Tag{}, sqlerr.Unsupported("a backup outside a daemon")
	case c.session.tx.block:
		return Tag{}, sqlerr.New(sqlerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", backupProcedure)
	}
	options := map[string]string{}
	for _, argument := range stmt.Arguments {
		name := cmp.Or(argument.Name, "location")
		if _, repeated := options[name]; repeated {
			return Tag{}, sqlerr.New(sqlerr.InvalidParameterValue, "argument %q is given twice", name).At(argument.Location)
		}
		options[name] = argument.Value
	}
	location := options["location"]
	delete(options, "location")
	summary, err := take(c.ctx(), location, options)
	if err != nil {
		return Tag{}, err
	}
	c.session.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s", summary))
	return Tag{Command: "CALL"}, nil
}
