package changelog

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog/format"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// unpacker reads the records of batches for one goroutine, reusing one buffer for those that are compressed.
type unpacker struct {
	decompressor kgo.Decompressor
	buffer       []byte
	record       format.Record
}

func newUnpacker() *unpacker {
	u := new(unpacker)
	u.decompressor = kgo.DefaultDecompressor(u)
	return u
}

// GetDecompressBytes is half of kgo.PoolDecompressBytes.
func (u *unpacker) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return u.buffer }

// PutDecompressBytes is the other half.
func (u *unpacker) PutDecompressBytes(buffer []byte) { u.buffer = buffer }

// each visits a batch's records from an offset on, until visit returns false.
func (u *unpacker) each(b *batch, partition int32, from int64, visit func(*format.Record) bool) error {
	if crc32.Checksum(b.checked, castagnoli) != uint32(b.CRC) {
		return damaged(partition, b.FirstOffset, "its checksum is wrong")
	} else if b.hidden {
		return nil
	}
	data := b.Records
	if codec := kgo.CompressionCodecType(b.Attributes & codecBits); codec != kgo.CodecNone {
		var err error
		if data, err = u.decompressor.Decompress(data, codec); err != nil {
			return damaged(partition, b.FirstOffset, err.Error())
		}
		u.PutDecompressBytes(data)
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
