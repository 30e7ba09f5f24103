package query_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/testenv/embedded"
)

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func mustExec(t testing.TB, conn *pgx.Conn, sql string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func number(t *testing.T, conn *pgx.Conn, sql string) (n int) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), sql).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

// together runs work on several connections at once.
func together(t *testing.T, server *embedded.Server, clients int, work func(client int, conn *pgx.Conn) error) {
	t.Helper()
	var group errgroup.Group
	for client := range clients {
		conn := server.Connect(t)
		group.Go(func() error { return work(client, conn) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestTransfersKeepTheTotalInEverySnapshot(t *testing.T) {
	const accounts, opening, clients, transfers = 8, 100, 4, 20
	server, ctx := embedded.New(t), t.Context()
	conn := server.Connect(t)
	mustExec(t, conn, "CREATE TABLE accounts (id int PRIMARY KEY, balance int); CREATE TABLE history (amount int);"+
		"INSERT INTO accounts SELECT g, 100 FROM generate_series(0, 7) g")
	transfer := func(tx pgx.Tx, random *rand.Rand) error {
		amount := random.IntN(10)
		// Reading and then writing loses updates unless conflicts are found.
		for _, change := range []int{-amount, amount} {
			id, balance := random.IntN(accounts), 0
			if err := tx.QueryRow(ctx, "SELECT balance FROM accounts WHERE id = $1", id).Scan(&balance); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, "UPDATE accounts SET balance = $2 WHERE id = $1", id, balance+change); err != nil {
				return err
			}
		}
		total := 0
		if err := tx.QueryRow(ctx, "SELECT sum(balance) FROM accounts").Scan(&total); err != nil {
			return err
		}
		if total != accounts*opening {
			t.Errorf("a transaction sees a total of %d", total)
		}
		_, err := tx.Exec(ctx, "INSERT INTO history VALUES ($1)", amount)
		return err
	}
	together(t, server, clients, func(client int, conn *pgx.Conn) error {
		random := rand.New(rand.NewPCG(1, uint64(client)))
		for done := 0; done < transfers; {
			switch err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return transfer(tx, random) }); {
			case err == nil:
				done++
			case codeOf(err) != "40001":
				return err
			}
		}
		return nil
	})
	if total := number(t, conn, "SELECT sum(balance) FROM accounts"); total != accounts*opening {
		t.Errorf("the total is %d", total)
	}
	if recorded := number(t, conn, "SELECT count(*) FROM history"); recorded != clients*transfers {
		t.Errorf("%d transfers were recorded", recorded)
	}
}

func TestAutocommitWritesToAHotRowEachHappenOnce(t *testing.T) {
	const clients, writes = 6, 30
	server := embedded.New(t)
	mustExec(t, server.Connect(t), "CREATE TABLE counter (id int PRIMARY KEY, n int)")
	seen := make(chan int, clients*writes)
	together(t, server, clients, func(client int, conn *pgx.Conn) error {
		mode := []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeSimpleProtocol}[client%2]
		for range writes {
			rows, _ := conn.Query(t.Context(), "INSERT INTO counter VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = counter.n + 1 RETURNING n", mode)
			n, err := pgx.CollectExactlyOneRow(rows, pgx.RowTo[int])
			if err != nil {
				return err
			}
			seen <- n
		}
		return nil
	})
	returned := map[int]bool{}
	for range clients * writes {
		n := <-seen
		if returned[n] || n < 1 || n > clients*writes {
			t.Fatalf("a write returned %d", n)
		}
		returned[n] = true
	}
}

func TestSlowAutocommitWriteIsNotStarvedByFastTransactions(t *testing.T) {
	server := embedded.New(t)
	mustExec(t, server.Connect(t), "CREATE TABLE t (id int PRIMARY KEY, slow int, fast int); INSERT INTO t VALUES (1, 0, 0)")
	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	defer stop()
	together(t, server, 3, func(client int, conn *pgx.Conn) error {
		if client == 0 {
			defer stop()
			_, err := conn.Exec(ctx, "UPDATE t SET slow = slow + 1 + length(pg_sleep(0.1)::text)")
			return err
		}
		for ctx.Err() == nil {
			if _, err := conn.Exec(t.Context(), "BEGIN; UPDATE t SET fast = fast + 1; COMMIT"); err != nil && codeOf(err) != "40001" {
				return err
			}
		}
		return nil
	})
	if slow := number(t, server.Connect(t), "SELECT slow FROM t"); slow != 1 {
		t.Errorf("the slow write happened %d times", slow)
	}
}

func TestConcurrentDefinitionsAllTakeEffect(t *testing.T) {
	server := embedded.New(t)
	conn := server.Connect(t)
	mustExec(t, conn, "CREATE TABLE t (id int)")
	names := []string{"a", "b", "c", "d"}
	together(t, server, len(names), func(client int, conn *pgx.Conn) error {
		for _, sql := range []string{"CREATE TABLE IF NOT EXISTS shared (n int)", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD " + names[client] + " int DEFAULT 1"} {
			if _, err := conn.Exec(t.Context(), sql); err != nil {
				return err
			}
		}
		return nil
	})
	if sum := number(t, conn, "SELECT sum(a + b + c + d) FROM t"); sum != 16 {
		t.Errorf("the sum is %d", sum)
	}
}
