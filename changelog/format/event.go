package format

// TransactionTopicOption names the topic that says which records make up each source transaction.
const TransactionTopicOption = "transaction_topic"

// Event is what a record says of its place in a source transaction. A decoder fills Changes.Event, if
// Changes.Transactional, as soon as it knows that the record is for its table, and before anything in the row can fail.
// The bytes need last only as long as the record's.
type Event struct {
	// Transaction is Debezium's transaction.id, or empty if the record has none.
	Transaction []byte
	// Order is transaction.data_collection_order, which counts the transaction's events for one table from 1.
	Order int64
	// Sequence is PostgreSQL's source.sequence. Its quotes may still be escaped.
	Sequence []byte
	// Truncates says that the record empties the table.
	Truncates bool
	// Restarts says that the table is emptied before the record, whatever becomes of that.
	Restarts bool
}
