package settings

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// TextOf returns the values of a SET as one text.
func TextOf(name string, args []*pg.Node) (string, error) {
	setting := Find(name)
	quoted := setting != nil && setting.QuotedList
	if len(args) > 1 && !quoted && (setting == nil || !setting.List) {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	if cast := args[0].GetTypeCast(); cast != nil {
		// SET TIME ZONE INTERVAL '-08:00' is the same as its number of hours.
		interval, err := datetime.ParseInterval(ConstantText(cast.Arg.GetAConst()))
		if err == nil && (interval.Months != 0 || interval.Days != 0) {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "a time zone interval cannot have months or days")
		}
		return strconv.FormatFloat(float64(interval.Micros)/3600e6, 'f', -1, 64), err
	}
	texts := make([]string, len(args))
	for i, arg := range args {
		if arg.GetAConst() == nil {
			return "", sqlerr.New(sqlerr.SyntaxError, "SET takes only constants").WithHint("Use set_config.")
		}
		if texts[i] = ConstantText(arg.GetAConst()); quoted {
			texts[i] = parse.QuoteName(texts[i])
		}
	}
	return strings.Join(texts, ", "), nil
}

// ConstantText returns a constant of a SET as text.
func ConstantText(c *pg.A_Const) string {
	switch {
	case c.GetIval() != nil:
		return strconv.Itoa(int(c.GetIval().Ival))
	case c.GetFval() != nil:
		return c.GetFval().Fval
	}
	return c.GetSval().GetSval()
}
