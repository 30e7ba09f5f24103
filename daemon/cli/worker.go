package cli

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tarndb/tarn/daemon"
)

func newWorker() *cobra.Command {
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run the refreshes of dynamic tables with computing_resource = 'serverless'",
		Long: "Run a daemon's serverless refreshes. Give it the daemon's brokers, shared location, TARN_SHARED_KEY and topic prefix.\n" +
			"It keeps only a cache, in <data-dir>/worker, and may be stopped at any time.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := daemon.LoadConfig(command.Flags(), os.Getenv)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(command.Context())
			defer stop()
			runtime.MemProfileRate = 0
			go paceCollector(ctx, int64(config.MemoryLimit))
			return daemon.RunWorker(ctx, config, nil)
		},
	}
	command.Flags().AddFlagSet(daemon.WorkerFlags())
	return command
}
