package replication

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// applyBytes is how much a replica that is behind applies at once. The more, the fewer short-lived files it fetches.
const applyBytes = 32 << 20

// goal is the end of the topic at some time.
type goal struct {
	changelog.Bounds
	asked time.Time
}

func (r *Replica) askGoal(ctx context.Context) (g goal, err error) {
	g.asked = time.Now()
	g.Bounds, err = r.journal.Bounds(ctx)
	return g, err
}

// follow applies the stream from its latest checkpoint, until something fails.
func (r *Replica) follow(ctx context.Context) error {
	if err := r.renew(ctx); err != nil {
		return err
	}
	start, err := r.latestCheckpoint(ctx)
	if err != nil {
		return err
	}
	first, err := r.askGoal(ctx)
	if err != nil {
		return err
	}
	c, err := r.readFrom(start.position, first.Bounds)
	if err != nil {
		return err
	}
	defer c.close()
	b := batch{commit: r.commit()}
	if start.Commit > b.commit {
		b.shipments, b.commit = []*mirror.Shipment{start.shipment}, start.Commit
	}
	return r.chase(ctx, c, &b, first)
}

// chase applies messages as they come, and from time to time asks where the topic ends, which says how far behind it is.
func (r *Replica) chase(ctx context.Context, c *cursor, b *batch, next goal) error {
	for probed, backlog := next.asked, next.End; ; {
		if c.broken || c.lost() && c.Offset >= backlog {
			return r.stopAtLoss(ctx, c, b)
		}
		if caughtUp := c.Offset >= backlog; caughtUp || b.bytes >= applyBytes {
			if err := r.apply(ctx, c, b, caughtUp); err != nil {
				return err
			}
			r.publish(c, b, next)
		}
		if time.Since(probed) >= pollTime {
			latest, err := r.askGoal(ctx)
			if err != nil {
				return err
			} else if latest.Topic != c.Journal || latest.End < c.Offset {
				return sqlerr.New(sqlerr.ConnectionFailure, "topic %s has been made, removed or cut short", r.Topic)
			}
			if probed = time.Now(); r.look().reached(next.Bounds) {
				next = latest
				r.update(func(p *progress) { p.sync(next) })
			}
		}
		if err := r.read(ctx, c, b); err != nil {
			return err
		}
	}
}

func (p *progress) sync(g goal) {
	if p.reached(g.Bounds) {
		p.synced = g.asked
	}
}

// batch is what has been read and not yet applied.
type batch struct {
	// commit is the number of the version after the shipments.
	commit    uint64
	shipments []*mirror.Shipment
	bulletins []incremental.Bulletin
	bytes     int
	// heard is when the last message was written.
	heard time.Time
}

func (r *Replica) read(ctx context.Context, c *cursor, b *batch) error {
	messages, err := c.next(ctx)
	if err != nil || c.broken {
		return err
	}
	for _, m := range messages {
		b.heard = m.Time
		var bulletin incremental.Bulletin
		if m.To == m.From && json.Unmarshal(m.body, &bulletin) == nil {
			b.bulletins = append(b.bulletins, bulletin)
		} else if m.To > b.commit {
			shipment, err := r.shipmentOf(ctx, m)
			if err != nil {
				return err
			}
			b.shipments, b.commit = append(b.shipments, shipment), m.To
			for _, record := range shipment.Records {
				b.bytes += len(record)
			}
		}
	}
	return nil
}

// apply brings the store to the cursor, unless the store has commits that the stream has not.
func (r *Replica) apply(ctx context.Context, c *cursor, b *batch, atEnd bool) error {
	if len(c.Terms) == 0 || len(b.shipments) == 0 && !atEnd {
		return nil
	}
	if r.state.Identity != "" && r.state.Identity != c.Identity {
		return refuse(startAfresh, "the data directory is a replica of another database")
	}
	if commit := r.commit(); !c.includes(r.state.Term, commit) {
		return refuse(startAfresh, "the replica has commit %d, which the writer on %s has lost or never had", commit, c.term().Host)
	}
	if next := (state{replicaRole, c.Identity, c.term().ID, "", r.leaseName}); next != r.state {
		if err := r.saveState(next); err != nil {
			return err
		}
		r.state = next
	}
	if len(b.shipments) == 0 {
		return nil
	}
	return r.receiver.Apply(ctx, r.Location.Segments(c.Identity), b.shipments)
}

// stopAtLoss applies what is sound of a batch, which is at least the checkpoint.
func (r *Replica) stopAtLoss(ctx context.Context, c *cursor, b *batch) error {
	if err := r.apply(ctx, c, b, false); err != nil {
		return err
	}
	r.update(func(p *progress) { p.lost = true })
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "topic %s no longer has what came after commit %d, and no checkpoint is later", r.Topic, b.commit)
}

// publish tells of a batch that has been applied, and empties it.
func (r *Replica) publish(c *cursor, b *batch, next goal) {
	oldest := r.receiver.Oldest()
	r.update(func(p *progress) {
		p.position, p.lost = c.position, false
		if p.sync(next); b.heard.After(p.heard) {
			p.heard = b.heard
		}
		for _, bulletin := range b.bulletins {
			p.bulletins = withBulletin(p.bulletins, bulletin, oldest)
		}
	})
	*b = batch{commit: b.commit}
	r.following.note(nil)
}
