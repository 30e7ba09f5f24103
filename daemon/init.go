package daemon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon/script"
)

// runInit runs the init file through a listener of its own, so that no client sees half a schema.
func (d *Daemon) runInit(ctx context.Context) error {
	if d.config.Init == "" {
		return nil
	}
	file, err := os.Open(d.config.Init)
	if err != nil {
		return fmt.Errorf("init: %w", err)
	}
	defer file.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("init: %w", err)
	}
	server := d.newSQLServer()
	d.serve("the init file", func() error { return server.Serve(listener) })
	defer server.Close()

	conn, err := script.Connect(ctx, connectionURL(listener.Addr().String(), user, d.config.Password), func(notice *pgconn.Notice) {
		d.logger.Info(notice.Message, zap.String("file", d.config.Init))
	})
	if err != nil {
		return fmt.Errorf("init: %w", err)
	}
	defer conn.Close(ctx)
	if err := runOnce(ctx, conn, script.NewReader(file), d.path(initFile)); err != nil {
		return fmt.Errorf("init: %s: %w", d.config.Init, err)
	}
	return nil
}

// runOnce runs the statements whose digests are not yet in the journal, and adds each when it has been
// committed. A restart therefore repeats nothing, and a mended or longer file goes on where it left off.
// Statements that only steer the session run every time.
func runOnce(ctx context.Context, conn *pgconn.PgConn, statements *script.Reader, journalPath string) error {
	content, err := os.ReadFile(journalPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	journal := strings.Fields(string(content))
	unmatched := slices.Clone(journal)
	for {
		statement, err := statements.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(statement.Text)))
		if i := slices.Index(unmatched, digest); i >= 0 {
			unmatched = slices.Delete(unmatched, i, i+1)
			continue
		}
		if _, err := statement.Run(ctx, conn, io.Discard); err != nil {
			return fmt.Errorf("line %d: %s", statement.Line, script.Describe(err))
		}
		if !statement.SteersSession() {
			journal = append(journal, digest)
		}
		if conn.TxStatus() == 'I' {
			if err := writeFile(journalPath, strings.Join(journal, "\n")); err != nil {
				return err
			}
		}
	}
	if conn.TxStatus() != 'I' {
		return errors.New("the file ends inside a transaction")
	}
	return nil
}
