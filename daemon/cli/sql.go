package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/daemon/script"
)

func newSQL() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql",
		Short: "Run SQL on a daemon",
		Long: "Run SQL on a daemon, from -c, from -f or from standard input. A script stops at its first error.\n" +
			"The address and the password are found as `tarn serve` finds them.",
		Args: cobra.NoArgs,
		RunE: runSQL,
	}
	flags := command.Flags()
	flags.StringArrayP("command", "c", nil, "run this `SQL`; may be repeated")
	flags.StringP("file", "f", "", "run the statements in this `file`")
	flags.StringP("user", "U", "tarn", "log in as this `role`, whose password is in TARN_PASSWORD")
	flags.Bool("timing", false, "print the time that each statement takes")
	command.MarkFlagsMutuallyExclusive("command", "file")
	addSettings(command, "config", "data-dir", "listen")
	return command
}

// client runs statements and prints their results.
type client struct {
	conn             *pgconn.PgConn
	stdout, stderr   io.Writer
	copyIn           io.Reader // if not nil, the data of COPY ... FROM STDIN
	name             string    // of the file, for errors
	goesOnAfterError bool
	timing           bool
}

func runSQL(command *cobra.Command, _ []string) error {
	config, err := daemon.LoadConfig(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	user, _ := command.Flags().GetString("user")
	url, err := config.ClientURLAs(user)
	if err != nil {
		return err
	}
	ctx := command.Context()
	c := client{stdout: command.OutOrStdout(), stderr: command.ErrOrStderr()}
	c.timing, _ = command.Flags().GetBool("timing")
	c.conn, err = script.Connect(ctx, url, func(notice *pgconn.Notice) {
		fmt.Fprintln(c.stderr, script.Describe((*pgconn.PgError)(notice)))
	})
	if err != nil {
		return err
	}
	defer c.conn.Close(ctx)

	input := command.InOrStdin()
	if texts, _ := command.Flags().GetStringArray("command"); command.Flags().Changed("command") {
		c.copyIn = input
		for i := 0; i < len(texts) && err == nil && texts[i] != `\q`; i++ {
			err = c.runAll(ctx, script.NewReader(strings.NewReader(texts[i])))
		}
		return err
	}
	if path, _ := command.Flags().GetString("file"); path != "" && path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		c.name, input = path, file
	}
	statements := script.NewReader(input)
	if isTerminal(input) {
		fmt.Fprintln(c.stdout, `End a statement with a semicolon. \timing shows times, and \q quits.`)
		editor := newLineEditor(input.(*os.File), c.stdout)
		statements = script.NewReader(editor)
		statements.Prompt, c.goesOnAfterError = editor.prompt, true
	}
	return c.runAll(ctx, statements)
}

func (c *client) runAll(ctx context.Context, statements *script.Reader) error {
	for {
		statement, err := statements.Next()
		if errors.Is(err, io.EOF) || statement.Text == `\q` {
			return nil
		} else if err != nil {
			return err
		}
		switch err := c.run(ctx, statement); {
		case err == nil:
		case c.goesOnAfterError && !c.conn.IsClosed():
			fmt.Fprintln(c.stderr, script.Describe(err))
		case c.name != "":
			return fmt.Errorf("%s:%d: %s", c.name, statement.Line, script.Describe(err))
		default:
			return errors.New(script.Describe(err))
		}
	}
}

// run runs one statement, which Ctrl-C cancels.
func (c *client) run(ctx context.Context, statement script.Statement) error {
	if words := strings.Fields(statement.Text); len(words) > 0 && words[0] == `\timing` {
		c.timing = words[len(words)-1] == "on" || len(words) == 1 && !c.timing
		return nil
	}
	if copies, file, err := localCopy(statement.Text); err != nil {
		return err
	} else if file != nil {
		defer file.Close()
		statement.Text, statement.Data = copies, file
	} else if statement.Data != nil && c.copyIn != nil {
		statement.Data = c.copyIn
	}
	if strings.HasPrefix(statement.Text, `\`) {
		return fmt.Errorf(`%s is a command of psql; this client has only \copy, \timing and \q`, strings.Fields(statement.Text)[0])
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	started := time.Now()
	result, err := statement.Run(ctx, c.conn, c.stdout)
	if c.timing {
		elapsed := time.Since(started)
		defer fmt.Fprintf(c.stdout, "Time: %.3f ms\n", 1000*elapsed.Seconds())
	}
	switch {
	case err != nil || result == nil:
	case len(result.FieldDescriptions) == 0:
		_, err = fmt.Fprintln(c.stdout, result.CommandTag)
	case len(result.Rows) == 1:
		_, err = fmt.Fprintf(c.stdout, "%s(1 row)\n\n", script.Table(result))
	default:
		_, err = fmt.Fprintf(c.stdout, "%s(%d rows)\n\n", script.Table(result), len(result.Rows))
	}
	return err
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
