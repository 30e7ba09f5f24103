//go:build integration && unix

package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	accounts = 30_000
	// The accounts up to probed are also read through the key's index.
	probed = 40

	onWorkers    = "freshness = '1 second', computing_resource = 'serverless', serverless_rows_per_job = 1, allowed_to_rewrite_query = false"
	ledgerSchema = `CREATE TABLE accounts (id int PRIMARY KEY, n int8, pad text) DISTRIBUTED BY (id);
		CREATE TABLE journal (step int, amount int8) TABLESPACE far;
		CREATE TABLE events (n int) WITH (topic = 'fleet.events', format = 'json');
		CREATE DYNAMIC TABLE copied WITH (` + onWorkers + `) AS SELECT id, sum(n)::int8 AS n FROM accounts GROUP BY id;
		CREATE DYNAMIC TABLE totals WITH (` + onWorkers + `) AS SELECT count(*), sum(n) FROM events`
)

// digest sums up the accounts.
type digest struct{ rows, weighted int64 }

// ledgerState is what the tables hold after a step.
type ledgerState struct {
	accounts        digest
	probe, credited int64
}

// step credits an amount to a range of accounts, which it opens if need be, and then closes the first few of them.
type step struct{ low, closed, high, amount int64 }

// sighting is one answer of the replica.
type sighting struct {
	step int64
	ledgerState
	copied digest
	// events and totalled count the rows of the source, and those that its view has.
	events, totalled int64
}

// ledger is a model of the writer's history, and a record of what the replica has shown.
type ledger struct {
	t      *testing.T
	random *rand.Rand
	// These belong to the one who writes. A balance of 0 is a closed account, and doubtful a step with no answer yet.
	balances      []int64
	doubtful      *step
	kept, dropped int
	attempts      int64
	amounts       []int64

	mutex sync.Mutex
	// states are by step, and stepOf has the last step that each digest was of.
	states    []ledgerState
	stepOf    map[digest]int64
	sightings []sighting
	answers   int
}

func newLedger(t *testing.T, seed uint64) *ledger {
	return &ledger{
		t: t, random: rand.New(rand.NewPCG(seed, 2)), balances: make([]int64, accounts+1), states: []ledgerState{{}}, stepOf: map[digest]int64{{}: 0},
	}
}

func (l *ledger) String() string {
	return fmt.Sprintf("%d steps, and of those in doubt %d kept and %d dropped; %d answers of the replica, in %d states",
		l.steps(), l.kept, l.dropped, l.answers, len(l.sightings))
}

func triangle(n int64) int64 { return n * (n + 1) / 2 }

// ask runs statements, and returns the first row of the last, whose values are whole numbers or else count as 0.
func ask(conn *pgx.Conn, sql string) (row []int64, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return nil, err
	}
	for _, value := range results[len(results)-1].Rows[0] {
		n, _ := strconv.ParseInt(string(value), 10, 64)
		row = append(row, n)
	}
	return row, nil
}

// mustAsk is ask, and fails the test if a server that is alive refuses.
func (l *ledger) mustAsk(conn *pgx.Conn, sql string) ([]int64, error) {
	row, err := ask(conn, sql)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused || errors.Is(err, context.DeadlineExceeded) {
		l.t.Errorf("%s: %v", sql, err)
	}
	return row, err
}

func (l *ledger) steps() int64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return int64(len(l.states) - 1)
}

// write makes a step. One in sixteen is large enough for files.
func (l *ledger) write(conn *pgx.Conn) error {
	if err := l.settle(conn); err != nil {
		return err
	}
	width := int64(100)
	if l.attempts++; l.attempts%16 == 1 {
		width = accounts
	}
	s := step{low: 1 + l.random.Int64N(accounts-width+1), amount: l.attempts}
	s.high = s.low + width/2 + l.random.Int64N(width/2)
	s.closed, l.doubtful = s.low+l.random.Int64N(20), &s
	_, err := l.mustAsk(conn, fmt.Sprintf(`INSERT INTO accounts SELECT i, %d, md5(i::text) FROM generate_series(%d, %d) i
			ON CONFLICT (id) DO UPDATE SET n = accounts.n + excluded.n;
		DELETE FROM accounts WHERE id BETWEEN %[2]d AND %[4]d; INSERT INTO journal VALUES (%d, %[1]d)`, s.amount, s.low, s.high, s.closed, l.steps()+1))
	if err == nil {
		l.apply()
	}
	return err
}

// settle asks the writer whether the step in doubt was committed.
func (l *ledger) settle(conn *pgx.Conn) error {
	if l.doubtful == nil {
		return nil
	}
	row, err := l.mustAsk(conn, "SELECT count(*) FROM journal")
	switch steps := l.steps(); {
	case err != nil:
		return err
	case row[0] == steps+1:
		l.kept++
		l.apply()
	case row[0] == steps:
		l.doubtful, l.dropped = nil, l.dropped+1
	default:
		l.doubtful = nil
		l.t.Errorf("the writer has %d steps, after %d were acknowledged", row[0], steps)
	}
	return nil
}

func (l *ledger) apply() {
	s := *l.doubtful
	for id := s.low; id <= s.high; id++ {
		l.balances[id] += s.amount
	}
	clear(l.balances[s.low : s.closed+1])
	l.doubtful, l.amounts = nil, append(l.amounts, s.amount)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next := ledgerState{credited: l.states[len(l.states)-1].credited + s.amount}
	for id, n := range l.balances {
		next.accounts.rows, next.accounts.weighted = next.accounts.rows+min(n, 1), next.accounts.weighted+n*int64(id)
		if id <= probed {
			next.probe += n
		}
	}
	l.stepOf[next.accounts], l.states = int64(len(l.states)), append(l.states, next)
}

// watch records what one statement sees of every table.
func (l *ledger) watch(conn *pgx.Conn) error {
	row, err := l.mustAsk(conn, fmt.Sprintf(`SELECT * FROM (SELECT count(*), sum(amount) FROM journal) j, (SELECT count(*), sum(n * id) FROM accounts) a,
		(SELECT sum(n) FROM accounts WHERE id <= %d) p, (SELECT count(*), sum(n * id) FROM copied) c,
		(SELECT count(*), sum(n) FROM events) e, (SELECT max(count), max(sum) FROM totals) t`, probed))
	if err != nil {
		return err
	}
	s := sighting{row[0], ledgerState{digest{row[2], row[3]}, row[4], row[1]}, digest{row[5], row[6]}, row[7], row[9]}
	if row[8] != triangle(s.events) || row[10] != triangle(s.totalled) || s.totalled > s.events {
		l.t.Errorf("the replica shows %d events with the sum %d, and in their view %d with the sum %d", row[7], row[8], row[9], row[10])
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.answers++; len(l.sightings) == 0 || l.sightings[len(l.sightings)-1] != s {
		l.sightings = append(l.sightings, s)
	}
	return nil
}

// copiedStep returns the step that the view of the accounts had when the replica last answered.
func (l *ledger) copiedStep() int64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.sightings) == 0 {
		return 0
	}
	return l.stepOf[l.sightings[len(l.sightings)-1].copied]
}

// checkSightings requires that the replica have shown only states of the final history, and never gone back.
func (l *ledger) checkSightings() {
	var last sighting
	for _, s := range l.sightings {
		copied, known := l.stepOf[s.copied]
		switch {
		case s.step > l.steps() || s.ledgerState != l.states[s.step]:
			l.t.Fatalf("the replica showed %+v, which the writer never had", s)
		case !known || copied > s.step:
			l.t.Fatalf("the replica showed %+v, whose view is of no step so far", s)
		case s.step < last.step || copied < l.stepOf[last.copied] || s.events < last.events || s.totalled < last.totalled:
			l.t.Fatalf("the replica showed %+v after %+v", s, last)
		}
		last = s
	}
}

// rows returns the open accounts, and journal the steps, as psql prints them.
func (l *ledger) rows() string    { return numbered(l.balances) }
func (l *ledger) journal() string { return numbered(slices.Concat([]int64{0}, l.amounts)) }

func numbered(values []int64) string {
	var lines []string
	for i, value := range values {
		if value != 0 {
			lines = append(lines, fmt.Sprintf("%d|%d", i, value))
		}
	}
	return strings.Join(lines, "\n")
}
