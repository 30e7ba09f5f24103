package parse

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"

	pgquery "github.com/wasilibs/go-pgquery"
	"google.golang.org/protobuf/proto"

	"github.com/tarndb/tarn/internal/sqlerr"
)

func parseOne(t *testing.T, sql string) Statement {
	t.Helper()
	statements, err := Parse(sql)
	if err != nil || len(statements) != 1 {
		t.Fatalf("Parse(%.80q) = %d statements, %v", sql, len(statements), err)
	}
	return statements[0]
}

func TestTextSplitsOnlyAtSemicolonsThatAreTokens(t *testing.T) {
	for sql, want := range map[string][]string{
		"":                                    nil,
		" ; ;-- ping":                         nil,
		"select 1;select 2 ; /* ; /* ; */ */": {"select 1", "select 2"},
		`select ';''', ";""" -- ;` + "\n;end": {`select ';''', ";"""`, "end"},
		`select E'\';'; select '\'; end`:      {`select E'\';'`, `select '\'`, "end"},
		"select E'a' \n'\\';'; end":           {"select E'a' \n'\\';'", "end"},
		"select $a$;$$;$a$, a$$ ; end":        {"select $a$;$$;$a$, a$$", "end"},
		"select 1+--;\n2;end":                 {"select 1+--;\n2", "end"},
	} {
		statements, err := Parse(sql)
		var got []string
		for _, s := range statements {
			got = append(got, sql[s.Offset:][:len(s.Text)])
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("Parse(%q) = %q, %v; want %q", sql, got, err, want)
		}
	}
}

// A ^ marks the place that the error points at.
func TestErrorsHaveTheirCodeAndPlace(t *testing.T) {
	for marked, code := range map[string]sqlerr.Code{
		"select 'é'; select 'é' ^'x' y":                  sqlerr.SyntaxError,
		"select 1 +^":                                    sqlerr.SyntaxError,
		"select 1; ^/* never ends":                       sqlerr.SyntaxError,
		"select ^'never ends":                            sqlerr.SyntaxError,
		"select 1\x00; drop table t":                     sqlerr.CharacterNotInRepertoire,
		"select '\xff'":                                  sqlerr.CharacterNotInRepertoire,
		`select E'\xff'`:                                 sqlerr.CharacterNotInRepertoire,
		"select sum(1) over (rows ^unbounded following)": sqlerr.WindowingError,
		"insert into t values (1), (2), (3 ^4)":          sqlerr.SyntaxError,
		"select * from t, (table u) v ^for system_time as of proctime()":     sqlerr.SyntaxError,
		"create dynamic table t mirrors u ^for system_time as of proctime()": sqlerr.SyntaxError,
		"^for system_time as of proctime()":                                  sqlerr.SyntaxError,
		"table t for system_time as of ^now()":                               sqlerr.FeatureNotSupported,
		"refresh ^t":                                                         sqlerr.SyntaxError,
		"refresh table t ^u":                                                 sqlerr.SyntaxError,
		"refresh table t partition ^(k > 1)":                                 sqlerr.FeatureNotSupported,
		"create dynamic table t ^partition by list (a)":                      sqlerr.FeatureNotSupported,
		"drop dynamic table^":                                                sqlerr.SyntaxError,
		"create dynamic table t^":                                            sqlerr.SyntaxError,
		"create dynamic table t (^) as select 1":                             sqlerr.SyntaxError,
		"create dynamic table t (^a int) as select 1":                        sqlerr.SyntaxError,
		"create dynamic table t as ^delete from u":                           sqlerr.SyntaxError,
		"create dynamic table t with (a = ^) as table u":                     sqlerr.SyntaxError,
		"create dynamic table t mirrors u (^a from v)":                       sqlerr.SyntaxError,
		"create dynamic table t mirrors u ^where a limit 1":                  sqlerr.SyntaxError,
		"create dynamic table t mirrors u ^as select 1":                      sqlerr.SyntaxError,
		"create dynamic table t logical ^partition by list (a, b)":           sqlerr.FeatureNotSupported,
	} {
		_, err := Parse(strings.Replace(marked, "^", "", 1))
		if !sqlerr.Is(err, code) || sqlerr.From(err).Offset != strings.Index(marked, "^")+1 {
			t.Errorf("%q: got %#v, want %s", marked, err, code)
		}
	}
}

func TestDynamicTableStatementsYieldTheirParts(t *testing.T) {
	view := parseOne(t, `CREATE DYNAMIC TABLE IF NOT EXISTS s."V" (A, "B") WITH (freshness = '1 second', x = false) AS SELECT 1, 2 -- c`).Extension.(*CreateDynamicTable)
	if !view.IfNotExists || view.Name.Schemaname != "s" || view.Name.Relname != "V" || !slices.Equal(view.Columns, []string{"a", "B"}) ||
		len(view.Options) != 2 || view.SQL != "SELECT 1, 2" || view.Mirrors != nil {
		t.Errorf("got %+v", view)
	}
	for sql, want := range map[string]string{
		"create dynamic table m mirrors t with (a = 1)": "SELECT * FROM t",
		"create dynamic table m (check (a > 0), primary key (a)) mirrors l.s.t (a, lower(b) c) where d::timestamp with time zone is null with (a = 1)": "SELECT a, lower(b) AS c FROM l.s.t WHERE d::timestamp with time zone IS NULL",
	} {
		if m := parseOne(t, sql).Extension.(*CreateDynamicTable); m.SQL != want || m.Mirrors.Relname != "t" || len(m.Options) != 1 {
			t.Errorf("%s: got %+v", sql, m)
		}
	}
	if e := parseOne(t, "explain analyze refresh overwrite dynamic table a.b").Extension.(*ExplainRefresh); len(e.Options) != 1 || !e.Refresh.Overwrite || e.Refresh.Name.Relname != "b" {
		t.Errorf("got %+v", e)
	}
	if s := parseOne(t, "alter dynamic table t rename to u"); !s.Dynamic || s.Node.GetRenameStmt().GetNewname() != "u" {
		t.Errorf("got %+v", s)
	}
	if s := parseOne(t, "drop dynamic table if exists t, u cascade"); !s.Dynamic || len(s.Node.GetDropStmt().GetObjects()) != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestProcessingTimeMarksOnlyItsTable(t *testing.T) {
	const query = "select * from a join s.b for system_time as of proctime() as x on true, c y FOR SYSTEM_TIME AS OF PROCTIME()"
	create := parseOne(t, "create dynamic table d as "+query).Extension.(*CreateDynamicTable)
	join := create.Query.FromClause[0].GetJoinExpr()
	if create.SQL != query || AtProcessingTime(join.Larg.GetRangeVar()) || !AtProcessingTime(join.Rarg.GetRangeVar()) ||
		!AtProcessingTime(create.Query.FromClause[1].GetRangeVar()) {
		t.Errorf("got %+v", create)
	}
	if _, err := DeparseQuery(create.Query); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("deparsing dropped the clause: %v", err)
	}
}

// Each shape is grown until the guard refuses it. The largest that it admits must parse, and one near the
// deparser's own limit must deparse.
func TestGuardRefusesDeepTreesBeforeTheParserOverflows(t *testing.T) {
	for _, shape := range [][3]string{
		{"", "1", "+1"}, {"", "1", "::int"}, {"not ", "true", ""}, {"- ", "a", ""}, {"", "1", " union select 1"},
		{"", "1 from t", " join t on a and b"}, {"f(", "1", ")"}, {"(select ", "1", ")"}, {"* from (select ", "1", ") t"},
		{"case when a then ", "1", " end"}, {"array[", "1", "]"}, {"", "a", " between 1 and 2 is null"},
		{"", "a", " + t.and"}, {"", "1", " case union select 1 end union select 1"}, {"(", "a", " or b) and c"},
		{"", "a", " at time zone b"}, {"", "a", ` collate "C"`}, {"(", "1", "+1+1+1+1+1+1+1+1+1)"},
		{"1 from (with w as (select ", "1", ") table w) t"}, {"sum(1) over (order by ", "1", ")"},
	} {
		grow := func(n int) string {
			return "select " + strings.Repeat(shape[0], n) + shape[1] + strings.Repeat(shape[2], n)
		}
		if _, err := Parse(grow(5000)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Fatalf("%q: got %v", shape, err)
		}
		n := sort.Search(5000, func(n int) bool {
			text := grow(n + 1)
			return guard(text, (&lexer{text: text}).statement(nil)) != nil
		})
		if n < 80 {
			t.Errorf("%q is admitted only %d deep", shape, n)
		}
		for ; ; n = n * 3 / 4 {
			_, err := DeparseQuery(parseOne(t, grow(n)).Node.GetSelectStmt())
			if err == nil {
				break
			}
			if !sqlerr.Is(err, sqlerr.StatementTooComplex) {
				t.Fatalf("%q, %d deep: %v", shape, n, err)
			}
		}
	}
}

func TestGuardAdmitsLongFlatStatements(t *testing.T) {
	for _, shape := range [][3]string{
		{"select 1 where a = 1", " or a = 1 and not b between 1 and 2", ""},
		{"select a in (1", ", -1", ")"},
		{"values (1)", ", (1 + 1)", ""},
		{"select case", " when a = 1 then b + 1", " end"},
	} {
		parseOne(t, shape[0]+strings.Repeat(shape[1], 3000)+shape[2])
	}
}

func TestBulkInsertGivesTheParsersTree(t *testing.T) {
	for _, sql := range []string{
		"insert into t (a, b) values (f(1), 2), (-3, 'it''s'), (null, TRUE), (- 1.5e3, 2147483648), (-2147483648, $2), (-0, false)",
		"insert into t values (1), (2), (3) on conflict (a) do update set a = 1 returning a",
		"insert into t values (1), (2) union select 3",
		"insert into t values (1), (2), (default), (4)",
		"insert into t values ('a'), ('b'\n'c'), (0x10), (1_000)",
		"insert into values (a) values (1), (2)",
	} {
		want, err := pgquery.Parse(sql)
		if err != nil {
			t.Fatal(err)
		}
		if got := parseOne(t, sql).Node; !proto.Equal(got, want.Stmts[0].Stmt) {
			t.Errorf("%s:\n got %v\nwant %v", sql, got, want.Stmts[0].Stmt)
		}
	}
}

func TestShapeSeparatesLiteralsFromTheRest(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a1 FROM t WHERE b = 42;":               "SELECT a1 FROM t WHERE b = ?i; [{27 42}]",
		"update t set a = a + -5, b='it''s' where c-1": "update t set a = a + ?i, b=?s where c-?i [{21 -5} {27 it's} {43 1}]",
		"select 3000000000, 1.5, E'1', 0x1, $1 -- 7":   "select ?b, ?n, E'1', 0x1, $1 -- 7 [{7 3000000000} {19 1.5}]",
		"select 1; select 2":                           "",
		"begin":                                        "",
		"select '\x00'":                                "",
	} {
		got := ""
		if key, literals, ok := Shape(sql, nil, nil); ok {
			got = fmt.Sprint(strings.ReplaceAll(string(key), "\x00", "?"), " ", literals)
		}
		if got != want {
			t.Errorf("Shape(%q) = %q, want %q", sql, got, want)
		}
	}
}

func TestExpressionsSurviveTheCatalog(t *testing.T) {
	const text = `(a + 1) * 2 > 3 AND "B" LIKE 'x''%'`
	expr, err := Expr(text)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := DeparseExpr(expr); err != nil || got != `((a + 1) * 2) > 3 AND "B" LIKE 'x''%'` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := Expr("a from t"); err == nil {
		t.Error("a query passed for an expression")
	}
}

func BenchmarkShape(b *testing.B) {
	var key []byte
	var literals []Literal
	for b.Loop() {
		key, literals, _ = Shape("SELECT abalance FROM pgbench_accounts WHERE aid = 73519;", key[:0], literals[:0])
	}
}
