package sqltest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
)

const fixture = "testdata/fixture.sql"

// step is a statement with the comments and blank lines before it, and its answer.
type step struct {
	preamble, sql string
	line          int
	answer        []string
}

func scripts(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(paths) < 2 {
		t.Fatalf("found the scripts %q: %v", paths, err)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return filepath.ToSlash(path) == fixture })
}

func scriptName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".sql") }

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readScript(t *testing.T, path string) (steps []step) {
	preamble := ""
	for i, line := range strings.Split(strings.TrimSpace(readFile(t, path)), "\n") {
		switch last := len(steps) - 1; {
		case line == "", strings.HasPrefix(line, "--"):
			preamble += line + "\n"
		case line[0] == '>':
			steps[last].answer = append(steps[last].answer, strings.TrimPrefix(line[1:], " "))
		case line[0] == ' ':
			steps[last].sql += "\n" + line
		default:
			steps, preamble = append(steps, step{preamble: preamble, sql: line, line: i + 1}), ""
		}
	}
	return steps
}

// run loads the fixture and returns a script's steps with the server's answers.
func run(t *testing.T, conn *pgconn.PgConn, path string) []step {
	if _, err := conn.Exec(t.Context(), readFile(t, fixture)).ReadAll(); err != nil {
		t.Fatalf("fixture: %v", err)
	}
	steps := readScript(t, path)
	for i := range steps {
		answer, err := ask(t.Context(), conn, steps[i].sql)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			answer = []string{fmt.Sprintf("error %s at %d%s%s", refusal.Code, refusal.Position, remark, strings.ReplaceAll(refusal.Message, "\n", " "))}
		} else if err != nil {
			t.Fatalf("%s:%d: %v", path, steps[i].line, err)
		}
		steps[i].answer = answer
	}
	return steps
}

// remark starts the message of an error, which is for the reader and need not match.
const remark = " -- "

func compare(t *testing.T, path string, got []step) {
	same := func(a, b string) bool {
		code, _, isError := strings.Cut(a, remark)
		return a == b || isError && strings.HasPrefix(a, "error ") && strings.HasPrefix(b, code+remark)
	}
	for i, want := range readScript(t, path) {
		if !slices.EqualFunc(got[i].answer, want.answer, same) {
			t.Errorf("%s:%d: %s\n got: %s\nwant: %s", path, want.line, want.sql,
				strings.Join(got[i].answer, "\n      "), strings.Join(want.answer, "\n      "))
		}
	}
}

func ask(ctx context.Context, conn *pgconn.PgConn, sql string) ([]string, error) {
	if sql, ok := strings.CutPrefix(sql, "DESCRIBE "); ok {
		return describe(ctx, conn, sql)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var answer []string
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		result := results.ResultReader()
		fields := slices.Clone(result.FieldDescriptions())
		var rows []string
		for result.NextRow() {
			rows = append(rows, formatRow(result.Values()))
		}
		if !isOrdered(sql) {
			slices.Sort(rows)
		}
		tag, _ := result.Close()
		if len(fields) > 0 {
			answer = append(append(answer, formatFields(fields, false)), rows...)
		}
		if len(fields) == 0 || !tag.Select() {
			answer = append(answer, tag.String())
		}
	}
	return answer, results.Close()
}

func isOrdered(sql string) bool {
	query, err := parse.Query(sql)
	return err == nil && len(query.SortClause) > 0
}

func describe(ctx context.Context, conn *pgconn.PgConn, sql string) ([]string, error) {
	description, err := conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return nil, err
	}
	var params []string
	for _, oid := range description.ParamOIDs {
		params = append(params, typeName(oid, -1))
	}
	return []string{"(" + strings.Join(params, ", ") + ") " + formatFields(description.Fields, true) + ";"}, nil
}

func formatFields(fields []pgconn.FieldDescription, withOrigins bool) string {
	var columns []string
	for _, f := range fields {
		text := f.Name + ":" + typeName(f.DataTypeOID, f.TypeModifier)
		if withOrigins && f.TableOID != 0 {
			text += fmt.Sprintf(" from column %d", f.TableAttributeNumber)
		}
		columns = append(columns, text)
	}
	return strings.Join(columns, " | ")
}

func typeName(oid uint32, typmod int32) string {
	if t, known := types.ByOID(oid); known {
		return t.WithTypmod(typmod).String()
	}
	return fmt.Sprint("type ", oid)
}

// formatRow quotes a value that would otherwise not survive in a line of text.
func formatRow(values [][]byte) string {
	var cells []string
	for _, value := range values {
		text := string(value)
		switch {
		case value == nil:
			text = "NULL"
		case text == "", text == "NULL", text != strings.TrimSpace(text), strings.ContainsAny(text, "\n\r"):
			text = strconv.Quote(text)
		}
		cells = append(cells, text)
	}
	return strings.Join(cells, " | ")
}
