package ingest

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// reportEvery is how often offsets are committed to consumer groups, and heartbeats are looked for.
	reportEvery = time.Second
	// Offsets that have not moved are committed again this often, since brokers let them expire.
	recommitEvery = time.Hour
	// reportPatience is how long the brokers may take over one table's report.
	reportPatience = 5 * time.Second
)

// Status is how a source table is doing.
type Status struct {
	ID                         catalog.ID
	Schema, Name, Topic, Group string
	// State is running, connecting, joining, stalled, silent or stopped, and Cause says why, if there is a reason.
	State string
	Cause error
	// Records counts those applied since the table was last altered or the daemon started, and Lag the offsets
	// known to be still unapplied.
	Records, Lag int64
	// Offsets has the next to apply in each partition, and Ends where each was last seen to end.
	Offsets, Ends []int64
	// Connected says that the latest attempt to read the topic worked.
	Connected bool
	// Heartbeat is the time of the connector's last, or zero.
	Heartbeat time.Time
}

// heartbeats has what was last learnt of each heartbeat topic.
type heartbeats struct {
	mutex   sync.Mutex
	byTopic map[string]heartbeat
}

type heartbeat struct {
	// last is zero if the topic has none. The topic has been looked at from since until seen.
	last, since, seen time.Time
	err               error
}

// Statuses describes every source table, in no order.
func (m *Manager) Statuses() []Status {
	var statuses []Status
	for _, f := range m.current() {
		statuses = append(statuses, f.status())
	}
	return statuses
}

func (f *follower) status() Status {
	s := f.state()
	status := Status{
		ID: f.table.ID, Schema: f.table.Schema, Name: f.table.Name, Topic: f.topic(), Group: f.group(),
		Records: s.records, Offsets: extentOf(s.position),
	}
	var trouble, silence error
	if s.reader != nil {
		status.Ends, trouble = s.reader.Ends(), s.reader.Trouble()
		status.Lag, status.Connected = s.position.Behind(status.Ends), s.failure == nil && s.reader.Connected()
		status.Offsets = append(status.Offsets, make([]int64, max(len(status.Ends)-len(status.Offsets), 0))...)
	}
	if s.boundaries != nil && trouble == nil {
		trouble = s.boundaries.Trouble()
	}
	switch status.Heartbeat, silence = f.heartbeat(); {
	case s.failure != nil:
		status.State, status.Cause = "stopped", s.failure
	case trouble != nil && s.stall == nil:
		status.State, status.Cause = "connecting", sqlerr.New(sqlerr.ConnectionFailure, "%v", trouble)
	case s.stall != nil:
		status.State, status.Cause = "stalled", s.stall
	case !status.Connected:
		status.State = "connecting"
	case silence != nil:
		status.State, status.Cause = "silent", silence
	case s.joining:
		status.State = "joining"
	default:
		status.State = "running"
	}
	return status
}

// heartbeat returns the time of the connector's last, and an error if that is too long ago.
func (f *follower) heartbeat() (time.Time, error) {
	topic := f.table.Options[heartbeatOption]
	f.heartbeats.mutex.Lock()
	h := f.heartbeats.byTopic[topic]
	f.heartbeats.mutex.Unlock()
	const hint = "Check that the connector runs, and that its heartbeat.interval.ms is below the option " + heartbeatTimeoutOption + "."
	switch timeout, _ := heartbeatTimeout(f.table); {
	case h.err != nil:
		return h.last, sqlerr.New(sqlerr.ConnectionFailure, "cannot read the heartbeat topic %s: %v", topic, h.err)
	case h.last.IsZero() && h.seen.Sub(h.since) > timeout:
		return h.last, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has no heartbeat", topic).WithHint(hint)
	case !h.last.IsZero() && h.seen.Sub(h.last) > timeout:
		return h.last, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has had no heartbeat for %s", topic, h.seen.Sub(h.last).Round(time.Second)).WithHint(hint)
	}
	return h.last, nil
}

var notInGroupNames = regexp.MustCompile(`[^\p{L}\p{N}._-]`)

// group returns the consumer group that shows the table's offsets, or nothing.
func (f *follower) group() string {
	if group, given := f.table.Options[groupOption]; given {
		return group
	}
	parts := slices.DeleteFunc([]string{"tarn", f.options.Identity, f.table.Schema + "." + f.table.Name}, func(part string) bool { return part == "" })
	return notInGroupNames.ReplaceAllString(strings.Join(parts, "-"), "_")
}

// groupCommit is the last attempt to commit a table's offsets.
type groupCommit struct {
	offsets []int64
	at      time.Time
	// failures counts the attempts that have failed in a row. The first few do when the brokers have no coordinator yet.
	failures int
}

// report keeps the consumer groups and the heartbeats up to date.
func (m *Manager) report() {
	commits := map[*follower]groupCommit{}
	for ticker := time.NewTicker(reportEvery); ; {
		select {
		case <-ticker.C:
		case <-m.ctx.Done():
			return
		}
		previous, beats := commits, map[string]heartbeat{}
		commits = map[*follower]groupCommit{}
		for _, f := range m.current() {
			ctx, cancel := context.WithTimeout(m.ctx, reportPatience)
			commits[f] = f.commitOffsets(ctx, previous[f])
			if topic := f.table.Options[heartbeatOption]; topic != "" && beats[topic].seen.IsZero() {
				beats[topic] = m.findHeartbeat(ctx, topic)
			}
			cancel()
		}
		m.heartbeats.mutex.Lock()
		m.heartbeats.byTopic = beats
		m.heartbeats.mutex.Unlock()
	}
}

func (m *Manager) findHeartbeat(ctx context.Context, topic string) heartbeat {
	h := m.heartbeats.byTopic[topic] // Only this goroutine writes it.
	if h.seen = time.Now(); h.since.IsZero() {
		h.since = h.seen
	}
	var last time.Time
	if last, h.err = m.cluster.LatestRecord(ctx, topic); last.After(h.last) {
		h.last = last
	}
	return h
}

func (f *follower) commitOffsets(ctx context.Context, last groupCommit) groupCommit {
	const quietFailures, retryEvery = 5, 30 * time.Second
	s, group := f.state(), f.group()
	next := groupCommit{offsets: extentOf(s.position), at: time.Now()}
	switch age := next.at.Sub(last.at); {
	case group == "" || s.position.Name == "" || s.reader == nil || !s.reader.Connected():
		return last
	case last.failures >= quietFailures && age < retryEvery, last.failures == 0 && age < recommitEvery && slices.Equal(last.offsets, next.offsets):
		return last
	}
	err := f.cluster.CommitOffsets(ctx, group, s.position)
	if err != nil {
		next.failures = last.failures + 1
	}
	if next.failures == quietFailures {
		f.options.Logger.Warn("cannot commit offsets to the consumer group, which only lag tools read",
			zap.String("table", f.table.Name), zap.String("group", group), zap.Error(err))
	}
	return next
}
