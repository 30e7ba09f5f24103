// Package arrowlog is the format 'tarn': commits of Arrow record batches.
//
// A commit's body is a run of frames. Each is a byte for the operation, a 4-byte length, and an Arrow IPC
// stream, uncompressed. A record's value is "tarn", a version byte, a byte for its kind, and then:
//
//	whole   the body
//	part    the commit's 16-byte id, the part's 4-byte number, and the next bytes of the body
//	seal    the commit's id, the 4-byte count of its parts, and the 8-byte offset of the first
//
// Integers are big endian. A reader passes over parts, and on meeting a seal goes back to read them. So it
// keeps nothing between records, writers may interleave, and a commit that is never sealed never shows.
package arrowlog

import (
	"bytes"
	"encoding/binary"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// TransactionHeader holds the id of the transaction that a whole commit or a seal belongs to, if any.
const TransactionHeader = "tarn.transaction"

const (
	magic   = "tarn"
	version = 1

	kindWhole = 'W'
	kindPart  = 'P'
	kindSeal  = 'S'

	opUpsert = 'U'
	opDelete = 'D'

	idSize          = 16
	frameHeaderSize = 5
	// maxFrameSize bounds what a reader holds at once, and so the size of one row.
	maxFrameSize = 1 << 30
)

// message is a record's value.
type message struct {
	kind   byte
	id     [idSize]byte
	number uint32 // of a part; in a seal, of parts
	body   []byte
}

func (m message) marshal() []byte {
	value := append([]byte(magic), version, m.kind)
	if m.kind != kindWhole {
		value = binary.BigEndian.AppendUint32(append(value, m.id[:]...), m.number)
	}
	return append(value, m.body...)
}

func parseMessage(value []byte) (message, error) {
	rest, ok := bytes.CutPrefix(value, []byte(magic))
	if !ok || len(rest) < 2 {
		return message{}, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the record was not written by changelog.Publisher")
	}
	if rest[0] != version {
		return message{}, sqlerr.Unsupported("version %d of the format 'tarn'", rest[0])
	}
	m := message{kind: rest[1], body: rest[2:]}
	if m.kind == kindWhole {
		return m, nil
	}
	const header = idSize + 4
	if isPart, isSeal := m.kind == kindPart && len(m.body) >= header, m.kind == kindSeal && len(m.body) == header+8; !isPart && !isSeal {
		return m, malformed("its header is damaged")
	}
	m.id, m.number, m.body = [idSize]byte(m.body), binary.BigEndian.Uint32(m.body[idSize:]), m.body[header:]
	return m, nil
}

func malformed(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the commit is malformed: "+format, args...)
}
