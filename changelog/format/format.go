// Package format is what the wire formats share: the record that a decoder reads, the changes that it
// writes, and the options that settle what a message leaves open.
package format

import (
	"errors"
	"iter"

	"github.com/twmb/franz-go/pkg/kbin"
)

// Record is a Kafka record. Its bytes are valid only during the call that it is passed to.
type Record struct {
	Partition int32
	Offset    int64
	// Key and Value are nil when they are null.
	Key, Value []byte
	// Headers is as the record batch holds it: a count, and then each name and value.
	Headers []byte
	// MayLackDelete says that compaction has removed records just before this one since the table read earlier
	// ones, so a tombstone may be all that is left of the delete of a row that the table holds.
	MayLackDelete bool
}

// Header returns the value of the first header with the name, or nil.
func (r *Record) Header(name string) []byte {
	reader := kbin.Reader{Src: r.Headers}
	for n := reader.Varint(); n > 0 && reader.Ok(); n-- {
		if found, value := reader.VarintBytes(), reader.VarintBytes(); string(found) == name {
			return value
		}
	}
	return nil
}

// Decoder turns the records of one table into changes. It serves one goroutine, and may be given records
// in any order.
type Decoder interface {
	// Decode appends a record's changes to dst. After an error the caller removes what was appended.
	Decode(record *Record, dst *Changes) error
}

// ErrSeal is what Decode returns, having appended nothing, for a record that completes a commit spread
// over earlier records. The decoder is then an Assembler.
var ErrSeal = errors.New("the record seals a commit")

// Assembler is a Decoder whose commits can span records.
type Assembler interface {
	// Assemble decodes the commit that a record seals. Earlier yields the records of the partition from an
	// offset up to the seal. Each piece of the commit is appended to what next returns.
	Assemble(seal *Record, earlier func(from int64) iter.Seq2[*Record, error], next func() (*Changes, error)) error
}
