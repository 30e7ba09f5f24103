//go:build integration

package open

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv"
)

// request asks a reader for the rows of a file or a snapshot whose id, the first column, is at least Least.
type request struct {
	Format     string            `json:"format"`
	Path       string            `json:"path"`
	Snapshot   int64             `json:"snapshot"`
	Least      int               `json:"least"`
	Properties map[string]string `json:"properties"`
}

// answer has values as text: dates as days and times as microseconds from 1970, bytes in hexadecimal, and lists in brackets.
type answer struct {
	Columns []string
	Rows    [][]string
}

func idOf(row []string) int {
	id, _ := strconv.Atoi(row[0])
	return id
}

func (a answer) from(least int) answer {
	return answer{a.Columns, slices.DeleteFunc(slices.Clone(a.Rows), func(row []string) bool { return idOf(row) < least })}
}

func (a answer) equals(b answer) bool {
	return slices.Equal(a.Columns, b.Columns) && slices.EqualFunc(a.Rows, b.Rows, slices.Equal)
}

func (a answer) check(t *testing.T, what string, want answer) {
	t.Helper()
	if !a.equals(want) {
		t.Errorf("%s differs (-want +got):\n%.2000s", what, gocmp.Diff(want, a, cmpopts.EquateEmpty()))
	}
}

// reader returns the command that reads the requests in a file.
type reader func(t *testing.T, requests string) *exec.Cmd

func python(t *testing.T, requests string) *exec.Cmd {
	requirements, err := os.ReadFile("../lakes/requirements.txt")
	testenv.Require(t, err)
	bin, err := testenv.Python(t.Context(), string(requirements))
	testenv.Require(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "python"), "testdata/read.py", requests)
	cmd.Env = append(testenv.EnvironWithout("AWS_"), "AWS_EC2_METADATA_DISABLED=true")
	return cmd
}

func spark(t *testing.T, requests string) *exec.Cmd {
	pom, err := os.ReadFile("testdata/pom.xml")
	testenv.Require(t, err)
	jars, err := testenv.Jars(t.Context(), string(pom))
	testenv.Require(t, err)
	program, err := filepath.Abs("testdata/Read.java")
	testenv.Require(t, err)
	arguments := []string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC"}
	for _, name := range []string{"java.lang", "java.lang.invoke", "java.nio", "java.util", "sun.nio.ch", "sun.util.calendar"} {
		arguments = append(arguments, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	cmd := exec.CommandContext(t.Context(), "java", append(arguments, "-cp", jars, program, requests)...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "SPARK_LOCAL_IP="+testenv.Host)
	return cmd
}

// ask returns an answer for each request, with its rows in order of id.
func (r reader) ask(t *testing.T, requests []request) []answer {
	t.Helper()
	path := filepath.Join(t.TempDir(), "requests.json")
	data, err := json.Marshal(requests)
	testenv.Require(t, cmp.Or(err, os.WriteFile(path, data, 0o600)))
	printed, err := testenv.Output(r(t, path))
	testenv.Require(t, err)
	answers, decoder := make([]answer, len(requests)), json.NewDecoder(strings.NewReader(printed))
	for i := range answers {
		testenv.Require(t, decoder.Decode(&answers[i]))
		slices.SortFunc(answers[i].Rows, func(a, b []string) int { return idOf(a) - idOf(b) })
	}
	return answers
}

// eachReader runs a test with Python's readers, and in a long run with Spark too.
func eachReader(t *testing.T, test func(t *testing.T, r reader, isSpark bool)) {
	t.Run("python", func(t *testing.T) { test(t, python, false) })
	if testenv.Long() {
		t.Run("spark", func(t *testing.T) { test(t, spark, true) })
	}
}

func run(t *testing.T, conn *pgx.Conn, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%.300s: %v", sql, err)
		}
	}
}

// ask returns tarn's rows in its own text.
func ask(t *testing.T, conn *pgx.Conn, sql string) (a answer) {
	t.Helper()
	result := conn.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, nil)
	for _, field := range result.FieldDescriptions() {
		a.Columns = append(a.Columns, field.Name)
	}
	for result.NextRow() {
		var row []string
		for _, value := range result.Values() {
			if value == nil {
				value = []byte("null")
			}
			row = append(row, string(value))
		}
		a.Rows = append(a.Rows, row)
	}
	_, err := result.Close()
	testenv.Require(t, err)
	return a
}
