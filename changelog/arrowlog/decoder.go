package arrowlog

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire/schema"
)

type decoder struct{ table *catalog.Table }

// NewDecoder returns a decoder for a table. It is also a format.Assembler.
func NewDecoder(table *catalog.Table, _ *format.Env) (format.Decoder, error) {
	return decoder{table}, nil
}

func (d decoder) Decode(record *format.Record, dst *format.Changes) error {
	if dst.Transactional {
		dst.Event = format.Event{Transaction: record.Header(TransactionHeader), Order: 1}
	}
	switch m, err := parseMessage(record.Value); {
	case err != nil || m.kind == kindPart:
		return err
	case m.kind == kindSeal:
		return format.ErrSeal
	default:
		rest, err := d.decodeFrames(m.body, record.Offset, func() (*format.Changes, error) { return dst, nil })
		if err == nil && len(rest) > 0 {
			return malformed("it ends within a frame")
		}
		return err
	}
}

func (d decoder) Assemble(record *format.Record, earlier func(int64) iter.Seq2[*format.Record, error], next func() (*format.Changes, error)) error {
	seal, err := parseMessage(record.Value)
	if err != nil {
		return err
	}
	var body []byte
	parts := uint32(0)
	for candidate, err := range earlier(int64(binary.BigEndian.Uint64(seal.body))) {
		if err != nil {
			return err
		}
		part, err := parseMessage(candidate.Value)
		if err != nil || part.kind != kindPart || part.id != seal.id || part.number != parts {
			continue
		}
		body, parts = append(body, part.body...), parts+1
		rest, err := d.decodeFrames(body, record.Offset, next)
		if err != nil {
			return err
		} else if len(rest) < len(body) {
			body = append(body[:0], rest...)
		}
	}
	if parts != seal.number || len(body) > 0 {
		return malformed("%d of its %d parts are in the topic", parts, seal.number)
	}
	return nil
}

// decodeFrames decodes the whole frames at the start of body, and returns the rest.
func (d decoder) decodeFrames(body []byte, offset int64, next func() (*format.Changes, error)) ([]byte, error) {
	for len(body) >= frameHeaderSize {
		op, end := body[0], frameHeaderSize+int(binary.BigEndian.Uint32(body[1:]))
		if op != opUpsert && op != opDelete || end > maxFrameSize {
			return nil, malformed("the header of a frame is damaged")
		} else if end > len(body) {
			break
		}
		dst, err := next()
		if err == nil {
			err = d.decodeStream(body[frameHeaderSize:end], op == opDelete, offset, dst)
		}
		if err != nil {
			return nil, err
		}
		body = body[end:]
	}
	return body, nil
}

func (d decoder) decodeStream(stream []byte, deletes bool, offset int64, dst *format.Changes) (err error) {
	// Arrow's arrays trust their buffers, and panic when an offset or a length in them is wrong.
	defer func() {
		if cause := recover(); cause != nil {
			err = malformed("%v", cause)
		}
	}()
	if !verifyStream(stream[:len(stream):len(stream)]) {
		return malformed("its Arrow metadata is damaged, or asks for compression, a union, or views beside dictionaries")
	}
	limit := int64(len(stream))
	reader, err := ipc.NewReader(bytes.NewReader(stream), ipc.WithMetadataSizeLimit(limit), ipc.WithBodySizeLimit(limit))
	if err != nil {
		return malformed("%w", err)
	}
	defer reader.Release()
	for reader.Next() {
		if err := d.appendBatch(reader.RecordBatch(), deletes, offset, dst); err != nil {
			return err
		}
	}
	if err := reader.Err(); err != nil {
		return malformed("%w", err)
	}
	return nil
}

// appendBatch binds fields to columns. A column with no field takes its DEFAULT, or else NULL.
func (d decoder) appendBatch(batch arrow.RecordBatch, deletes bool, offset int64, dst *format.Changes) error {
	if batch.NumRows() > frameRows {
		return malformed("a batch has %d rows, and the limit is %d", batch.NumRows(), frameRows)
	}
	fields, rows, onlyKey := batch.Schema().Fields(), int(batch.NumRows()), deletes && len(d.table.Key) > 0
	var defaults []int
	for i, c := range d.table.Columns {
		vector, inKey := dst.Rows.Columns[i], slices.Contains(d.table.Key, c.ID)
		field := schema.Find(fields, func(f arrow.Field) string { return f.Name }, c.Name)
		if field >= 0 && (inKey || !onlyKey) {
			if err := appendArray(vector, batch.Column(field), 0, rows); err != nil {
				return sqlerr.Prefix(err, "column %q", c.Name)
			}
			continue
		}
		if c.Default != "" && !onlyKey {
			defaults = append(defaults, i)
		}
		for range rows {
			vector.AppendNull()
		}
	}
	for range rows {
		for _, i := range defaults {
			dst.Gaps = append(dst.Gaps, format.Gap{Row: dst.Rows.Rows, Column: i, Fill: format.Default})
		}
		dst.EndRow(offset, deletes)
	}
	return nil
}
