package bind

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// What PostgreSQL can judge is tested in query/sqltest. These tests cover what is tarn's own: its limits, its
// refusals, and what it records about a query.

// testCatalog has the table t (a int PRIMARY KEY, b text, c date).
func testCatalog() *catalog.Catalog {
	table := &catalog.Table{ID: catalog.FirstUserID, Schema: catalog.DefaultSchema, Name: "t", Kind: catalog.Plain}
	table.Key = []catalog.ColumnID{table.AddColumn(catalog.Column{Name: "a", Type: types.Int4.Type()})}
	table.AddColumn(catalog.Column{Name: "b", Type: types.Text.Type()})
	table.AddColumn(catalog.Column{Name: "c", Type: types.Date.Type()})
	return catalog.New().Put(table)
}

func testEnv() *Env { return &Env{Catalog: testCatalog(), SearchPath: []string{catalog.DefaultSchema}} }

func bindText(t testing.TB, env *Env, sql string) (*Result, error) {
	t.Helper()
	statements, err := parse.Parse(sql)
	if err != nil {
		t.Fatalf("%.80s: %v", sql, err)
	}
	var w *Write
	switch n := statements[0].Node.Node.(type) {
	case *pg.Node_SelectStmt:
		return Select(env, n.SelectStmt)
	case *pg.Node_InsertStmt:
		w, err = Insert(env, n.InsertStmt)
	case *pg.Node_UpdateStmt:
		w, err = Update(env, n.UpdateStmt)
	case *pg.Node_DeleteStmt:
		w, err = Delete(env, n.DeleteStmt)
	}
	if err != nil {
		return nil, err
	}
	return &Result{Query: w.Query, Inputs: w.Inputs}, nil
}

func mustBind(t testing.TB, env *Env, sql string) *Result {
	t.Helper()
	result, err := bindText(t, env, sql)
	if err != nil {
		t.Fatalf("%.80s: %v", sql, err)
	}
	return result
}

func addView(t testing.TB, env *Env, name, sql string) *catalog.Table {
	result := mustBind(t, env, sql)
	view := &catalog.Table{
		ID: catalog.FirstUserID + catalog.ID(len(env.Catalog.Tables())), Schema: catalog.DefaultSchema, Name: name, Kind: catalog.View,
		Query: &catalog.Query{SQL: sql, SearchPath: env.SearchPath, TimeZone: "UTC", Uses: result.Uses},
	}
	for i, c := range result.Query.Output {
		view.AddColumn(catalog.Column{Name: result.Names[i], Type: c.Type()})
	}
	env.Catalog = env.Catalog.Put(view)
	return view
}

func count[N plan.Node](q plan.Query) (n int) {
	plan.Walk(q.Root, func(node plan.Node) {
		if _, ok := node.(N); ok {
			n++
		}
	})
	return n
}

func TestWhatIsMissingIsRefusedByName(t *testing.T) {
	for sql, feature := range map[string]string{
		"select * from t for update":                                         "FOR UPDATE",
		"values (1) for share":                                               "FOR SHARE",
		"select * from (select 1 into u) s":                                  "INTO",
		"select * from t tablesample system (1)":                             "TABLESAMPLE",
		"with w as (delete from t returning *) table w":                      "data-modifying",
		"with recursive w (a) as (select 1) cycle a set c using p table w":   "CYCLE",
		"select t from t":                                                    "record",
		"select array_agg((a, b)) from t":                                    "record",
		"select array[array[1]]":                                             "more than one dimension",
		"select b'1'":                                                        "bit",
		"select '1'::money":                                                  "money",
		"select current_time":                                                "CURRENT_TIME",
		"select b::interval day from t":                                      "fields",
		`select b collate "en_US" from t`:                                    "en_US",
		"select concat(variadic array['a'])":                                 "VARIADIC",
		"select rank(1) within group (order by a) from t":                    "hypothetical",
		"select json_object('a': 1)":                                         "SQL/JSON",
		"select xmlelement(name a)":                                          "XML",
		"select sum(a) over (rows (select 1) preceding) from t":              "frame offset",
		"select 1 from t join t u on nullif(random(), 0) > 0":                "volatile",
		"with w as (table t) select from w for system_time as of proctime()": "SYSTEM_TIME",
		"update t set b[1] = 'x'":                                            "part of a column",
		"delete from t where current of c":                                   "CURRENT OF",
		"insert into t values (1) on conflict (a) where a > 0 do nothing":    "WHERE",
	} {
		if _, err := bindText(t, testEnv(), sql); !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !strings.Contains(err.Error(), feature) {
			t.Errorf("%s: got %v, want 0A000 naming %s", sql, err, feature)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	nest := func(open, inner, end string) string {
		return strings.Repeat(open, 40) + inner + strings.Repeat(end, 40)
	}
	doubling := func(prefix string) string {
		for i := range 40 {
			prefix += fmt.Sprintf(", w%d as not materialized (select x.a from w%d x, w%[2]d y)", i+1, i)
		}
		return prefix + " table w40"
	}
	for sql, code := range map[string]sqlerr.Code{
		"select " + nest("nullif(", "a", ", 1)") + " from t":                                                       sqlerr.StatementTooComplex,
		"select " + nest("(", "true", " between false and true)"):                                                  sqlerr.StatementTooComplex,
		"select " + nest("(select ", "true", ") between false and true"):                                           sqlerr.StatementTooComplex,
		"select r from " + nest("(select (r, r) as r from ", "(select 1 as r) s", ") s"):                           sqlerr.TooManyColumns,
		doubling("with w0 as (table t)"):                                                                           sqlerr.StatementTooComplex,
		"select (select 1 from " + nest("(select a from ", "(select t.a) s", " group by cube (a)) s") + ") from t": sqlerr.StatementTooComplex,
		"select from t group by " + strings.Repeat("cube (a, b), ", 7) + "a":                                       sqlerr.StatementTooComplex,
		"select " + strings.Repeat("*, ", 600) + "1 from t":                                                        sqlerr.TooManyColumns,
		"select from " + strings.Repeat("(select), ", 1000) + "t":                                                  sqlerr.StatementTooComplex,
		"select $70000": sqlerr.UndefinedParameter,
	} {
		if _, err := bindText(t, testEnv(), sql); !sqlerr.Is(err, code) {
			t.Errorf("%.80s: got %v, want %s", sql, err, code)
		}
	}
}

func TestViewsThatDoubleAreBounded(t *testing.T) {
	env := testEnv()
	addView(t, env, "v0", "select "+strings.Repeat("a + ", 100)+"a as a from t")
	for i := range 20 {
		sql := fmt.Sprintf("select x.a from v%d x, v%[1]d y", i)
		if _, err := bindText(t, env, sql); sqlerr.Is(err, sqlerr.StatementTooComplex) {
			return
		}
		addView(t, env, fmt.Sprint("v", i+1), sql)
	}
	t.Error("a view of a million scans was bound")
}

func TestWithQueriesAreSharedOnlyWhenThatMatters(t *testing.T) {
	for sql, readers := range map[string]int{
		"with w as (table t) table w":                                         0,
		"with w as (table t), v as (table w) table v":                         0,
		"with w as (table t) select from w, w v":                              2,
		"with w as not materialized (table t) select from w, w v":             0,
		"with w as materialized (table t) table w":                            1,
		"with w as (select random()) table w":                                 1,
		"select (with w as (select a) select 1 from w, w v) from t":           0,
		"select a from t group by rollup (a)":                                 2,
		"select (select 1 from t u where u.a = t.a group by cube (b)) from t": 0,
	} {
		if got := count[*plan.Shared](mustBind(t, testEnv(), sql).Query); got != readers {
			t.Errorf("%s: %d shared readers, want %d", sql, got, readers)
		}
	}
}

func TestUsesRecordTheColumnsThatAQueryReads(t *testing.T) {
	env := testEnv()
	addView(t, env, "v", "select c from t")
	for sql, want := range map[string]string{
		"select count(*) from t":                           "t()",
		"select x from public.t u (x) order by b":          "public.t(a b)",
		"select 1 from t join t u using (b), v":            "t(b) v()",
		"select (select to_json(t)) from t":                "t(a b c)",
		"with t as (table v) select * from t":              "v(c)",
		"select b from (select * from t) s natural join v": "t(a b c) v(c)",
	} {
		var got []string
		for _, use := range mustBind(t, env, sql).Uses {
			var read []string
			for _, c := range use.Columns {
				if c.Read {
					read = append(read, c.Name)
				}
			}
			got = append(got, strings.TrimPrefix(use.Schema+"."+use.Name, ".")+"("+strings.Join(read, " ")+")")
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", sql, got, want)
		}
	}
}

func TestStoredQueryKeepsItsTimeZoneAndProcessingTime(t *testing.T) {
	env := testEnv()
	view := addView(t, env, "v", "select timestamptz '1970-01-01 09:00' from t for system_time as of proctime()")
	view.Query.TimeZone = "Asia/Tokyo"
	result, err := Stored(env.Catalog, view)
	if err != nil {
		t.Fatal(err)
	}
	project := result.Query.Root.(*plan.Project)
	if micros := column.Values[int64](project.Exprs[0].(*plan.Const).Value)[0]; micros != 0 || project.Input.(*plan.Scan).State != plan.AtProcessing {
		t.Errorf("got %d over %+v", micros, project.Input)
	}
}

func TestSystemTablesComeFirstUnlessTheSearchPathPlacesThem(t *testing.T) {
	env := testEnv()
	system := &catalog.Table{ID: 1, Schema: systemSchema, Name: "t", Kind: catalog.System}
	env.System = func(schema, name string) *catalog.Table {
		if schema == system.Schema && name == system.Name {
			return system
		}
		return nil
	}
	for path, want := range map[string]catalog.ID{"public": system.ID, "public pg_catalog": catalog.FirstUserID} {
		env.SearchPath = strings.Fields(path)
		if table, err := Table(env, &pg.RangeVar{Relname: "t"}); err != nil || table.ID != want {
			t.Errorf("path %s: got %+v, %v", path, table, err)
		}
	}
}

func TestTemplateServesOnlyTextsThatMeanTheSame(t *testing.T) {
	for _, c := range []struct {
		first, second string
		serves        bool
	}{
		{"select b from t where a = 1", "select b from t where a = -7", true},
		{"update t set a = a + 1, b = 'x' where a in (1, 2)", "update t set a = a + -5, b = 'y' where a in (3, 4)", true},
		{"insert into t values (1, 'x', '2020-01-01')", "insert into t values (2, 'y', '2021-01-01')", true},
		{"insert into t values (1, 'x', '2020-01-01')", "insert into t values (2, 'y', 'today')", false},
		{"delete from t where c < '2020-01-01'", "delete from t where c < 'x'", false},
		{"select a, b from t order by 1", "select a, b from t order by 2", false},
		{"select a + 1 from t group by a + 1", "select a + 2 from t group by a + 1", false},
		{"select from t where b = 'x'::char(1)", "select from t where b = 'x'::char(2)", false},
		{"select count(*) from t where a > 1", "select count(*) from t where a > 2", false},
	} {
		env := testEnv()
		key, literals, _ := parse.Shape(c.first, nil, nil)
		otherKey, others, _ := parse.Shape(c.second, nil, nil)
		env.Literals = literals
		template := mustBind(t, env, c.first).Template
		_, servesOwn := template.Params(literals, time.UTC)
		if _, serves := template.Params(others, time.UTC); !bytes.Equal(key, otherKey) || !servesOwn || serves != c.serves {
			t.Errorf("%s, then %s: serves = %v, its own = %v", c.first, c.second, serves, servesOwn)
		}
	}
}

func BenchmarkInsertOfManyRows(b *testing.B) {
	sql := "insert into t values (0, 'x', null)" + strings.Repeat(", (123456, 'some text', '2020-01-01')", 9999)
	env := testEnv()
	for b.Loop() {
		mustBind(b, env, sql)
	}
}
