package builtin_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/testenv/embedded"
)

// A file in testdata holds cases of two lines: what follows SELECT, and then, after a tab, PostgreSQL's answer.

func TestFunctionsGivePostgreSQLsAnswers(t *testing.T) {
	checkCases(t, embedded.Connect(t).PgConn(), false)
}

// checkCases holds a server to the recorded answers, or records its own.
func checkCases(t *testing.T, conn *pgconn.PgConn, record bool) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var recorded strings.Builder
		for text := range strings.Lines(strings.ReplaceAll(string(content), "\n\t", "\t")) {
			query, want, _ := strings.Cut(strings.TrimSuffix(text, "\n"), "\t")
			got := answer(t, conn, "SELECT "+query)
			if recorded.WriteString(query + "\n\t" + got + "\n"); got != want && !record {
				t.Errorf("%s: SELECT %s\n got %s\nwant %s", path, query, got, want)
			}
		}
		if record {
			if err := os.WriteFile(path, []byte(recorded.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// answer spells a result as its rows and then its types, or as its SQLSTATE.
func answer(t *testing.T, conn *pgconn.PgConn, sql string) string {
	result := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
	if pgErr, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
		return "error " + pgErr.Code
	} else if result.Err != nil {
		t.Fatalf("%s: %v", sql, result.Err)
	}
	var rows, typeNames []string
	for _, row := range result.Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		rows = append(rows, "("+strings.Join(values, "|")+")")
	}
	for _, field := range result.FieldDescriptions {
		columnType, _ := types.ByOID(field.DataTypeOID)
		typeNames = append(typeNames, columnType.String())
	}
	return strings.TrimSpace(strings.Join(rows, " ") + " " + strings.Join(typeNames, ", "))
}
