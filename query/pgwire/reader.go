package pgwire

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// maxMessage bounds one message of a client that has logged in.
	maxMessage = 256 << 20
	// readBufferSize is the size up to which a message is read without being copied.
	readBufferSize = 16 << 10
)

// reader splits a client's stream into messages. What it returns is valid until its next call.
type reader struct {
	*bufio.Reader
	// wait is told of the bytes that are held for a message that has yet to arrive.
	wait func(held int)
	// resume is told that a wait is over.
	resume func()
}

// message returns the type and the body of the next message.
func (r reader) message(limit int) (kind byte, body []byte, err error) {
	if kind, err = r.ReadByte(); err == nil {
		body, err = r.packet(limit)
	}
	return kind, body, err
}

// packet reads a length, and the body that it measures.
func (r reader) packet(limit int) ([]byte, error) {
	size, err := r.length(limit)
	if err != nil {
		return nil, err
	}
	return r.take(size)
}

// length reads the length of a body.
func (r reader) length(limit int) (int, error) {
	word, err := r.take(4)
	if err != nil {
		return 0, err
	}
	size := int(int32(binary.BigEndian.Uint32(word))) - 4
	switch {
	case size < 0:
		return 0, violation("invalid message length")
	case size > limit:
		return 0, violation("a message of %d bytes exceeds the limit of %d", size, limit)
	}
	return size, nil
}

// take reads size bytes. A large body gets memory as it arrives, not as its length promises. If there is none,
// the body is passed over.
func (r reader) take(size int) ([]byte, error) {
	if size <= readBufferSize {
		body, err := r.Peek(size)
		if err == nil {
			_, err = r.Discard(size)
		}
		return body, err
	}
	var body []byte
	for have := 0; have < size; have = len(body) {
		more := min(size-have, max(have, 16*readBufferSize))
		var refusal error
		if body, refusal = memory.Grow(body, more, "a message"); refusal != nil {
			r.wait(0)
			_, err := r.Discard(size - have)
			return nil, cmp.Or(err, refusal)
		}
		body = body[:have+more]
		for step := range slices.Chunk(body[have:], progressBytes) {
			r.wait(cap(body))
			if _, err := io.ReadFull(r, step); err != nil {
				return nil, err
			}
		}
		r.resume() // A wait for memory is not the client's doing.
	}
	// What a message holds is copied out of it.
	return body, memory.Admit(size, "a message")
}

// nextIsSync waits for the next message to begin, and reports whether it is a Sync.
func (r reader) nextIsSync() bool {
	kind, err := r.Peek(1)
	return err == nil && kind[0] == 'S'
}

func decode(message pgproto3.FrontendMessage, body []byte) error {
	if err := message.Decode(body); err != nil {
		return violation("invalid message format")
	}
	return nil
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}
