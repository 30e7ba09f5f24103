package main

// One query through each way into tarn, for one row, a page of rows and many. Each client returns the last row's owner.

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// client runs a query, and returns some text whose last owner is that of the last row.
type client struct {
	name     string
	mostRows int
	ask      func(sql string) (string, error)
}

const interfaceRows, consoleRows = 1_000_000, 1000

var lastOwner = regexp.MustCompile(`(?s).*(owner \d+)`)

func benchInterfaces(ctx context.Context, o *options) (measurements []measurement, err error) {
	if len(o.chosen(tarnDB)) == 0 {
		return nil, nil
	}
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	db, err := startTarn(ctx, "--flight", port.Address())
	if err != nil {
		return nil, err
	}
	defer db.close()
	if err := loadAccounts(ctx, db, interfaceRows); err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(ctx, db.url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	flight, flightCtx, err := dialFlight(ctx, port.Address())
	if err != nil {
		return nil, err
	}
	defer flight.Close()
	console, err := consoleClient(ctx, db.process)
	if err != nil {
		return nil, err
	}
	for _, c := range []client{
		{"PostgreSQL, simple", interfaceRows, wireClient(ctx, conn, pgx.QueryExecModeSimpleProtocol)},
		{"PostgreSQL, prepared", interfaceRows, wireClient(ctx, conn, pgx.QueryExecModeCacheStatement)},
		{"Flight SQL", interfaceRows, func(sql string) (last string, err error) {
			err = readFlight(flightCtx, flight, sql, func(columns []arrow.Array) {
				last = strings.Clone(columns[2].(*array.String).Value(columns[2].Len() - 1))
			})
			return last, err
		}},
		{"the console", consoleRows, console},
		{"tarn sql", interfaceRows, commandClient(ctx, db.process)},
	} {
		for rows := 1; rows <= c.mostRows; rows *= 1000 {
			took, err := c.time(rows, o.runs)
			if err != nil {
				return measurements, fmt.Errorf("%s: %w", c.name, err)
			}
			measurements = append(measurements, own(fmt.Sprintf("%s, %s rows, ms", c.name, count(rows)), took, 0))
		}
	}
	return measurements, nil
}

func (c client) time(rows, runs int) (float64, error) {
	var times []time.Duration
	for range runs + 1 + 200/rows {
		begin := time.Now()
		text, err := c.ask(fmt.Sprintf("SELECT id, balance, owner FROM accounts WHERE id BETWEEN 1 AND %d ORDER BY id", rows))
		if times = append(times, time.Since(begin)); err != nil {
			return 0, err
		}
		if found := lastOwner.FindStringSubmatch(text[max(len(text)-500, 0):]); found == nil || found[1] != fmt.Sprint("owner ", rows) {
			return 0, fmt.Errorf("%d rows end in %q", rows, found)
		}
	}
	return milliseconds(quantile(times, 0.5)), nil
}

func wireClient(ctx context.Context, conn *pgx.Conn, mode pgx.QueryExecMode) func(string) (string, error) {
	return func(sql string) (owner string, err error) {
		var id, balance int64
		rows, _ := conn.Query(ctx, sql, mode) // ForEachRow reports the error.
		_, err = pgx.ForEachRow(rows, []any{&id, &balance, &owner}, func() error { return nil })
		return owner, err
	}
}

func commandClient(ctx context.Context, process *tarn.Server) func(string) (string, error) {
	return func(sql string) (string, error) {
		program, err := tarn.Binary()
		if err != nil {
			return "", err
		}
		cmd := exec.CommandContext(ctx, program, "sql", "--listen", process.Port.Address(), "-c", sql)
		cmd.Env = append(testenv.EnvironWithout("TARN_"), "TARN_PASSWORD="+tarn.Password)
		return testenv.Output(cmd)
	}
}

func consoleClient(ctx context.Context, process *tarn.Server) (func(string) (string, error), error) {
	jar, _ := cookiejar.New(nil) // It fails only on options.
	var login struct{ Key string }
	post := func(path string, body map[string]string) (string, error) {
		encoded, _ := json.Marshal(body)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+process.HTTPPort.Address()+path, bytes.NewReader(encoded))
		if err != nil {
			return "", err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Tarn-Key", login.Key)
		response, err := (&http.Client{Jar: jar}).Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return string(text), err
	}
	text, err := post("/api/login", map[string]string{"user": tarn.User, "password": tarn.Password})
	if err == nil {
		err = json.Unmarshal([]byte(text), &login)
	}
	return func(sql string) (string, error) { return post("/api/sql", map[string]string{"sql": sql}) }, err
}
