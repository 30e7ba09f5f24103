package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon/script"
	"github.com/tarndb/tarn/query"
)

// runInit runs the init file through a listener of its own, so that no client sees half a schema.
func (d *Daemon) runInit(ctx context.Context) error {
	if d.config.Init == "" || d.replica != nil {
		return nil
	}
	file, err := os.Open(d.config.Init)
	if err != nil {
		return fmt.Errorf("init: %w", err)
	}
	defer file.Close()
	ran, err := openJournal(ctx, d.store, d.maintainer)
	if err != nil {
		return fmt.Errorf("init: %w", err)
	}
	options := d.engineOptions
	options.Maintainer = ran
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("init: %w", err)
	}
	server := d.newSQLServer(query.NewEngine(options))
	d.serve("the init file", func() error { return server.Serve(listener) })
	defer server.Close()

	conn, err := script.Connect(ctx, connectionURL(listener.Addr().String(), user, d.config.Password), func(notice *pgconn.Notice) {
		d.logger.Info(notice.Message, zap.String("file", d.config.Init))
	})
	if err != nil {
		return fmt.Errorf("init: %w", err)
	}
	defer conn.Close(ctx)
	if err := runOnce(ctx, conn, script.NewReader(file), ran); err != nil {
		return fmt.Errorf("init: %s: %w", d.config.Init, err)
	}
	return nil
}

// runOnce runs the statements whose digests are not yet in the journal, and adds each as it is committed. A restart
// therefore repeats nothing, and a mended or longer file goes on where it left off. Statements that only steer the
// session run every time.
func runOnce(ctx context.Context, conn *pgconn.PgConn, statements *script.Reader, ran *journal) error {
	settled, proposed := ran.digests, ran.digests
	unmatched := map[string]int{}
	for digest := range slices.Chunk(settled, digestSize) {
		unmatched[string(digest)]++
	}
	// A statement can fail after a commit, as when a dynamic table is made, cannot be filled, and is dropped.
	undo := func(err error) error { return errors.Join(err, ran.settle(ctx, settled)) }
	for {
		statement, err := statements.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return undo(err)
		}
		digest := digestOf(statement.Text)
		if unmatched[string(digest)] > 0 {
			unmatched[string(digest)]--
			continue
		}
		if !statement.SteersSession() {
			proposed = append(proposed, digest...)
			ran.propose(proposed)
		}
		if _, err := statement.Run(ctx, conn, io.Discard); err != nil {
			err = fmt.Errorf("line %d: %s", statement.Line, script.Describe(err))
			if ctx.Err() != nil || conn.IsClosed() { // Whether it committed is for the journal to say.
				return err
			}
			return undo(err)
		}
		if conn.TxStatus() == 'I' {
			if err := ran.settle(ctx, proposed); err != nil {
				return err
			}
			settled = proposed
		}
	}
	if conn.TxStatus() != 'I' {
		return undo(errors.New("the file ends inside a transaction"))
	}
	return nil
}
