package parquet

import "encoding/binary"

// thriftWriter writes the compact protocol. A method writes a field of the open record, or with the id 0 an element of
// the open list or a whole message. The ids of a record's fields ascend by at most 15.
type thriftWriter struct {
	data []byte
	last int
}

func (t *thriftWriter) field(id int, kind byte) {
	if id != 0 {
		t.data, t.last = append(t.data, byte(id-t.last)<<4|kind), id
	}
}

func (t *thriftWriter) int32(id, value int) {
	t.field(id, thriftInt32)
	t.data = binary.AppendVarint(t.data, int64(value))
}

func (t *thriftWriter) int64(id int, value int64) {
	t.field(id, thriftInt64)
	t.data = binary.AppendVarint(t.data, value)
}

func (t *thriftWriter) byte(id int, value byte) {
	t.field(id, thriftByte)
	t.data = append(t.data, value)
}

func (t *thriftWriter) bool(id int, value bool) {
	kind := byte(thriftFalse)
	if value {
		kind = thriftTrue
	}
	if t.field(id, kind); id == 0 {
		t.data = append(t.data, kind)
	}
}

func (t *thriftWriter) bytes(id int, value []byte) {
	t.field(id, thriftBinary)
	t.data = append(binary.AppendUvarint(t.data, uint64(len(value))), value...)
}

func (t *thriftWriter) string(id int, value string) { t.bytes(id, []byte(value)) }

// record has fields, which may be nil, write the fields of a record.
func (t *thriftWriter) record(id int, fields func()) {
	t.field(id, thriftRecord)
	outer := t.last
	if t.last = 0; fields != nil {
		fields()
	}
	t.data, t.last = append(t.data, thriftStop), outer
}

// beginList is followed by n elements of a kind.
func (t *thriftWriter) beginList(id int, kind byte, n int) {
	t.field(id, thriftList)
	if t.data = append(t.data, byte(min(n, 15))<<4|kind); n >= 15 {
		t.data = binary.AppendUvarint(t.data, uint64(n))
	}
}

func writeList[T any](t *thriftWriter, id int, kind byte, elements []T, write func(T)) {
	t.beginList(id, kind, len(elements))
	for _, element := range elements {
		write(element)
	}
}
