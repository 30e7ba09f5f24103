package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

// cancelPatience is how long a cancelled statement may take to stop before its connection is dropped.
const cancelPatience = 5 * time.Second

var (
	copiesIn      = regexp.MustCompile(`(?is)^copy\s+[^(\s].*\bfrom\s+stdin\b`)
	copiesOut     = regexp.MustCompile(`(?is)^copy\b.*\bto\s+stdout\b`)
	steersSession = regexp.MustCompile(`(?i)^(set|reset|begin|start|commit|end|rollback|abort|savepoint|release)\b`)
)

// Statement is one statement, without its semicolon.
type Statement struct {
	Text string
	// Line is where the statement starts, counting from 1.
	Line int
	// Data is the input of COPY ... FROM STDIN, and nil for any other statement.
	Data io.Reader
}

// SteersSession reports whether the statement changes a setting, or begins or ends a transaction.
func (s Statement) SteersSession() bool { return steersSession.MatchString(s.Text) }

// Run runs the statement. The data of COPY ... TO STDOUT goes to copyOut, and the result is then nil.
func (s Statement) Run(ctx context.Context, conn *pgconn.PgConn, copyOut io.Writer) (*pgconn.Result, error) {
	switch {
	case s.Data != nil:
		tag, err := conn.CopyFrom(ctx, s.Data, s.Text)
		return &pgconn.Result{CommandTag: tag}, err
	case copiesOut.MatchString(s.Text):
		_, err := conn.CopyTo(ctx, copyOut, s.Text)
		return nil, err
	}
	var result *pgconn.Result
	results := conn.Exec(ctx, s.Text)
	for results.NextResult() {
		fields := slices.Clone(results.ResultReader().FieldDescriptions()) // Read leaves them out when there are no rows
		result = results.ResultReader().Read()
		result.FieldDescriptions = fields
	}
	return result, results.Close()
}

// Connect opens a connection that outlives the cancellation of a statement's context.
func Connect(ctx context.Context, url string, notice func(*pgconn.Notice)) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notice(n) }
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelPatience}
	}
	return pgconn.ConnectConfig(ctx, config)
}

// Describe spells an error with its SQLSTATE, detail and hint.
func Describe(err error) string {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err.Error()
	}
	var text strings.Builder
	if e.Code == "00000" {
		fmt.Fprintf(&text, "%s:  %s", e.Severity, e.Message)
	} else {
		fmt.Fprintf(&text, "%s:  %s: %s", e.Severity, e.Code, e.Message)
	}
	for _, part := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if part[1] != "" {
			fmt.Fprintf(&text, "\n%s:  %s", part[0], part[1])
		}
	}
	return text.String()
}
