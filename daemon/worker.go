package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/incremental/serverless"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/shared"
	"github.com/tarndb/tarn/query/parse"
)

// workerDir is where in its data directory a worker has its cache and temporary files, so that it can go by the same
// settings as a daemon beside it.
const workerDir = "worker"

func (c *Config) jobOptions(location *shared.Location, kafka changelog.Config, logger *zap.Logger) serverless.Options {
	return serverless.Options{Kafka: kafka, Prefix: c.Sharing.TopicPrefix, Shared: location, Logger: logger.Named("serverless")}
}

// connectWorkers lets the maintainer give refreshes to workers, if the settings say how.
func (d *Daemon) connectWorkers(options *incremental.Options) {
	if d.shared == nil || len(d.config.Brokers) == 0 {
		return
	}
	jobs := d.config.jobOptions(d.shared, d.config.KafkaConfig(), d.logger)
	workers := serverless.NewDispatcher(jobs, d.identity, d.config.Sharing.WorkerTimeout, d.store.Confirm)
	d.onClose(func() error { workers.Close(); return nil })
	options.Workers, options.Depot = workers, d.shared.Segments(d.identity)
}

// WorkerFlags returns those of Flags that bear on a worker.
func WorkerFlags() *pflag.FlagSet {
	return flagsStarting("config", "brokers", "kafka-", "shared", "topic-prefix", "worker-name", "data-dir", "memory-limit", "cache-size", "tablespace-timeout", "log-")
}

// RunWorker runs the serverless refreshes of the daemons that have the same shared location and topic prefix, until the
// context ends. It calls ready, unless that is nil, once it can be given jobs.
func RunWorker(ctx context.Context, config Config, ready func()) error {
	if err := config.validate(); err != nil {
		return err
	}
	logger, err := config.logger()
	if err != nil {
		return err
	}
	kafka := config.KafkaConfig()
	if config.EmbeddedKafka != "" {
		kafka.Brokers = []string{config.EmbeddedKafka}
	}
	if config.Sharing.Location == "" || len(kafka.Brokers) == 0 {
		return errors.New("a worker needs the daemon's shared and brokers settings")
	}
	location, err := config.Sharing.Open()
	if err != nil {
		return err
	}
	name, err := config.workerName()
	if err != nil {
		return err
	}
	go parse.Warm()

	dir, budget := filepath.Join(config.DataDir, workerDir), config.budget()
	storing := mirror.Options{Logger: logger.Named("store"), Memory: budget, Shrink: config.Shrink, Cache: config.cache()}
	workshop, err := mirror.OpenWorkshop(dir, storing, location.Objects)
	if err != nil {
		return err
	}
	refresher := &incremental.Worker{Workshop: workshop, Shared: location, Lakes: warehouse.New(budget), SpillDir: filepath.Join(dir, spillDir)}
	if err := clearSpill(refresher.SpillDir); err != nil {
		return errors.Join(err, workshop.Close())
	}
	serverless.NewWorker(config.jobOptions(location, kafka, logger), name, budget, refresher.Handle).Run(ctx, func() {
		logger.Info("ready", zap.String("worker", name), zap.Strings("brokers", kafka.Brokers), zap.String("data_dir", config.DataDir))
		if ready != nil {
			ready()
		}
	})
	logger.Info("stopped")
	return workshop.Close()
}

func (c *Config) workerName() (string, error) {
	if c.Sharing.WorkerName != "" {
		return c.Sharing.WorkerName, nil
	}
	host, err := os.Hostname()
	return fmt.Sprintf("%s-%d", host, os.Getpid()), err
}
