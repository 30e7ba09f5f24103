package ingest

import (
	"context"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

// shortBacklog is as many records as the tables of a transaction topic wait for a new one to read.
const shortBacklog = 100_000

// enrol lets a new table join those of its transaction topic at once, if it has little to read. Then no transaction
// that comes after the statement is ever seen without it. If the brokers do not answer, it joins later as any other.
func (m *Manager) enrol(ctx context.Context, txn *mirror.Txn, table *catalog.Table) error {
	topic := table.Options[transactionTopicOption]
	if topic == "" {
		return nil
	}
	boundaries, boundariesErr := m.cluster.Extent(ctx, topic, definePatience/2)
	rows, rowsErr := m.cluster.Extent(ctx, table.Options[changelog.TopicOption], definePatience/2)
	var position changelog.Position
	start, _ := changelog.ParseOffsets(table.Options[changelog.StartOption])
	position.SkipTo(start)
	switch {
	case boundaries.Partitions() > 1:
		return errUnordered(topic)
	case boundariesErr == nil && rowsErr == nil && m.beginTransactions(ctx, table, &position, boundaries) == nil:
		position.Transactions.Joined = position.Behind(rows.Ends)+position.Transactions.Read.Behind(boundaries.Ends) <= shortBacklog
		txn.SetProgress(table.ID, position.Marshal())
	}
	return nil
}

// beginTransactions gives a position its place in the transaction topic, if it has none, and notes which transactions
// the table cannot expect all events of.
func (m *Manager) beginTransactions(ctx context.Context, table *catalog.Table, position *changelog.Position, boundaries changelog.Extent) error {
	compacts, err := m.cluster.Compacts(ctx, table.Options[changelog.TopicOption])
	if err != nil {
		return err
	}
	if position.Transactions == nil {
		position.Transactions = &changelog.Transactions{Topic: boundaries.Name}
		position.Transactions.Read.SkipTo(boundaries.Starts)
	}
	position.Transactions.Start = table.Options[changelog.StartOption]
	if hasSkipped := (changelog.Position{}).Behind(extentOf(*position)) > 0; boundaries.Exists() && (compacts || hasSkipped) {
		position.Transactions.ExactFrom = boundaries.Ends[0]
	}
	return nil
}
