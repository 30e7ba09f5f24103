package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// A RESYNC empties the table and reads its topic again, all within the statement's transaction. The table goes on
// following meanwhile, and at the commit the new rows and position supersede whatever it has come to hold. To its
// dependents that is one large change.

var errLoaded = errors.New("the load has reached its goal")

// aside is a load into a transaction that someone else commits.
type aside struct {
	txn *mirror.Txn
	// savepoint is where the transaction stood when the session last began to write.
	savepoint mirror.Savepoint
	goal      goal
}

// goal is where a table's topic and its transaction topic, if any, ended at some time.
type goal struct {
	topic            changelog.Topic
	ends, boundaries []int64
}

func (f *follower) findGoal(ctx context.Context) (g goal, err error) {
	if topic := f.transactionTopic(); topic != "" {
		if _, g.boundaries, err = f.cluster.Ends(ctx, topic, waitPatience); err != nil {
			return g, err
		}
	}
	g.topic, g.ends, err = f.cluster.Ends(ctx, f.topic(), waitPatience)
	return g, err
}

func (g goal) isReached(position changelog.Position) bool {
	return position.Behind(g.ends) == 0 && (position.Transactions == nil || position.Transactions.Read.Behind(g.boundaries) == 0)
}

// resync loads a table that is in the transaction's catalog.
func (m *Manager) resync(ctx context.Context, txn *mirror.Txn, id catalog.ID) error {
	txn.Supersede(id)
	txn.SetProgress(id, nil)
	if err := forgetTypes(txn, id, format.Replayed); err != nil {
		return err
	}
	cat := txn.View().Catalog()
	for _, table := range []*catalog.Table{cat.Table(id), cat.DeadLettersOf(id)} {
		if table == nil {
			continue
		} else if err := txn.Truncate(table.ID); err != nil {
			return err
		}
	}
	f := m.newFollower(ctx, cat.Table(id), nil)
	defer f.stop()
	goal, err := f.findGoal(ctx)
	if err == nil && !goal.topic.Exists() {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the topic does not exist")
	}
	if err != nil {
		return f.cannotFollow(err)
	}
	c := &cohort{Manager: m, followers: []*follower{f}, ctx: f.ctx, aside: &aside{txn: txn, goal: goal}}
	for err = errAgain; errors.Is(err, errAgain); {
		err = c.follow()
	}
	if errors.Is(err, errLoaded) {
		return forgetTypes(txn, id, format.Always)
	} else if change, ok := errors.AsType[*format.SchemaChange](err); ok {
		if err := f.alter(txn, change); err != nil {
			return err
		}
		return m.resync(ctx, txn, id)
	}
	return cmp.Or(context.Cause(ctx), err)
}
