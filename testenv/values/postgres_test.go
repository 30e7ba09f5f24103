//go:build integration

package values

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/testenv/postgres"
)

var (
	update = flag.Bool("update", false, "record a sample of PostgreSQL's answers")
	seed   = flag.Uint64("seed", 1, "the seed of the random arguments")

	escape    = strings.NewReplacer("\t", "→", "\n", "↵")
	reference = regexp.MustCompile(`<[a-zA-Z0-9]+>`)
)

// recordedShare is how many calls there are for each that is recorded.
const recordedShare = 100

type grammar struct {
	rules  map[string][]string
	random *rand.Rand
}

func (g *grammar) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(name string) string {
		choices := g.rules[name]
		return g.expand(choices[g.random.IntN(len(choices))])
	})
}

func TestRandomCallsAgreeWithPostgreSQL(t *testing.T) {
	data, err := os.ReadFile("testdata/grammar.txt")
	if err != nil {
		t.Fatal(err)
	}
	conn, err := pgconn.Connect(t.Context(), postgres.New(t).URL(postgres.User))
	if err != nil {
		t.Fatal(err)
	}
	g := &grammar{map[string][]string{}, rand.New(rand.NewPCG(*seed, 0))}
	var record strings.Builder
	for line := range strings.SplitSeq(unescape.Replace(strings.ReplaceAll(string(data), "\n", "\x00")), "\x00") {
		head, body, _ := strings.Cut(line, " := ")
		switch choices := strings.Split(body, " ; "); {
		case line == "" || line[0] == '#':
		case line[0] == '<':
			g.rules[head] = append(g.rules[head], choices...)
		default:
			count, calls, _ := strings.Cut(head, " ")
			rounds, _ := strconv.Atoi(count)
			for text := range strings.SplitSeq(calls, " ; ") {
				t.Run(text, func(t *testing.T) {
					record.WriteString(text + "\n" + compare(t, conn, g, parseCall(text), choices, rounds))
				})
			}
		}
	}
	if *update {
		if err := os.WriteFile(answersFile, []byte(record.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// compare returns the lines to record.
func compare(t *testing.T, conn *pgconn.PgConn, g *grammar, c call, patterns []string, rounds int) (record string) {
	const maxFailures, maxRecordedLength = 6, 160
	if err := conn.Exec(t.Context(), "SET TimeZone = '"+c.zone+"'").Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Prepare(t.Context(), "", c.sql(len(patterns)), nil); err != nil {
		t.Fatal(err)
	}
	tried, failures, wanted := map[string]bool{}, 0, max(rounds/recordedShare, 1)
	for ; rounds > 0 && failures < maxFailures; rounds-- {
		args := make([]string, len(patterns))
		for i, pattern := range patterns {
			args[i] = g.expand(pattern)
		}
		key := strings.Join(args, "\x00")
		if tried[key] {
			continue
		}
		tried[key] = true
		got, want := c.answer(args), c.ask(t, conn, args)
		if got != want {
			t.Errorf("%q = %.200q, want %.200q", args, got, want)
			failures++
		}
		if line := escape.Replace("\x00" + key + "\x00" + want); wanted > 0 && len(line) <= maxRecordedLength {
			record, wanted = record+strings.ReplaceAll(line, "\x00", "\t")+"\n", wanted-1
		}
	}
	return record
}

func (c call) sql(arguments int) string {
	params := make([]string, arguments)
	for i := range params {
		params[i] = fmt.Sprintf("$%d::%s", i+1, c.typeNames[i])
	}
	switch {
	case c.name == "read":
		return "SELECT " + params[0] + ", " + params[0]
	case c.name == function.CastName:
		return "SELECT " + params[0] + "::" + c.typeNames[1]
	case function.IsOperator(c.name):
		return "SELECT " + strings.Join(slices.Insert(params, arguments-1, c.name), " ")
	case strings.Contains(c.name, "_each"):
		return fmt.Sprintf("SELECT * FROM %s(%s) LIMIT %d", c.name, params[0], maxRows)
	}
	return fmt.Sprintf("SELECT %q(%s) LIMIT %d", c.name, strings.Join(params, ", "), maxRows)
}

func (c call) ask(t *testing.T, conn *pgconn.PgConn, args []string) string {
	values := make([][]byte, len(args))
	for i, text := range args {
		if text != null {
			values[i] = []byte(text)
		}
	}
	var formats []int16
	if c.name == "read" {
		formats = []int16{0, 1}
	}
	reader := conn.ExecPrepared(t.Context(), "", values, nil, formats)
	answer := ""
	if fields := reader.FieldDescriptions(); len(fields) > 0 {
		result, _ := types.ByOID(fields[0].DataTypeOID)
		answer = result.String() + ":"
	}
	for reader.NextRow() {
		for i, value := range reader.Values() {
			switch {
			case formats != nil && i == 1:
				answer += fmt.Sprintf(" = %x", value)
			case value == nil:
				answer += " " + null
			default:
				answer += " " + string(value)
			}
		}
	}
	_, err := reader.Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "error " + failure.Code
	} else if err != nil {
		t.Fatal(err)
	}
	return answer
}
