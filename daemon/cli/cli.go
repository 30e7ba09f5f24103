// Package cli is the tarn command.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarndb/tarn/daemon/demo"
)

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	if err := newRoot().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "tarn:", err)
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "tarn",
		Short:         "tarn turns change logs into fresh tables, and serves them to PostgreSQL clients",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newServe(), newWorker(), newSQL(), newPublish(), newBackup(), newRestore(), newCheck(), newDemo(), newVersion())
	return root
}

func newDemo() *cobra.Command {
	var options demo.Options
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run the whole of tarn on a generated shop, with nothing else installed",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(command.Context())
			defer stop()
			options.Output, options.Redraw = command.OutOrStdout(), isTerminal(command.OutOrStdout())
			return demo.Run(ctx, options)
		},
	}
	command.Flags().DurationVar(&options.Duration, "duration", 0, "stop after this long, such as 30s (default: at Ctrl-C)")
	command.Flags().StringVar(&options.Listen, "listen", "127.0.0.1:0", "the `address` for PostgreSQL clients; port 0 picks a free one")
	return command
}

// release is set by the linker in a release build.
var release string

// version returns the release, or else what the go command derived from the checkout.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return release
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintf(command.OutOrStdout(), "tarn %s %s %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// untilSignal returns a context that ends at SIGINT or SIGTERM. A second signal ends the process.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
