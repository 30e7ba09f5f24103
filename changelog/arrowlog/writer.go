package arrowlog

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

const (
	// partSize keeps a record under the 1 MB that brokers take by default.
	partSize = 900 << 10
	// frameRows and frameSize are the most that a frame holds, unless one row is larger.
	frameRows = 16 << 10
	frameSize = 16 << 20
)

// Writer encodes one commit as the values of records.
type Writer struct {
	send  func(value []byte) error
	id    [idSize]byte
	parts uint32
	body  bytes.Buffer // what is not yet sent
}

// NewWriter returns a writer that passes each part of a large commit to send, which may keep it.
func NewWriter(send func(value []byte) error) *Writer {
	w := &Writer{send: send}
	rand.Read(w.id[:])
	return w
}

// Write adds rows to the commit.
func (w *Writer) Write(rows arrow.RecordBatch, deletes bool) error {
	for lo := int64(0); lo < rows.NumRows(); lo += frameRows {
		if err := w.writeRange(rows, lo, min(lo+frameRows, rows.NumRows()), deletes); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) writeRange(rows arrow.RecordBatch, lo, hi int64, deletes bool) error {
	slice := rows.NewSlice(lo, hi)
	defer slice.Release()
	start := w.body.Len()
	w.body.Write(make([]byte, frameHeaderSize))
	stream := ipc.NewWriter(&w.body, ipc.WithSchema(rows.Schema()))
	if err := errors.Join(stream.Write(slice), stream.Close()); err != nil {
		return fmt.Errorf("encode rows: %w", err)
	}
	frame := w.body.Bytes()[start:]
	// A slice carries the whole of any dictionary, so halving helps only if the slice has enough rows.
	if size := int64(len(frame)); size > frameSize && hi-lo > 1 && (size > maxFrameSize || !hasDictionary(rows.Schema())) {
		w.body.Truncate(start)
		if err := w.writeRange(rows, lo, (lo+hi)/2, deletes); err != nil {
			return err
		}
		return w.writeRange(rows, (lo+hi)/2, hi, deletes)
	} else if size > maxFrameSize {
		return fmt.Errorf("row %d takes %d bytes, and the limit is %d", lo, size, maxFrameSize)
	}
	if frame[0] = opUpsert; deletes {
		frame[0] = opDelete
	}
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-frameHeaderSize))
	return w.sendParts(partSize)
}

func hasDictionary(schema *arrow.Schema) bool {
	for _, field := range schema.Fields() {
		if field.Type.ID() == arrow.DICTIONARY {
			return true
		}
	}
	return false
}

// sendParts sends until no more than the given bytes are left.
func (w *Writer) sendParts(left int) error {
	for ; w.body.Len() > left; w.parts++ {
		if err := w.send(message{kindPart, w.id, w.parts, w.body.Next(partSize)}.marshal()); err != nil {
			return err
		}
	}
	return nil
}

// Finish returns the value of the record that makes the commit visible. If there are parts, it first sends
// the last, and calls flush, which returns the offset of the first once all are in the log.
func (w *Writer) Finish(flush func() (int64, error)) ([]byte, error) {
	if w.parts == 0 {
		return message{kind: kindWhole, body: w.body.Bytes()}.marshal(), nil
	}
	if err := w.sendParts(0); err != nil {
		return nil, err
	}
	first, err := flush()
	return message{kindSeal, w.id, w.parts, binary.BigEndian.AppendUint64(nil, uint64(first))}.marshal(), err
}
