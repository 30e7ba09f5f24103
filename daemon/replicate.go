package daemon

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon/replication"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/shared"
)

// shutdownPatience is how long commits may still wait to be shipped once the daemon is closing.
const shutdownPatience = 5 * time.Second

func (d *Daemon) replicationOptions() replication.Options {
	host, _ := os.Hostname() // It is only shown.
	sharing := &d.config.Sharing
	return replication.Options{
		Kafka: d.config.KafkaConfig(), Topic: sharing.Topic("commits"), Location: d.shared, FS: d.config.disk(), StateFile: d.path(streamFile),
		Host: host, CheckpointInterval: sharing.CheckpointInterval, Lease: sharing.Lease, Logger: d.logger.Named("replication"),
	}
}

// chooseRole returns the options by which the store follows or ships. A new writer takes over here.
func (d *Daemon) chooseRole(ctx context.Context, options mirror.Options) (_ mirror.Options, err error) {
	following := options
	following.Follow = true
	switch sharing := &d.config.Sharing; {
	case sharing.Follow:
		return following, nil
	case !sharing.Ship:
		return options, replication.RefuseAlone(d.config.disk(), d.path(streamFile))
	}
	if d.writer, err = replication.NewWriter(d.replicationOptions()); err != nil {
		return options, err
	}
	d.onClose(func() error { d.writer.Close(); return nil })
	openToFollow := func() (*mirror.Store, error) { return mirror.Open(d.path(storeDir), following) }
	identity, err := d.writer.Prepare(ctx, openToFollow, d.config.Sharing.AcceptLoss)
	if own, _ := d.config.readIdentity(); err == nil && identity != "" && identity != own {
		err = durable.WriteSealed(d.config.disk(), d.path(identityFile), []byte(identity))
	}
	options.Outbox = d.writer
	return options, err
}

// replicate starts shipping or following, and sweeping what was shipped for replicas or workers.
func (d *Daemon) replicate(ctx context.Context) (err error) {
	switch {
	case d.config.Sharing.Follow:
		if d.replica, err = replication.Follow(ctx, d.replicationOptions(), d.store); err != nil {
			return fmt.Errorf("follow: %w", err)
		}
		d.onClose(func() error { d.replica.Close(); return nil })
		d.identity, d.member = d.replica.Identity(), d.replica
	case d.writer != nil:
		if err := d.writer.Start(ctx, d.store, d.identity); err != nil {
			return fmt.Errorf("ship: %w", err)
		}
		d.member = d.writer
	}
	if d.member != nil {
		d.serve("as a "+d.member.Status().Role, d.member.Wait)
	}
	if d.shared != nil && d.replica == nil {
		d.sweepShared()
	}
	return nil
}

func (d *Daemon) sweepShared() {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	d.onClose(func() error { stop(); running.Wait(); return nil })
	running.Go(func() {
		sweeper, failing := shared.NewSweeper(d.shared.Segments(d.identity), d.store), false
		for ticks := time.Tick(d.config.Sharing.CheckpointInterval); ; {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
			err := sweeper.Sweep(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				d.logger.Warn("unused files stay in the shared location for now", zap.Error(err))
			}
			failing = err != nil
		}
	})
}

// whenCurrent refuses requests while a replica is too far behind.
func (d *Daemon) whenCurrent(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if limit := d.config.Sharing.MaxLag; d.replica != nil && limit > 0 && d.replica.Status().Lag > limit {
			http.Error(w, "behind the writer by more than max_lag", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (d *Daemon) collectReplication(sink metricSink) {
	if d.member == nil {
		return
	}
	status := d.member.Status()
	sink.flag("replication_failing", "Whether commits cannot be shipped or applied.", status.Failure != nil, nil)
	if d.writer != nil {
		sink.gauge("replicas", "Replicas that hold a lease.", int64(len(d.writer.Peers())), nil)
		return
	}
	if status.Lag != replication.Unknown {
		sink.gauge("replica_lag_milliseconds", "The time since the replica last had every shipped commit.", status.Lag.Milliseconds(), nil)
	}
	for _, writer := range d.replica.Peers() {
		if !writer.Seen.IsZero() {
			sink.gauge("writer_silence_milliseconds", "The age of the writer's last message.", time.Since(writer.Seen).Milliseconds(), nil)
		}
	}
}
