package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"strings"
	"time"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
)

const accountLookup = "SELECT balance, owner FROM accounts WHERE id = "

// loadAccounts makes a table of accounts, a million to a commit.
func loadAccounts(ctx context.Context, db database, rows int) error {
	const step = 1_000_000
	statements := []string{"CREATE TABLE accounts (id bigint PRIMARY KEY, branch integer, balance integer, owner text)"}
	for first := 1; first <= rows; first += step {
		statements = append(statements, fmt.Sprintf(`INSERT INTO accounts SELECT i, i %% 1000, i * 7919 %% 100003, 'owner ' || i::text
			FROM generate_series(%d::bigint, %d) AS series (i)`, first, min(first+step-1, rows)))
	}
	return execAll(ctx, db, statements...)
}

func checkAccount(ctx context.Context, db database, id int) error {
	account, err := db.query(ctx, fmt.Sprint(accountLookup, id))
	if err != nil {
		return err
	}
	return account.compare(result{csv: fmt.Appendf(nil, "%d,owner %d\n", id*7919%100003, id)})
}

// lookupLoads are the ways that pgbench is run.
var lookupLoads = []struct {
	protocol string
	clients  int
}{{"prepared", 1}, {"prepared", 8}, {"simple", 1}, {"simple", 8}}

// benchLookup counts the look-ups of random keys that pgbench completes in a second.
func benchLookup(ctx context.Context, o *options) (measurements []measurement, failures error) {
	for _, load := range lookupLoads {
		name := fmt.Sprintf("%s, %d at a time, look-ups/s", load.protocol, load.clients)
		measurements = append(measurements, measurement{name: name, values: map[system]float64{}, rate: true, speedUp: 1})
	}
	for _, s := range o.chosen(tarnDB, postgreSQL) {
		if err := lookUp(ctx, o, s, measurements); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
		}
	}
	return measurements, failures
}

func lookUp(ctx context.Context, o *options, s system, measurements []measurement) error {
	log.Printf("lookup: %s", s)
	db, err := start(ctx, s)
	if err != nil {
		return err
	}
	defer db.close()
	if err := loadAccounts(ctx, db, o.lookup); err != nil {
		return err
	}
	if err := db.exec(ctx, map[system]string{tarnDB: "VACUUM accounts", postgreSQL: "VACUUM ANALYZE accounts"}[s]); err != nil {
		return err
	}
	for sample := range uint64(1000) {
		if err := checkAccount(ctx, db, int(mix(sample)%uint64(o.lookup))+1); err != nil {
			return err
		}
	}
	url := db.(interface{ wire() *server }).wire().url
	// \gset makes pgbench fail unless exactly one row comes back.
	script := fmt.Sprintf("\\set id random(1, %d)\n%s:id \\gset", o.lookup, accountLookup)
	for i, load := range lookupLoads {
		rate, _, err := pgbench(ctx, url, script, o.duration, "--protocol="+load.protocol, fmt.Sprint("--client=", load.clients),
			fmt.Sprint("--jobs=", min(load.clients, runtime.NumCPU())))
		if err != nil {
			return err
		}
		measurements[i].values[s] = rate
	}
	return nil
}

// pgbench repeats a script for some whole seconds, and returns its runs a second and in all.
func pgbench(ctx context.Context, url, script string, duration time.Duration, flags ...string) (rate float64, runs int, err error) {
	flags = append(flags, "--no-vacuum", "--file=-", fmt.Sprint("--time=", int(max(duration, time.Second).Seconds())), url)
	cmd := postgres.Command(ctx, "pgbench", flags...)
	cmd.Stdin = strings.NewReader(script + "\n")
	report, err := testenv.Output(cmd)
	if err != nil {
		return 0, 0, err
	}
	for label, figure := range map[string]any{"tps = ": &rate, "actually processed: ": &runs} {
		_, text, _ := strings.Cut(report, label)
		if _, err := fmt.Sscan(text, figure); err != nil {
			return 0, 0, fmt.Errorf("read pgbench's report: %w:\n%s", err, report)
		}
	}
	return rate, runs, nil
}
