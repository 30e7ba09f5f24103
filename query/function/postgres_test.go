//go:build integration

package function_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
)

func connect(t *testing.T) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), postgres.New(t).URL(postgres.User))
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func spellError(t *testing.T, err error) string {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		t.Fatal(err)
	}
	return "error " + pgErr.Code
}

// spell writes a call in SQL.
func spell(name string, result types.Type, args []string) string {
	switch symbol, quantifier, quantified := strings.Cut(name, " "); {
	case quantified:
		return fmt.Sprintf("%s %s %s (%s)", args[0], symbol, quantifier, args[1])
	case name == function.CastName:
		return args[0] + "::" + typeName(result)
	case name == function.ArrayName:
		return "ARRAY[" + strings.Join(args, ", ") + "]"
	case name == function.SubscriptName || name == function.SliceName || name == jsonbSubscript:
		return "(" + args[0] + ")[" + strings.Join(args[1:], ":") + "]"
	case function.IsOperator(name):
		return strings.Join(slices.Insert(slices.Clone(args), len(args)-1, name), " ")
	case name != "greatest" && name != "least":
		name = `"` + name + `"`
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func typeName(t types.Type) string {
	if t.Kind == types.Char && !t.HasMod {
		return strings.Replace(t.String(), "character", "bpchar", 1)
	}
	return t.String()
}

// prepare readies a call on parameters, and returns the result's type as PostgreSQL has it.
func prepare(t *testing.T, conn *pgconn.PgConn, f *function.Function) (sql string, result uint32, err error) {
	params := make([]string, len(f.Args))
	for i, arg := range f.Args {
		params[i] = fmt.Sprintf("$%d::%s", i+1, typeName(arg))
	}
	sql = spell(f.Name, f.Result, params)
	if len(f.Columns) > 1 {
		sql = f.Columns[0].Name + " FROM " + sql
	}
	sql = fmt.Sprintf("SELECT %s LIMIT %d", sql, maxRows)
	description, err := conn.Prepare(t.Context(), "", sql, nil)
	if err != nil {
		return sql, 0, err
	}
	return sql, description.Fields[0].DataTypeOID, nil
}

func execute(t *testing.T, conn *pgconn.PgConn, texts []string) string {
	return executeAll(t, conn, texts)[0]
}

// executeAll makes the prepared call with each list of arguments, in one round trip.
func executeAll(t *testing.T, conn *pgconn.PgConn, lists ...[]string) (answers []string) {
	pipeline := conn.StartPipeline(t.Context())
	for _, texts := range lists {
		values := make([][]byte, len(texts))
		for i, text := range texts {
			if text != null {
				values[i] = []byte(text)
			}
		}
		pipeline.SendQueryPrepared("", values, nil, nil)
		pipeline.SendPipelineSync()
	}
	testenv.Require(t, pipeline.Flush())
	for range lists {
		reader, err := pipeline.GetResults()
		result := &pgconn.Result{Err: err}
		if err == nil {
			result = reader.(*pgconn.ResultReader).Read()
		}
		answers = append(answers, spellResult(t, result))
		_, err = pipeline.GetResults()
		testenv.Require(t, err)
	}
	testenv.Require(t, pipeline.Close())
	return answers
}

func spellResult(t *testing.T, result *pgconn.Result) string {
	if result.Err != nil {
		return spellError(t, result.Err)
	}
	rows := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		if rows[i] = string(row[0]); row[0] == nil {
			rows[i] = null
		}
	}
	return strings.Join(rows, "|")
}

// inexact names the functions whose last digits depend on the C library.
var inexact = regexp.MustCompile(`^(a?(sin|cos|tan|cot)2?[dh]?|erfc?|cbrt|\|\|/|log|log10)$`)

var namesZoneOrUnit = regexp.MustCompile(`^(date_add|date_subtract|date_trunc|timezone|generate_series)$`)

func isTimestamp(t types.Type) bool { return t.Is(types.Timestamp) || t.Is(types.TimestampTZ) }

// agree allows for the differences that docs/differences.md lists.
func agree(f *function.Function, got, want string) bool {
	if got == want || got == "error "+string(sqlerr.FeatureNotSupported) {
		return true
	}
	const badEscape = "error " + string(sqlerr.InvalidEscapeSequence)
	switch unpadded := strings.NewReplacer(" ", "", `"`, ""); {
	case f.Result.Kind == types.Char && (!f.Result.HasMod || f.Args[0].Kind == types.InternalChar):
		return unpadded.Replace(got) == unpadded.Replace(want)
	case f.Result.Kind == types.InternalChar:
		return strings.HasPrefix(want, `\3`) // the first byte of a wider character
	case f.Name == function.CastName && (f.Result.IsArray || f.Result.Kind == types.Time):
		return strings.HasPrefix(got, "error 22") && strings.HasPrefix(want, "error 22") // either of two faults
	case strings.HasPrefix(f.Name, "~~ A"): // every pattern is tried
		return got == badEscape
	case slices.ContainsFunc(f.Args, isTimestamp): // PostgreSQL takes odd zones, and any zone or unit beside an infinity
		return got == "error "+string(sqlerr.InvalidParameterValue) && namesZoneOrUnit.MatchString(f.Name)
	case f.Name == "substring":
		return got == null && want == badEscape
	}
	x, xErr := strconv.ParseFloat(got, 64)
	y, yErr := strconv.ParseFloat(want, 64)
	return f.Result.Is(types.Float8) && inexact.MatchString(f.Name) && xErr == nil && yErr == nil && math.Abs(x-y) <= 1e-14*math.Abs(y)+1e-300
}

// isHalfwayPower reports whether an exact power lies just midway between two results. The C library rounds such a one
// up for 10^23 and down for 2.5^23, by no rule.
func isHalfwayPower(f *function.Function, args []string, got, want string) bool {
	if !slices.Contains([]string{"pow", "power", "^"}, f.Name) || !f.Result.Is(types.Float8) {
		return false
	}
	var values []*big.Rat
	for _, text := range []string{args[0], got, want} {
		x, err := strconv.ParseFloat(text, 64)
		if values = append(values, new(big.Rat).SetFloat64(x)); err != nil || values[len(values)-1] == nil {
			return false
		}
	}
	exponent, err := strconv.ParseUint(args[1], 10, 6)
	twice := big.NewRat(2, 1)
	for range exponent {
		twice.Mul(twice, values[0])
	}
	return err == nil && twice.Cmp(new(big.Rat).Add(values[1], values[2])) == 0
}

func compare(t *testing.T, conn *pgconn.PgConn, f *function.Function, rounds int, arguments func() []string) {
	sql, result, err := prepare(t, conn, f)
	if err != nil || result != f.Result.OID() {
		t.Errorf("%s has type %s, but PostgreSQL says %d, %v", sql, f.Result, result, err)
		return
	}
	var lists [][]string
	tried, failures := map[string]bool{}, 0
	for range rounds {
		texts := arguments()
		if key := strings.Join(texts, "\x00"); !tried[key] {
			tried[key], lists = true, append(lists, texts)
		}
	}
	for i, want := range executeAll(t, conn, lists...) {
		if got := call(f, lists[i]); failures < 3 && !agree(f, got, want) && !isHalfwayPower(f, lists[i], got, want) {
			t.Errorf("%s with %q = %.200q, want %.200q", sql, lists[i], got, want)
			failures++
		}
	}
}

// ofExtension reports whether a function is one of bitmaps, vectors or search, which PostgreSQL itself lacks.
func ofExtension(name string, args []types.Type, result types.Type) bool {
	lacked := func(t types.Type) bool { return t.Kind == types.Roaring || t.Kind == types.Vector }
	return lacked(result) || slices.ContainsFunc(args, lacked) || extensionName.MatchString(name)
}

func TestFunctionsAgreeWithPostgreSQL(t *testing.T) {
	conn, random := connect(t), rand.New(rand.NewPCG(3, 4))
	for _, f := range repeatableFunctions() {
		if ofExtension(f.Name, f.Args, f.Result) {
			continue
		}
		compare(t, conn, f, 200, func() []string {
			texts := make([]string, len(f.Args))
			for i, arg := range f.Args {
				texts[i] = sample(random, arg)
			}
			return texts
		})
	}
}

func TestPatternsAgreeWithPostgreSQL(t *testing.T) {
	conn, random := connect(t), rand.New(rand.NewPCG(5, 6))
	join := func(parts string, most int) (text string) {
		choices := strings.Split(parts, " ")
		for range random.IntN(most + 1) {
			text += choices[random.IntN(len(choices))]
		}
		return text
	}
	const (
		like       = `a b B é % % _ \% \\ \a`
		similar    = `a b é % _ | ( ) * + ? [ab] [^a] [%] . \% \" {2}`
		expression = `a b a b B é . .* .*? a* b+ a+? b? {2} {1,2} | (a|ab) (b*) (.) (?:ab)+ [ab] [^a] [a-c]+ []-] [[:upper:]] ^ $ \y \m \M \w \W \d+ \s \n ( ) [ \`
	)
	for _, c := range []struct{ name, parts, rest string }{
		{"~~", like, ""}, {"~~*", like, ""}, {"substring", similar, `\`}, {"~", expression, ""}, {"~*", expression, ""},
		{"substring", expression, ""}, {"regexp_matches", expression, "g"}, {"regexp_matches", expression, "gin"},
		{"regexp_replace", expression, `<\&\1> g`}, {"regexp_split_to_array", expression, ""},
	} {
		rest := strings.Fields(c.rest)
		f, err := function.Resolve(c.name, slices.Repeat([]types.Type{types.Text.Type()}, 2+len(rest)))
		if err != nil {
			t.Fatal(err)
		}
		compare(t, conn, f, 4000, func() []string {
			return append([]string{join("a b a b ab B é É 1 % - \\ \n", 7), join(c.parts, 5)}, rest...)
		})
	}
}

func TestPowersAndLogarithmsRoundAsPostgreSQLDoes(t *testing.T) {
	conn, random := connect(t), rand.New(rand.NewPCG(7, 8))
	for name, arity := range map[string]int{"exp": 1, "ln": 1, "power": 2} {
		f, err := function.Resolve(name, slices.Repeat([]types.Type{types.Float8.Type()}, arity))
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := prepare(t, conn, f); err != nil {
			t.Fatal(err)
		}
		const rounds = 2000
		different := 0
		for range rounds {
			texts := []string{fmt.Sprint(random.Float64() * 100), fmt.Sprint(random.NormFloat64() * 20)}[:arity]
			if call(f, texts) != execute(t, conn, texts) {
				different++
			}
		}
		if different > rounds/200 { // the C library does not always round correctly either
			t.Errorf("%s differs in %d of %d cases", name, different, rounds)
		}
	}
}

// extensionName matches the functions that come from pg_roaringbitmap, pgvector, Hologres and Paimon.
var extensionName = regexp.MustCompile(`^(rb_|vector_|l2_)|_distance$|^(inner_product|array_contains|array_to_vector|tokenize|text_search|<[#+=]>)$`)

// Every name with one or two parameters is tried on every list of types.
func TestResolutionAgreesWithPostgreSQL(t *testing.T) {
	conn := connect(t)
	candidates := []types.Type{types.Int4.Array(), types.Int8.Array(), types.Text.Array()}
	for _, kind := range []types.Kind{
		types.Unknown, types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric,
		types.Text, types.Varchar, types.Char, types.Name, types.Bytea, types.OID,
	} {
		candidates = append(candidates, kind.Type())
	}
	tried := map[string]bool{}
	for _, s := range function.Signatures() {
		key := fmt.Sprint(s.Name, len(s.Params))
		if tried[key] || len(s.Params) == 0 || len(s.Params) > 2 || len(s.Columns) > 1 ||
			extensionName.MatchString(s.Name) || s.Name == function.SubscriptName || s.Name == jsonbSubscript {
			continue
		}
		tried[key] = true
		for _, a := range candidates {
			if len(s.Params) == 1 {
				compareResolution(t, conn, s.Name, a)
				continue
			}
			for _, b := range candidates {
				compareResolution(t, conn, s.Name, a, b)
			}
		}
	}
}

func compareResolution(t *testing.T, conn *pgconn.PgConn, name string, args ...types.Type) {
	nulls := make([]string, len(args))
	for i, arg := range args {
		if nulls[i] = null; arg.Kind != types.Unknown {
			nulls[i] += "::" + typeName(arg)
		}
	}
	sql := "SELECT " + spell(name, types.Type{}, nulls)
	var got, want string
	if f, err := function.Resolve(name, args); err != nil {
		got = "error " + string(sqlerr.From(err).Code)
	} else {
		got = fmt.Sprint(f.Result.OID())
	}
	if description, err := conn.Prepare(t.Context(), "", sql, nil); err != nil {
		want = spellError(t, err)
	} else {
		want = fmt.Sprint(description.Fields[0].DataTypeOID)
	}
	// PostgreSQL has types that tarn lacks. They make more calls ambiguous.
	ambiguous := want == "error "+string(sqlerr.AmbiguousFunction) && slices.Contains(args, types.Unknown.Type())
	nested := (got == "error "+string(sqlerr.FeatureNotSupported) || want == "error "+string(sqlerr.UndefinedObject)) &&
		slices.ContainsFunc(args, func(t types.Type) bool { return t.IsArray })
	if got != want && !ambiguous && !nested {
		t.Errorf("%s gives %s, want %s", sql, got, want)
	}
}

func TestAggregatesAgreeWithPostgreSQL(t *testing.T) {
	conn, random := connect(t), rand.New(rand.NewPCG(13, 14))
	for _, f := range allAggregates() {
		if ofExtension(f.Name, f.Args, f.Result) {
			continue
		}
		if (f.Name == "min" || f.Name == "max") && slices.Contains([]types.Kind{types.Bool, types.Bytea, types.UUID, types.JSONB}, f.Result.Kind) {
			continue // PostgreSQL 17 lacks these
		}
		for round, failures := 0, 0; round < 150 && failures < 3 && len(f.Args) > 0; round++ {
			rows := sampleRows(random, f)
			if len(rows) == 0 || strings.Contains(fmt.Sprint(rows), "1e308") { // sums of squares overflow at other points
				continue
			}
			sql := aggregateQuery(f, rows)
			description, err := conn.Prepare(t.Context(), "", sql, nil)
			if err != nil || description.Fields[0].DataTypeOID != f.Result.OID() {
				t.Fatalf("%s has type %s, but PostgreSQL says %v, %v", sql, f.Result, description, err)
			}
			if got, want := aggregateOf(f, rows), execute(t, conn, nil); got != want && (got != "0" || want != "-0") {
				t.Errorf("%s = %s, want %s", sql, got, want)
				failures++
			}
		}
	}
}

func aggregateQuery(f *aggregate.Function, rows [][]string) string {
	literal := func(row []string, i int) string {
		if row[i] == null {
			return null + "::" + typeName(f.Args[i])
		}
		return "'" + strings.ReplaceAll(row[i], "'", "''") + "'::" + typeName(f.Args[i])
	}
	var tuples, columns []string
	for i := range f.Args {
		columns = append(columns, fmt.Sprint("column", i+1))
	}
	for _, row := range rows {
		var values []string
		for i := range row {
			values = append(values, literal(row, i))
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	call := spell(f.Name, f.Result, columns)
	if f.OrderedSet {
		direct := []string{literal(rows[0], 0)}[:len(columns)-1]
		call = spell(f.Name, f.Result, direct) + " WITHIN GROUP (ORDER BY " + columns[len(direct)] + ")"
	}
	return "SELECT " + call + " FROM (VALUES " + strings.Join(tuples, ", ") + ") v"
}
