package reliability

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	null = "NULL"
	// patience is how long anything may take before it counts as stuck.
	patience = 3 * time.Minute
)

// errWrong marks an answer that differs from the model's, as against a failure to get one.
var errWrong = errors.New("wrong answer")

func wrongf(format string, arguments ...any) error {
	return fmt.Errorf("%w: %s", errWrong, fmt.Sprintf(format, arguments...))
}

// codeOf returns an error's SQLSTATE, if it has one.
func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// client is a connection. Its methods return errors, so any goroutine may use it.
type client struct{ conn *pgconn.PgConn }

func dial(url string) (*client, error) {
	conn, err := pgconn.Connect(context.Background(), url)
	return &client{conn}, err
}

func (c *client) close() { _ = c.conn.Close(context.Background()) }

// query returns the rows of the last statement of a text. It leaves no failed transaction open.
func (c *client) query(sql string) (rows []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	results := c.conn.Exec(ctx, sql)
	for results.NextResult() {
		rows = nil
		for result := results.ResultReader(); result.NextRow(); {
			var text []byte
			for _, value := range result.Values() {
				if value == nil {
					value = []byte(null)
				}
				text = append(append(text, '|'), value...)
			}
			rows = append(rows, string(text[1:]))
		}
	}
	if err := results.Close(); err != nil {
		if c.conn.TxStatus() == 'E' {
			_ = c.conn.Exec(ctx, "ROLLBACK").Close() // The next statement reports a lost connection.
		}
		return nil, fmt.Errorf("%.150s: %w", sql, err)
	}
	return rows, nil
}

// commit runs texts, each until it meets no conflict.
func (c *client) commit(texts ...string) error {
	for len(texts) > 0 {
		if _, err := c.query(texts[0]); err == nil {
			texts = texts[1:]
		} else if codeOf(err) != "40001" {
			return err
		}
	}
	return nil
}

func (c *client) count(sql string) (int, error) {
	rows, err := c.query(sql)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.Join(rows, ""))
}

// steps returns how many steps of the history the daemon has.
func (c *client) steps() (int, error) {
	steps, err := c.count(countSteps)
	if codeOf(err) == "42P01" {
		return 0, nil
	}
	return steps, err
}

// check runs probes until one fails.
func (c *client) check(probes ...probe) error {
	for _, p := range probes {
		got, err := c.query(p.SQL)
		if err != nil {
			return err
		}
		if err := p.compare(got); err != nil {
			return err
		}
	}
	return nil
}

func (p probe) compare(got []string) error {
	got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(p.Want))
	if slices.Equal(got, want) {
		return nil
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return wrongf("%s: got %d rows, want %d; from row %d got %q, want %q", p.SQL, len(got), len(want), at+1, got[at:min(at+3, len(got))], want[at:min(at+3, len(want))])
}

// everything returns the probes of every table, for a topic of so many records.
func (s *state) everything(records int) []probe {
	if s.steps == 0 {
		return s.probes()
	}
	return slices.Concat(s.probes(), s.viewProbes(), topicProbes(records))
}

// eventually calls try until it succeeds, or patience runs out.
func eventually(try func() error) error {
	for start := time.Now(); ; time.Sleep(5*time.Millisecond + time.Since(start)/20) {
		if err := try(); err == nil || time.Since(start) > patience {
			return err
		}
	}
}
