package query

import (
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("hologres.hg_full_compact_table(text, text = '') text volatile", function.Rows(compactTable))
}

// compactTable is Hologres's spelling of VACUUM. It works on the rows that are committed.
func compactTable(out *column.Vector, r *function.Row) error {
	sc, ok := r.Env.Session.(*Scope)
	if !ok {
		return sqlerr.Unsupported("calling hg_full_compact_table outside a session")
	}
	for option := range strings.FieldsFuncSeq(r.Str(1), func(r rune) bool { return r == ',' || r == ' ' }) {
		// The size of files cannot change a result, and the store chooses it.
		if _, err := strconv.ParseUint(strings.TrimPrefix(option, "max_file_size_mb="), 10, 32); err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized option %q", option).WithHint("The only option is max_file_size_mb=N.")
		}
	}
	table, err := sc.Table(strings.Clone(r.Str(0)))
	if err != nil {
		return err
	}
	if !table.Kind.Stored() {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a stored table", table.Name)
	}
	if err := sc.MayMaintain(table); err != nil {
		return err
	}
	out.AppendString("")
	return sc.session.engine.options.Store.Compact(r.Env.Context, table.ID)
}
