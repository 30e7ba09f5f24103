//go:build integration

package limits

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

const mib = 1 << 20

// limit is the server's --memory-limit, and ceiling what its anonymous memory must stay under. A smaller limit fills
// sooner; the half gigabyte above it is for what does not shrink with it.
func limit() int {
	if testenv.Long() {
		return 1024 * mib
	}
	return 256 * mib
}

func ceiling() int { return max(limit()*3/2, limit()+256*mib) }

// watched is a server whose memory is sampled, and that a bystander keeps querying.
type watched struct {
	*tarn.Server
	flight string
	// peak and slowest are since the last look.
	peak, slowest atomic.Int64
	failure       atomic.Pointer[error]
}

func watch(t *testing.T, flags ...string) *watched {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		t.Skip("there is no /proc to read the server's memory from")
	}
	port, err := testenv.FreePort()
	testenv.Require(t, err)
	w := &watched{flight: port.Address()}
	w.Server = tarn.New(t, append(flags, "--memory-limit", fmt.Sprintf("%dMiB", limit()/mib), "--flight", w.flight)...)
	bystander := w.connect(t)
	w.must(t, "CREATE TABLE bystander (id int PRIMARY KEY, n int); INSERT INTO bystander SELECT g, 0 FROM generate_series(1, 20000) g")
	ctx, stop := context.WithCancel(context.Background())
	var watchers sync.WaitGroup
	t.Cleanup(func() { stop(); watchers.Wait() })
	watchers.Go(func() { w.sample(ctx) })
	watchers.Go(func() { w.standBy(ctx, bystander) })
	return w
}

// sample kills a server that goes far past its ceiling, before it takes the machine with it.
func (w *watched) sample(ctx context.Context) {
	for tick := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-tick {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.PID()))
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		var kilobytes int64
		if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
			return
		}
		if raise(&w.peak, kilobytes<<10); kilobytes<<10 > 2*int64(ceiling()) {
			w.Kill()
		}
	}
}

func raise(record *atomic.Int64, value int64) {
	for old := record.Load(); value > old && !record.CompareAndSwap(old, value); {
		old = record.Load()
	}
}

// standBy writes a row, and checks it with a join, an aggregate and a sort, again and again.
func (w *watched) standBy(ctx context.Context, conn *pgconn.PgConn) {
	const statements = `UPDATE bystander SET n = n + 1 WHERE id = 7;
		SELECT sum(a.n) FROM bystander a JOIN bystander b ON a.id = b.id + 1 GROUP BY a.id % 100 ORDER BY 1 DESC LIMIT 1`
	for round, tick := 1, time.Tick(50*time.Millisecond); ; round++ {
		<-tick
		start := time.Now()
		results, err := conn.Exec(ctx, statements).ReadAll()
		if ctx.Err() != nil {
			return
		}
		if err == nil && string(results[1].Rows[0][0]) != fmt.Sprint(round) {
			err = fmt.Errorf("round %d gave %s", round, results[1].Rows[0][0])
		}
		if raise(&w.slowest, int64(time.Since(start))); err != nil {
			w.failure.Store(&err)
			return
		}
	}
}

// run runs a subtest, and fails it if memory passes the ceiling or the bystander suffers meanwhile.
func (w *watched) run(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		if w.Exited() {
			t.Skip("the server has ended")
		}
		t.Cleanup(func() {
			peak, slowest := w.peak.Swap(0), time.Duration(w.slowest.Swap(0))
			t.Logf("peak %d MiB; the bystander waited at most %v", peak/mib, slowest.Round(time.Millisecond))
			if peak > int64(ceiling()) {
				t.Errorf("anonymous memory reached %d MiB", peak/mib)
			}
			if failure := w.failure.Swap(nil); failure != nil {
				t.Errorf("the bystander failed: %v", *failure)
			}
		})
		test(t)
	})
}

func (w *watched) connect(t *testing.T) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), w.URL())
	testenv.Require(t, err)
	t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

func (w *watched) must(t *testing.T, sql string) {
	t.Helper()
	conn := w.connect(t)
	defer conn.Conn().Close()
	testenv.Require(t, conn.Exec(t.Context(), sql).Close())
}

// patience bounds the wait for any one answer, so that a hang fails its test.
const patience = 5 * time.Minute

// outcome runs statements and returns the SQLSTATE of their error, or else the start of the last row's first value.
func outcome(conn *pgconn.PgConn, sql string) string {
	ctx, stop := context.WithTimeout(context.Background(), patience)
	defer stop()
	results, value := conn.Exec(ctx, sql), ""
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			first := rows.Values()[0]
			value = string(first[:min(len(first), 20)])
		}
	}
	if err := results.Close(); err != nil {
		return codeOf(err)
	}
	return value
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return fmt.Sprint(err)
}

// atOnce calls do on n connections together, and returns how many gave each outcome.
func (w *watched) atOnce(t *testing.T, n int, do func(*pgconn.PgConn) string) map[string]int {
	var mutex sync.Mutex
	var clients sync.WaitGroup
	outcomes, start := map[string]int{}, make(chan struct{})
	for range n {
		conn := w.connect(t)
		clients.Go(func() {
			<-start
			got := do(conn)
			mutex.Lock()
			defer mutex.Unlock()
			outcomes[got]++
		})
	}
	close(start)
	clients.Wait()
	return outcomes
}
