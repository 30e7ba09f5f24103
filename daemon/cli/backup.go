package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/daemon/script"
)

func newBackup() *cobra.Command {
	var keep int
	command := &cobra.Command{
		Use:   "backup LOCATION",
		Short: "Have a running daemon copy its tables to a folder or to S3",
		Long: "Have a running daemon copy its tables, as of one commit, to a folder on its machine or to s3://bucket/path.\n" +
			"It sends only what the location lacks. The daemon is found as `tarn sql` finds it.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			location, options, err := backupLocation(command, args[0])
			if err != nil {
				return err
			}
			if command.Flags().Changed("keep") {
				options["keep"] = strconv.Itoa(keep)
			}
			return callBackup(command, location, options)
		},
	}
	command.Flags().IntVar(&keep, "keep", 0, "afterwards remove all but this many backups at the location (default: keep all)")
	addStorageFlag(command)
	addSettings(command, "config", "data-dir", "listen")
	return command
}

func callBackup(command *cobra.Command, location string, options map[string]string) error {
	config, err := daemon.LoadConfig(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	url, err := config.ClientURL()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(command.Context())
	defer stop()
	conn, err := script.Connect(ctx, url, func(notice *pgconn.Notice) { fmt.Fprintln(command.OutOrStdout(), notice.Message) })
	if err != nil {
		return err
	}
	defer conn.Close(command.Context())
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	arguments := []string{quote(location)}
	for name, value := range options {
		arguments = append(arguments, pgx.Identifier{name}.Sanitize()+" => "+quote(value))
	}
	if _, err := conn.Exec(ctx, "CALL tarn.backup("+strings.Join(arguments, ", ")+")").ReadAll(); err != nil {
		return errors.New(script.Describe(err))
	}
	return nil
}

func newRestore() *cobra.Command {
	var options daemon.RestoreOptions
	command := &cobra.Command{
		Use:   "restore LOCATION",
		Short: "Fill an empty data directory from a backup",
		Long: "Fill an empty data directory from a backup. Unless --take-over is given, the copy has a new identity,\n" +
			"its sinks and tablespaces are paused and it pins no snapshots, so it can run beside the original.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			config, err := daemon.LoadConfig(command.Flags(), os.Getenv)
			if err != nil {
				return err
			}
			if options.Location, options.Storage, err = backupLocation(command, args[0]); err != nil {
				return err
			}
			ctx, stop := untilSignal(command.Context())
			defer stop()
			report, err := daemon.Restore(ctx, config.DataDir, options)
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), strings.Join(report, "\n"))
			}
			return err
		},
	}
	command.Flags().StringVar(&options.Name, "name", "", "the `backup` to restore (default: the latest)")
	command.Flags().BoolVar(&options.TakeOver, "take-over", false, "keep the original's identity, sinks and pins; the original must never run again")
	addStorageFlag(command)
	addSettings(command, "config", "data-dir")
	return command
}

func newCheck() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Verify the data directory of a stopped daemon",
		Args:  cobra.NoArgs,
		RunE:  check,
	}
	addSettings(command, "config", "data-dir", "memory-limit")
	return command
}

func check(command *cobra.Command, _ []string) error {
	config, err := daemon.LoadConfig(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(command.Context())
	defer stop()
	report, err := daemon.Check(ctx, config)
	if err != nil {
		return err
	}
	out := command.OutOrStdout()
	for _, fault := range report.Faults {
		fmt.Fprintln(out, fault)
	}
	if report.Unfinished > 0 {
		fmt.Fprintf(out, "the commit log ends in an unfinished write of %d bytes, which the next start drops\n", report.Unfinished)
	}
	for _, name := range slices.Sorted(maps.Keys(report.Unreachable)) {
		fmt.Fprintln(out, report.Unreachable[name])
	}
	if len(report.Faults) > 0 {
		return fmt.Errorf("%s is damaged", config.DataDir)
	} else if len(report.Unreachable) > 0 {
		return fmt.Errorf("%s has no damage, but its cold segments could not be checked", config.DataDir)
	}
	fmt.Fprintf(out, "no damage in %d files, %d tables and %d rows\n", report.Files, report.Tables, report.Rows)
	return nil
}

func addSettings(command *cobra.Command, names ...string) {
	settings := daemon.Flags()
	for _, name := range names {
		command.Flags().AddFlag(settings.Lookup(name))
	}
}

func addStorageFlag(command *cobra.Command) {
	command.Flags().StringArray("option", nil, "a `name=value` that says how to reach S3, as for an external database; may be repeated")
}

// backupLocation makes a folder's path absolute, and reads the options that go with it.
func backupLocation(command *cobra.Command, given string) (location string, options map[string]string, err error) {
	pairs, _ := command.Flags().GetStringArray("option")
	options = map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return "", nil, errors.New("--option takes name=value")
		}
		options[name] = value
	}
	if strings.Contains(given, "://") {
		return given, options, nil
	}
	location, err = filepath.Abs(given)
	return location, options, err
}
