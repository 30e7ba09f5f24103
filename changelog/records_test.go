package changelog

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// A batch with a right checksum gives an error, or the records that franz-go's own parser finds.
func FuzzRecordBatches(f *testing.F) {
	var records []byte
	for i, r := range []kmsg.Record{{Key: []byte("k"), Value: []byte("value")}, {Key: []byte{}, Headers: []kmsg.Header{{Key: "h"}}}} {
		r.OffsetDelta = int32(i)
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		records = r.AppendTo(records)
	}
	sound := kmsg.RecordBatch{Magic: batchMagic, LastOffsetDelta: 1, NumRecords: 2, Records: records}
	sound.Length = int32(len(sound.AppendTo(nil)) - batchLengthEnd)
	f.Add(sound.AppendTo(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		batches, err := batchesOf(&kmsg.FetchResponseTopicPartition{RecordBatches: data}, 0)
		for i := 0; i < len(batches) && err == nil; i++ {
			b, u := &batches[i], unpacker{}
			b.Attributes &^= codecBits
			b.CRC = int32(crc32.Checksum(b.checked, castagnoli))
			rest := b.Records
			err = u.each(b, 0, -1<<63, func(got *format.Record) bool {
				var want kmsg.Record
				length, size := binary.Varint(rest)
				if want.ReadFrom(rest[:size+int(length)]) == nil && (got.Offset != b.FirstOffset+int64(want.OffsetDelta) ||
					!bytes.Equal(got.Key, want.Key) || !bytes.Equal(got.Value, want.Value) || (got.Value == nil) != (want.Value == nil)) {
					t.Errorf("got %v, want %v", got, want)
				}
				rest = rest[size+int(length):]
				return true
			})
		}
		if err != nil && (sqlerr.From(err).Code == sqlerr.InternalError || bytes.Equal(data, sound.AppendTo(nil))) {
			t.Fatal(err)
		}
	})
}
