package format

import (
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// What a catalog.SourceField can have in place of a partition.
const (
	// Always says that every message still to be read has the field.
	Always = -1
	// Replayed says that the topic is being read again, so that a message may lack the field or give it any type.
	Replayed = -2
)

// SchemaChange is the error for a record that can be decoded only once its table has been altered.
type SchemaChange struct {
	// Table is the decoder's table with the columns and fields that the record calls for, but with the types that it had.
	Table *catalog.Table
	// Widened lists columns of Table with the types that they are to have.
	Widened []catalog.Column
}

func (*SchemaChange) Error() string { return "the schema of the messages has changed" }

// Transient is an error that says nothing against a record or its table, and may be gone at the next try.
type Transient struct{ Cause error }

func (t Transient) Error() string { return t.Cause.Error() }

// Unwrap returns the cause.
func (t Transient) Unwrap() error { return t.Cause }

// Env is what the decoders of one table share.
type Env struct {
	// Schemas is the table's registry, or nil.
	Schemas interface {
		// Avro returns the schema that a message names by 4 bytes of id, or 16 of GUID.
		Avro(reference []byte) (*schema.Node, error)
	}
	// FirstTable is the first source table that a message has named.
	FirstTable atomic.Pointer[string]
	// Flattened says that a change event has come in no envelope, so that a tombstone may be the only word of its delete.
	Flattened atomic.Bool
}
