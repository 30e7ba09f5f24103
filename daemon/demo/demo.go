// Package demo runs the whole of tarn on a generated shop: a search of a lake, and then a broker, a stream of
// changes, and a view that follows them.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/daemon/script"
)

const (
	topic = "shop.public.orders"

	createOrders = `CREATE TABLE orders (id bigint PRIMARY KEY, city text, status text, total numeric(12,2), placed_at timestamptz)
WITH (topic = '` + topic + `', format = 'debezium', decimal_mode = 'string');`
	createView = `CREATE DYNAMIC TABLE by_city WITH (freshness = '0 seconds')
AS SELECT city, count(*) AS orders, sum(total) AS revenue, max(total) AS largest FROM orders GROUP BY city;`
	createTop = `CREATE DYNAMIC TABLE top_cities WITH (freshness = '2 seconds', sink_topic = 'shop.top_cities')
AS SELECT city, revenue FROM by_city ORDER BY revenue DESC LIMIT 3;`
	readView = `SELECT * FROM by_city ORDER BY revenue DESC;`

	showEvery = time.Second
)

// Options configures a demo.
type Options struct {
	Output io.Writer
	// Redraw shows the view in place, which takes a terminal.
	Redraw bool
	// Listen is the address for PostgreSQL clients.
	Listen string
	// Duration is how long changes flow. Zero means until the context ends.
	Duration time.Duration
}

// Run runs the demo in a temporary directory, which it removes.
func Run(ctx context.Context, options Options) (err error) {
	config := daemon.DefaultConfig()
	config.Listen, config.HTTP, config.EmbeddedKafka, config.LogLevel = options.Listen, "127.0.0.1:0", "127.0.0.1:0", "warn"
	if config.DataDir, err = os.MkdirTemp("", "tarn-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(config.DataDir)
	d, err := daemon.Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	conn, err := script.Connect(ctx, d.URL(), func(*pgconn.Notice) {})
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	if err := searchLake(ctx, conn, filepath.Join(config.DataDir, "demo-lake"), options.Output); err != nil {
		return err
	}
	fmt.Fprintf(options.Output, "A generated shop sends Debezium changes through a Kafka broker at %s, and tarn follows:\n\n", d.Brokers()[0])
	if err := announce(ctx, conn, options.Output, createOrders, createView, createTop); err != nil {
		return err
	}
	fmt.Fprintf(options.Output, "Watch it in the web console, as the user tarn with the password %s:\n\n  %s\n\n", d.Password(), d.ConsoleURL())
	fmt.Fprintf(options.Output, "Connect from another terminal, or press Ctrl-C to stop:\n\n  psql '%s'\n  go run . sql --data-dir %s\n\n%s\n\n",
		d.URL(), config.DataDir, readView)
	return flow(ctx, d.Brokers(), conn, options)
}

// announce prints statements and runs them.
func announce(ctx context.Context, conn *pgconn.PgConn, output io.Writer, statements ...string) error {
	for _, sql := range statements {
		fmt.Fprintf(output, "%s\n\n", sql)
		if _, err := conn.Exec(ctx, sql).ReadAll(); err != nil {
			return err
		}
	}
	return nil
}

// flow runs the shop and shows the view until the time is up.
func flow(ctx context.Context, brokers []string, conn *pgconn.PgConn, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if options.Duration > 0 {
		defer time.AfterFunc(options.Duration, stop).Stop()
	}
	var s shop
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.trade(groupCtx, brokers) })
	group.Go(func() error { return show(groupCtx, conn, &s, options) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func show(ctx context.Context, conn *pgconn.PgConn, s *shop, options Options) error {
	const eraseLines = "\x1b[%dA\x1b[J"
	for height, tick := 0, time.Tick(showEvery); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
		start := time.Now()
		result, err := script.Statement{Text: readView}.Run(ctx, conn, nil)
		if err != nil {
			return err
		}
		frame := fmt.Sprintf("%s(%d changes sent; read in %s)\n\n", script.Table(result), s.sent.Load(), time.Since(start).Round(time.Microsecond))
		if options.Redraw && height > 0 {
			fmt.Fprintf(options.Output, eraseLines, height)
		}
		fmt.Fprint(options.Output, frame)
		height = strings.Count(frame, "\n")
	}
}
