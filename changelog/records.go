package changelog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/sqlerr"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// maxBatchBytes bounds what a batch decompresses to. Brokers bound only its compressed size.
const maxBatchBytes = 256 << 20

// bufferPool is a kgo.PoolDecompressBytes.
type bufferPool struct{ buffers sync.Pool }

// GetDecompressBytes returns a buffer that was put back, or nil.
func (p *bufferPool) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if buffer, ok := p.buffers.Get().(*[]byte); ok {
		return *buffer
	}
	return nil
}

// PutDecompressBytes takes a buffer that is no longer read.
func (p *bufferPool) PutDecompressBytes(buffer []byte) {
	if buffer != nil {
		p.buffers.Put(&buffer)
	}
}

// unpacker reads the records of batches for one goroutine. Those of a compressed batch are valid until the next.
type unpacker struct {
	decompressor kgo.Decompressor
	pool         *bufferPool
	buffer       []byte
	record       format.Record
}

// newUnpacker borrows the client's decompressor, since franz-go gives a bound to no other.
func (c *Cluster) newUnpacker() *unpacker {
	return &unpacker{decompressor: c.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor), pool: c.unpacked}
}

func (u *unpacker) decompress(b *batch, partition int32) (_ []byte, err error) {
	codec := kgo.CompressionCodecType(b.Attributes & codecBits)
	if codec == kgo.CodecNone {
		return b.Records, nil
	}
	u.pool.PutDecompressBytes(u.buffer)
	if u.buffer, err = u.decompressor.Decompress(b.Records, codec); errors.Is(err, kgo.ErrMaxDecompress) {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the record batch decompresses to more than %d MiB", maxBatchBytes>>20).
			WithHint("ALTER TABLE ... SET (%s = '%d:%d') goes on without it.", StartOption, partition, b.end().Next)
	} else if err != nil {
		return nil, damaged(partition, b.FirstOffset, err.Error())
	}
	return u.buffer, nil
}

// each visits a batch's records from an offset on, until visit returns false.
func (u *unpacker) each(b *batch, partition int32, from int64, visit func(*format.Record) bool) error {
	if crc32.Checksum(b.checked, castagnoli) != uint32(b.CRC) {
		return damaged(partition, b.FirstOffset, "its checksum is wrong")
	} else if b.hidden {
		return nil
	}
	data, err := u.decompress(b, partition)
	if err != nil {
		return err
	}
	for range b.NumRecords {
		var body []byte
		if body, data = cutBytes(data); len(body) == 0 {
			return damaged(partition, b.FirstOffset, "a record is cut short")
		}
		// A record is a byte of attributes, its time and offset relative to the batch's, key, value and headers.
		_, body = cutVarint(body[1:])
		delta, body := cutVarint(body)
		u.record.Partition, u.record.Offset, u.record.MayLackDelete = partition, b.FirstOffset+delta, b.mayLackDeletes
		u.record.Key, body = cutBytes(body)
		if u.record.Value, u.record.Headers = cutBytes(body); len(u.record.Headers) == 0 {
			return damaged(partition, b.FirstOffset, "a record is cut short")
		}
		if u.record.Offset >= from && !visit(&u.record) {
			break
		}
	}
	return nil
}

// cutVarint returns no rest if data is malformed.
func cutVarint(data []byte) (value int64, rest []byte) {
	value, size := binary.Varint(data)
	if size <= 0 {
		return 0, nil
	}
	return value, data[size:]
}

// cutBytes reads a length and that many bytes, which are nil if it is negative. It returns no rest if data is malformed.
func cutBytes(data []byte) (value, rest []byte) {
	switch length, rest := cutVarint(data); {
	case length < 0:
		return nil, rest
	case length > int64(len(rest)):
		return nil, nil
	default:
		return rest[:length], rest[length:]
	}
}
