package pgcatalog_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/query/pgcatalog"
	"github.com/tarndb/tarn/query/system"
	"github.com/tarndb/tarn/testenv/embedded"
)

// What the tables and functions give is compared with PostgreSQL in ../testdata/postgres/catalog.txt.

const maintained = `
	CREATE TABLE sales (id int PRIMARY KEY, shop int, total numeric DEFAULT 0 CHECK (total >= 0));
	CREATE TABLE shops (id int PRIMARY KEY, city text);
	INSERT INTO sales VALUES (1, 1, 5), (2, 1, 6);
	INSERT INTO shops VALUES (1, 'Oslo');
	CREATE DYNAMIC TABLE by_city WITH (freshness = '1 second', auto_refresh_mode = 'incremental') AS
	SELECT city, avg(total), max(total), count(DISTINCT shop) FROM sales JOIN shops ON shops.id = shop GROUP BY city;
	CREATE DYNAMIC TABLE totals MIRRORS sales (total) WITH (freshness = '1 second')`

func connect(t *testing.T) *pgx.Conn {
	t.Helper()
	conn := embedded.Connect(t)
	if _, err := conn.Exec(t.Context(), maintained); err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestEveryTableHasRowsOfItsDeclaredTypes(t *testing.T) {
	conn := connect(t)
	for _, table := range system.New(pgcatalog.Tables()).Tables() {
		rows, _ := conn.Query(t.Context(), "SELECT * FROM "+table.Schema+"."+table.Name)
		for i, field := range rows.FieldDescriptions() {
			if c := table.Columns[i]; field.Name != c.Name || field.DataTypeOID != c.Type.OID() {
				t.Errorf("%s has %s of type %d in place of %s %s", table.Name, field.Name, field.DataTypeOID, c.Name, c.Type)
			}
		}
		if rows.Close(); rows.Err() != nil {
			t.Errorf("%s: %v", table.Name, rows.Err())
		}
	}
}

func TestMaintenanceLeavesNoTrace(t *testing.T) {
	conn := connect(t)
	for query, want := range map[string][]string{
		`SELECT concat_ws(' ', relname, relkind, relnatts, relhasindex) FROM pg_class WHERE oid >= 16384 ORDER BY 1`: {
			"by_city r 4 f", "sales r 3 t", "sales_pkey i 1 f", "shops r 2 t", "shops_pkey i 1 f", "totals r 1 f",
		},
		`SELECT attname || attnum FROM pg_attribute WHERE attrelid IN ('by_city'::regclass, 'totals'::regclass) ORDER BY attrelid, attnum`: {
			"city1", "avg2", "max3", "count4", "total1",
		},
		`SELECT indexname FROM pg_indexes ORDER BY 1`: {"sales_pkey", "shops_pkey"},
		`SELECT concat_ws(' ', table_name, table_type, is_insertable_into) FROM information_schema.tables
		 WHERE table_schema = 'public' ORDER BY 1`: {
			"by_city BASE TABLE NO", "sales BASE TABLE YES", "shops BASE TABLE YES", "totals BASE TABLE NO",
		},
		`SELECT reltuples::text FROM pg_class WHERE relname IN ('by_city', 'sales') ORDER BY relname`: {"1", "2"},
	} {
		rows, _ := conn.Query(t.Context(), query)
		if got, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s\ngot  %q, %v\nwant %q", query, got, err, want)
		}
	}
}

func TestDynamicTablesCannotDependOnTheCatalog(t *testing.T) {
	conn := connect(t)
	for _, query := range []string{
		"SELECT relname FROM pg_class", "SELECT id::regclass::text FROM sales", "SELECT concat(pg_typeof(id)) FROM sales",
		"SELECT json_agg(id::regtype) FROM sales", "SELECT format_type(id, -1) FROM sales",
	} {
		_, err := conn.Exec(t.Context(), "CREATE DYNAMIC TABLE refused WITH (freshness = '1 second') AS "+query)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != "0A000" {
			t.Errorf("%s: got %v, want 0A000", query, err)
		}
	}
}
