package ingest

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental/deadletter"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/parse"
)

// definePatience is how long Define tries to reach the brokers.
const definePatience = 4 * time.Second

// Define checks a new or altered source table and puts it in the transaction's catalog.
//
// The option start is stored as the offsets that it stands for now. A follower skips to them if it is not
// yet there, which means the same however often it is done.
func (m *Manager) Define(ctx context.Context, txn *mirror.Txn, table *catalog.Table, notice func(*sqlerr.Error)) error {
	view := txn.View()
	old := view.Catalog().Table(table.ID)
	if notice == nil {
		notice = func(*sqlerr.Error) {}
	}
	_, resyncs := table.Options[parse.ResyncOption]
	if old != nil {
		delete(table.Options, parse.ResyncOption)
		delete(table.Options, parse.ResumeOption)
		if table.Options[transactionTopicOption] != old.Options[transactionTopicOption] {
			delete(table.Options, parse.SkipTransactionOption)
		}
	}
	format, err := checkOptions(table, old, notice)
	if err != nil {
		return err
	}
	position, err := changelog.ParsePosition(view.Progress(table.ID))
	if err != nil {
		return err
	} else if resyncs {
		position = changelog.Position{}
	}
	changes := func(option string) bool { return old == nil || resyncs || old.Options[option] != table.Options[option] }
	switch _, hasStart := table.Options[changelog.StartOption]; {
	case changes(changelog.TopicOption) && position.Name != "":
		err = sqlerr.Unsupported("changing the topic of a table that has read from it").WithHint("ALTER TABLE ... RESYNC WITH (topic = ...) loads it afresh from another.")
	case changes(changelog.TopicOption) || hasStart && changes(changelog.StartOption):
		err = m.settleStart(ctx, table, position, len(table.Key) > 0 || format.Retracts, notice)
	}
	if err = cmp.Or(err, settleSkips(table, old, position)); err == nil {
		err = m.settleSchema(ctx, view.Catalog(), table, format)
	}
	if err != nil {
		return err
	}
	if old != nil && position.Name != "" {
		noteNewFields(table, old, notice)
	}
	if err := txn.SetCatalog(view.Catalog().Put(table)); err != nil {
		return err
	} else if err := deadletter.Define(txn, table); err != nil {
		return err
	} else if resyncs {
		return m.resync(ctx, txn, table.ID)
	} else if old == nil {
		return m.enrol(ctx, txn, table)
	}
	return nil
}

// noteNewFields says what becomes of the columns that are added or renamed after records have been read.
func noteNewFields(table, old *catalog.Table, notice func(*sqlerr.Error)) {
	for _, c := range table.Columns {
		switch i := old.Ordinal(c.ID); {
		case i < 0:
			notice(sqlerr.New(sqlerr.SuccessfulCompletion, "column %q is filled only from records that are not yet read", c.Name).
				WithHint("ALTER TABLE ... RESYNC fills it from the whole topic."))
		case !strings.EqualFold(old.Columns[i].Name, c.Name):
			notice(sqlerr.New(sqlerr.SuccessfulCompletion, "the column now takes the field %q, and no longer %q", c.Name, old.Columns[i].Name))
		}
	}
}

func checkOptions(table, old *catalog.Table, notice func(*sqlerr.Error)) (changelog.Format, error) {
	format, err := changelog.FormatOf(table)
	known := slices.Concat([]string{changelog.TopicOption, changelog.FormatOption, changelog.StartOption}, format.Options, followingOptions)
	if err != nil {
		return format, err
	}
	if old != nil {
		notice = nil
	}
	if err := catalog.CheckOptions(table.Options, known, notice); err != nil {
		return format, err
	}
	if err := changelog.CheckTopicName(changelog.TopicOption, table.Options[changelog.TopicOption]); err != nil {
		return format, err
	}
	if err := checkFollowingOptions(table); err != nil {
		return format, err
	}
	_, err = format.NewDecoder(table)
	return format, err
}

// settleStart resolves the option start. A table of changes is wrong without the earliest of them, so unless
// start says otherwise it needs a topic that is whole.
func (m *Manager) settleStart(ctx context.Context, table *catalog.Table, position changelog.Position, holdsChanges bool, notice func(*sqlerr.Error)) error {
	if m.cluster == nil {
		return m.noCluster
	}
	start, hasStart := table.Options[changelog.StartOption]
	extent, err := m.cluster.Extent(ctx, table.Options[changelog.TopicOption], definePatience)
	if sqlerr.Is(err, sqlerr.ConnectionFailure) && !hasStart {
		notice(sqlerr.New(sqlerr.Warning, "%s", err).WithDetail("The table fills when the brokers answer."))
		return nil
	} else if err != nil {
		return err
	} else if !extent.Exists() {
		notice(sqlerr.New(sqlerr.SuccessfulCompletion, "topic %q does not exist yet", extent.Name).WithDetail("The table fills when it does."))
	}

	var offsets []int64
	switch isCut := position.Behind(extent.Starts) > 0; {
	case hasStart:
		if offsets, err = m.cluster.ResolveStart(ctx, start, extent, definePatience); err != nil {
			return err
		}
	case isCut && m.cluster.OnlyCompacts(ctx, extent.Name):
		offsets = extent.Starts
	case isCut && !holdsChanges:
		offsets = extent.Starts
		notice(sqlerr.New(sqlerr.SuccessfulCompletion, "topic %q is read from the earliest records that retention has kept", extent.Name))
	}
	if position.Name != "" && position.Behind(offsets) == 0 {
		notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s is already past that start, and never goes back", table.Name))
	}
	if hasStart || offsets != nil {
		table.Options[changelog.StartOption] = changelog.FormatOffsets(offsets)
	}
	if position.Name != "" {
		return nil
	}
	position.SkipTo(offsets)
	for partition, first := range extent.Starts {
		if position.Next(partition) < first {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s would be a partial copy: retention has removed the records of %s before partition %d offset %d",
				table.Name, extent.Name, partition, first).
				WithHint("To accept that, give the option start: 'earliest', 'latest', a time, or offsets that the topic still has.")
		}
	}
	return nil
}
