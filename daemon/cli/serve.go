package cli

import (
	"errors"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tarndb/tarn/daemon"
)

func newServe() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: "Run the daemon. A flag beats its TARN_* variable, which beats the settings file.\n" +
			"The password is TARN_PASSWORD, or else the one in <data-dir>/password, made at first start.",
		Args: cobra.NoArgs,
		RunE: serve,
	}
	command.Flags().AddFlagSet(daemon.Flags())
	return command
}

func serve(command *cobra.Command, _ []string) error {
	config, err := daemon.LoadConfig(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(command.Context())
	defer stop()
	if !config.Pprof {
		runtime.MemProfileRate = 0 // Sampling allocations costs a few percent, and nothing would read the samples.
	}
	go paceCollector(ctx, int64(config.MemoryLimit))

	d, err := daemon.Open(ctx, config)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case err = <-d.Failed():
	}
	return errors.Join(err, d.Close())
}
