package arrowlog

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Arrow's reader allocates by the counts in a stream's metadata before it checks them, and running out of
// memory cannot be recovered from. verifyStream checks those counts first. Like the reader, it panics on an
// offset that points outside the stream.

// Fields of the tables in Arrow's Message.fbs and Schema.fbs, as offsets in their vtables.
const (
	messageHeaderType, messageHeader, messageBodyLength, messageMetadata = 6, 8, 10, 12
	schemaFields, schemaMetadata                                         = 6, 8
	fieldTypeType, fieldChildren, fieldMetadata                          = 8, 14, 16
	batchNodes, batchBuffers, batchCompression, batchVariadicCounts      = 6, 8, 10, 12
	dictionaryData                                                       = 6
)

// Values of the unions MessageHeader and Type.
const (
	headerSchema, headerDictionary, headerBatch = 1, 2, 3
	typeUnion, typeBinaryView, typeStringView   = 14, 23, 24
)

const maxFieldDepth = 64

type verifier struct {
	// items is how many more entries the metadata's vectors can hold, and rows the most that an array can have.
	items, rows int64
	// views counts the fields of a view type, each of which needs a count of buffers in every batch.
	views int64
}

func verifyStream(stream []byte) bool {
	const continuation, prefixSize = 0xffffffff, 8
	v := verifier{items: int64(len(stream)), rows: 8*int64(len(stream)) + frameRows}
	for binary.LittleEndian.Uint32(stream) == continuation {
		end := prefixSize + int64(binary.LittleEndian.Uint32(stream[4:]))
		if end == prefixSize {
			return true
		}
		metadata := stream[prefixSize:end:len(stream)]
		message := flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}
		if !v.message(message) {
			return false
		}
		stream = stream[end:][message.GetInt64Slot(messageBodyLength, 0):]
	}
	return false
}

func (v *verifier) message(message flatbuffers.Table) bool {
	header := child(message, messageHeader)
	if _, _, ok := v.vector(message, messageMetadata); !ok {
		return false
	}
	switch message.GetByteSlot(messageHeaderType, 0) {
	case headerSchema:
		return v.fields(header, schemaFields, schemaMetadata, 0)
	case headerDictionary:
		return v.batch(child(header, dictionaryData))
	case headerBatch:
		return v.batch(header)
	}
	return false
}

// fields checks a schema or a field, and the fields in it.
func (v *verifier) fields(parent flatbuffers.Table, fieldsSlot, metadataSlot flatbuffers.VOffsetT, depth int) bool {
	_, _, metadataFits := v.vector(parent, metadataSlot)
	at, n, ok := v.vector(parent, fieldsSlot)
	for ok = ok && metadataFits && depth < maxFieldDepth; ok && n > 0; at, n = at+flatbuffers.SizeUOffsetT, n-1 {
		field := flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(at)}
		fieldType := field.GetByteSlot(fieldTypeType, 0)
		if fieldType == typeBinaryView || fieldType == typeStringView {
			v.views++
		}
		ok = fieldType != typeUnion && v.fields(field, fieldChildren, fieldMetadata, depth+1)
	}
	return ok
}

func (v *verifier) batch(batch flatbuffers.Table) bool {
	const nodeSize = 16 // a length and a count of nulls
	_, buffers, ok := v.vector(batch, batchBuffers)
	_, views, _ := v.vector(batch, batchVariadicCounts)
	return ok && views >= v.views && batch.Offset(batchCompression) == 0 &&
		v.counts(batch, batchNodes, nodeSize, v.rows) && v.counts(batch, batchVariadicCounts, flatbuffers.SizeInt64, buffers)
}

// counts checks a vector whose entries each start with a count.
func (v *verifier) counts(table flatbuffers.Table, slot flatbuffers.VOffsetT, size flatbuffers.UOffsetT, most int64) bool {
	at, n, ok := v.vector(table, slot)
	for ; ok && n > 0; at, n = at+size, n-1 {
		ok = table.GetUint64(at) <= uint64(most)
	}
	return ok
}

// vector returns where a vector starts and how long it is, if the stream can hold that many entries.
func (v *verifier) vector(table flatbuffers.Table, slot flatbuffers.VOffsetT) (at flatbuffers.UOffsetT, n int64, ok bool) {
	if offset := flatbuffers.UOffsetT(table.Offset(slot)); offset != 0 {
		at, n = table.Vector(offset), int64(table.VectorLen(offset))
	}
	v.items -= n
	return at, n, v.items >= 0
}

func child(table flatbuffers.Table, slot flatbuffers.VOffsetT) flatbuffers.Table {
	return flatbuffers.Table{Bytes: table.Bytes, Pos: table.Indirect(table.Pos + flatbuffers.UOffsetT(table.Offset(slot)))}
}
