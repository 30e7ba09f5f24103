package replication

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

// Status describes a writer or a replica.
type Status struct {
	Host, Role string
	// Commit is the latest that it serves, and Oldest the one from which files are kept for it: a replica's oldest in
	// use, or the writer's latest checkpoint.
	Commit, Oldest uint64
	// Lag is, for a replica, the time since it is last known to have had everything that was shipped.
	Lag time.Duration
	// Seen is when the writer last wrote to the topic, or when a replica's lease was renewed.
	Seen    time.Time
	Failure error
}

// Status describes the writer.
func (w *Writer) Status() Status {
	p := w.look()
	return Status{
		Host: w.Host, Role: writerRole, Commit: p.at.Commit, Oldest: p.saved.Commit, Seen: p.sent,
		Failure: cmp.Or(context.Cause(w.life), w.sending.err(), w.uploading.err(), w.tending.err()),
	}
}

// Peers describes the replicas that hold a lease.
func (w *Writer) Peers() (peers []Status) {
	held := w.leases.all()
	for _, name := range slices.Sorted(maps.Keys(held)) {
		l := held[name]
		status := Status{Host: l.Host, Role: replicaRole, Commit: l.Commit, Oldest: l.Oldest, Lag: l.Lag, Seen: l.seen}
		if l.Failure != "" {
			status.Failure = errors.New(l.Failure)
		}
		if !l.expired() {
			peers = append(peers, status)
		}
	}
	return peers
}

// Status describes the replica.
func (r *Replica) Status() Status {
	p := r.look()
	status := Status{
		Host: r.Host, Role: replicaRole, Commit: r.commit(), Oldest: r.receiver.Oldest(), Lag: Unknown, Seen: time.Now(),
		Failure: cmp.Or(r.following.err(), r.leasing.err()),
	}
	// A message that has been applied was the latest when it was written.
	for _, known := range []time.Time{p.synced, p.heard} {
		if !known.IsZero() {
			status.Lag = min(status.Lag, max(time.Since(known), 0))
		}
	}
	return status
}

// Peers describes the writer, once the replica knows of one.
func (r *Replica) Peers() []Status {
	p := r.look()
	if len(p.Terms) == 0 {
		return nil
	}
	return []Status{{Host: p.term().Host, Role: writerRole, Commit: p.Commit, Seen: p.heard}}
}

// Unknown is the lag of a replica that has learnt nothing of the stream since it started.
const Unknown time.Duration = math.MaxInt64

// Member is a Writer or a Replica.
type Member interface {
	Status() Status
	Peers() []Status
	// Wait returns why it can never go on, or nil once it is closed.
	Wait() error
}

// Tables returns tarn.replication, which is empty if the member is nil.
func Tables(member Member) []system.Table {
	fill := func(scope *query.Scope, rows *system.Rows) error {
		if member == nil {
			return nil
		}
		for i, s := range append([]Status{member.Status()}, member.Peers()...) {
			var oldest, lag, message any
			if s.Role == replicaRole || i == 0 {
				oldest = int64(s.Oldest)
			}
			if s.Role == replicaRole && s.Lag != Unknown {
				lag = s.Lag
			}
			if s.Failure != nil && scope.Access().ActsAs(scope.User(), catalog.Monitor) {
				message = s.Failure.Error()
			}
			rows.Add(s.Host, s.Role, i == 0, int64(s.Commit), lag, oldest, s.Seen, s.Failure != nil, message)
		}
		return nil
	}
	return []system.Table{{
		Schema: "tarn", Name: "replication", Fill: fill,
		Columns: "host text, role text, is_self bool, last_commit int8, lag interval, kept_commit int8, last_seen timestamptz, failing bool, message text",
	}}
}
