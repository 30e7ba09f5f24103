// Package copydata reads and writes the data of COPY, in PostgreSQL's text, CSV and binary formats. It also reads
// JSON Lines, Parquet, and CSV as spreadsheets save it.
package copydata

import (
	"cmp"
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/settings"
)

// Format is the options of a COPY statement, checked against its columns.
type Format struct {
	names       []string
	csv, binary bool
	// header says that the first line names the columns, and matchHeader that it must name them rightly.
	header, matchHeader      bool
	delimiter, quote, escape byte
	null                     string
	// newline ends a record: a line feed, or in data whose first line ends in one alone, a carriage return.
	newline byte
	// These have a flag for each column.
	forceQuote, forceNotNull, forceNull []bool
	// skipBad drops the rows with a value that does not parse, and verbose reports each of them.
	skipBad, verbose bool

	// kind is set for data that is read as a file, and lenient for CSV that need not mean what it does to PostgreSQL.
	kind    string
	lenient bool
	// csvOption is one that was given and that only CSV takes.
	csvOption              string
	hasDelimiter, noHeader bool
	ways                   [2]ways
	timeUnit               time.Duration
	// dropsEmpty passes over rows of nothing but NULLs, and isSheet empty fields after the last column.
	dropsEmpty, isSheet bool
}

// Binary reports whether the format is the binary one.
func (f *Format) Binary() bool { return f.binary }

// Columns returns the number of columns in a row.
func (f *Format) Columns() int { return len(f.names) }

// An option's scope says which statements take it.
type scope struct{ notBinary, onlyCSV, onlyFrom, onlyTo bool }

var scopes = map[string]scope{
	"format": {}, "encoding": {}, "log_verbosity": {},
	"freeze":         {onlyFrom: true},
	"on_error":       {onlyFrom: true},
	"header":         {},
	"delimiter":      {notBinary: true},
	"null":           {notBinary: true},
	"default":        {notBinary: true, onlyFrom: true},
	"quote":          {onlyCSV: true},
	"escape":         {onlyCSV: true},
	"force_quote":    {onlyCSV: true, onlyTo: true},
	"force_not_null": {onlyCSV: true, onlyFrom: true},
	"force_null":     {onlyCSV: true, onlyFrom: true},
	"date_order":     {onlyCSV: true, onlyFrom: true},
	"decimal_mark":   {onlyCSV: true, onlyFrom: true},
	"time_unit":      {onlyFrom: true},
}

// NewFormat reads the options of a COPY of the named columns, which is FROM the client or else TO it.
func NewFormat(options []*pg.Node, names []string, from bool) (*Format, error) {
	f := &Format{names: names, delimiter: '\t', newline: '\n', null: `\N`}
	f.forceQuote, f.forceNotNull, f.forceNull = make([]bool, len(names)), make([]bool, len(names)), make([]bool, len(names))
	seen := map[string]bool{}
	// The format comes first, since it settles the defaults and the meaning of the others.
	for _, formatPass := range []bool{true, false} {
		for _, node := range options {
			o := node.GetDefElem()
			if (o.Defname == "format") != formatPass {
				continue
			}
			if seen[o.Defname] {
				return nil, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Location)
			}
			seen[o.Defname] = true
			if s := scopes[o.Defname]; s.notBinary || s.onlyCSV || o.Defname == "header" {
				f.csvOption = strings.ToUpper(o.Defname)
			}
			if err := cmp.Or(f.checkScope(o, from), f.apply(o)); err != nil {
				return nil, err
			}
		}
	}
	f.escape = cmp.Or(f.escape, f.quote)
	return f, f.check(from)
}

func (f *Format) checkScope(o *pg.DefElem, from bool) error {
	s, known := scopes[o.Defname]
	name := strings.ToUpper(o.Defname)
	switch {
	case !known:
		return sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", o.Defname).At(o.Location)
	case s.notBinary && f.binary:
		return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", name)
	case s.onlyCSV && !f.csv:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s requires CSV mode", name)
	case s.onlyTo && from:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s cannot be used with COPY FROM", name)
	case s.onlyFrom && !from:
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY %s cannot be used with COPY TO", name)
	}
	return nil
}

func (f *Format) apply(o *pg.DefElem) (err error) {
	var word string
	switch o.Defname {
	case "format":
		word, err = option.Word(o, "text", "csv", "binary", kindJSON, "jsonl", kindParquet, kindAuto)
		if word = strings.Replace(word, "jsonl", kindJSON, 1); word == kindJSON || word == kindParquet || word == kindAuto {
			f.kind, f.lenient, f.header = word, true, word == kindAuto
		}
		if f.csv, f.binary = word == "csv" || word == kindAuto, word == "binary"; f.csv {
			f.delimiter, f.quote, f.null = ',', '"', ""
		}
	case "header":
		word, _ = option.Text(o)
		if f.header, f.matchHeader = true, strings.EqualFold(word, "match"); !f.matchHeader {
			f.header, err = option.Bool(o)
		}
		f.noHeader = !f.header
	case "delimiter":
		f.delimiter, err = oneByte(o)
		f.hasDelimiter = true
	case "date_order":
		word, err = option.Word(o, "dmy", "mdy")
		f.ways[dates], f.kind, f.lenient = map[string]ways{"dmy": dayFirst, "mdy": monthFirst}[word], cmp.Or(f.kind, kindCSV), true
	case "decimal_mark":
		word, err = option.Word(o, "comma", "point")
		f.ways[numbers], f.kind, f.lenient = map[string]ways{"comma": decimalComma, "point": decimalPoint}[word], cmp.Or(f.kind, kindCSV), true
	case "time_unit":
		word, err = option.Word(o, "s", "ms", "us", "ns")
		f.timeUnit, _ = time.ParseDuration("1" + word)
	case "quote":
		f.quote, err = oneByte(o)
	case "escape":
		f.escape, err = oneByte(o)
	case "null":
		f.null, err = option.Text(o)
	case "force_quote":
		err = f.flagColumns(o, f.forceQuote)
	case "force_not_null":
		err = f.flagColumns(o, f.forceNotNull)
	case "force_null":
		err = f.flagColumns(o, f.forceNull)
	case "on_error":
		word, err = option.Word(o, "stop", "ignore")
		f.skipBad = word == "ignore"
	case "log_verbosity":
		word, err = option.Word(o, "default", "verbose")
		f.verbose = word == "verbose"
	case "encoding":
		if word, err = option.Text(o); err == nil {
			_, err = settings.Defaults().With("client_encoding", word)
		}
	case "freeze":
		// Rows are always stored as FREEZE asks: nothing visits them later to mark them visible.
		_, err = option.Bool(o)
	case "default":
		err = sqlerr.Unsupported("COPY's DEFAULT option").At(o.Location)
	}
	return err
}

func oneByte(o *pg.DefElem) (byte, error) {
	text, err := option.Text(o)
	if err != nil {
		return 0, err
	}
	if len(text) != 1 {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", o.Defname)
	}
	if text == "\n" || text == "\r" {
		return 0, invalidOption("COPY %s cannot be newline or carriage return", o.Defname)
	}
	return text[0], nil
}

func (f *Format) flagColumns(o *pg.DefElem, flags []bool) error {
	if o.Arg.GetAStar() != nil {
		for i := range flags {
			flags[i] = true
		}
		return nil
	}
	if o.Arg.GetList() == nil {
		return invalidOption("argument to option %q must be a list of column names", o.Defname).At(o.Location)
	}
	for _, name := range option.Names(o.Arg.GetList().Items) {
		i := slices.Index(f.names, name)
		if i < 0 {
			return sqlerr.New(sqlerr.InvalidColumnReference, "%s column %q not referenced by COPY", strings.ToUpper(o.Defname), name)
		}
		flags[i] = true
	}
	return nil
}

// check looks at the options together.
func (f *Format) check(from bool) error {
	switch {
	case f.kind != "" && !from:
		return sqlerr.Unsupported("COPY TO in format %s", f.kind)
	case f.kind != "" && (f.skipBad || f.matchHeader):
		return sqlerr.Unsupported("ON_ERROR IGNORE or HEADER MATCH with format json, parquet or auto, DATE_ORDER or DECIMAL_MARK")
	case f.timeUnit != 0 && (f.kind == "" || f.kind == kindCSV):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY TIME_UNIT requires format json, parquet or auto")
	case f.binary && f.header:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
	case f.binary && f.skipBad:
		return sqlerr.New(sqlerr.SyntaxError, "only ON_ERROR STOP is allowed in BINARY mode")
	case f.matchHeader && !from:
		return sqlerr.New(sqlerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
	case strings.ContainsAny(f.null, "\r\n"):
		return invalidOption("COPY null representation cannot use newline or carriage return")
	case !f.csv && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, f.delimiter) >= 0:
		return invalidOption(`COPY delimiter cannot be "%c"`, f.delimiter)
	case f.csv && f.delimiter == f.quote:
		return invalidOption("COPY delimiter and quote must be different")
	case strings.IndexByte(f.null, f.delimiter) >= 0:
		return invalidOption("COPY delimiter character must not appear in the NULL specification")
	case f.csv && strings.IndexByte(f.null, f.quote) >= 0:
		return invalidOption("CSV quote character must not appear in the NULL specification")
	}
	return nil
}

func invalidOption(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}
