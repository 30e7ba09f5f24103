package parquet

import "encoding/binary"

// The kinds of value in Thrift's compact protocol.
const (
	thriftStop = iota
	thriftTrue
	thriftFalse
	thriftByte
	thriftInt16
	thriftInt32
	thriftInt64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftRecord
	thriftUUID
)

// maxDepth bounds the nesting of Thrift values and of schemas.
const maxDepth = 100

// thrift reads the compact protocol without copying. It stands on one value, which a method takes; a value that no
// method takes is passed over. Its failure is sticky.
type thrift struct {
	rest   []byte
	kind   byte // of the value, or thriftStop once it is taken
	depth  int
	failed bool
}

func newThrift(data []byte) thrift { return thrift{rest: data, kind: thriftRecord} }

// take reports whether the value has a kind in a range.
func (t *thrift) take(least, greatest byte) bool {
	t.failed = t.failed || t.kind < least || t.kind > greatest
	t.kind = thriftStop
	return !t.failed
}

func (t *thrift) raw(n uint64) []byte {
	if t.failed = t.failed || n > uint64(len(t.rest)); t.failed {
		return nil
	}
	taken := t.rest[:n:n]
	t.rest = t.rest[n:]
	return taken
}

func (t *thrift) rawByte() byte {
	if b := t.raw(1); b != nil {
		return b[0]
	}
	return 0
}

func (t *thrift) uvarint() uint64 {
	value, n := binary.Uvarint(t.rest)
	if t.failed = t.failed || n <= 0; t.failed {
		return 0
	}
	t.rest = t.rest[n:]
	return value
}

func (t *thrift) varint() int64 {
	zigzag := t.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (t *thrift) int64() int64 {
	isByte := t.kind == thriftByte
	if t.take(thriftByte, thriftInt64); isByte {
		return int64(int8(t.rawByte()))
	}
	return t.varint()
}

func (t *thrift) int32() int32 {
	value := t.int64()
	t.failed = t.failed || value != int64(int32(value))
	return int32(value)
}

func (t *thrift) bool() bool {
	value := t.kind == thriftTrue
	return t.take(thriftTrue, thriftFalse) && value
}

func (t *thrift) bytes() []byte {
	t.take(thriftBinary, thriftBinary)
	return t.raw(t.uvarint())
}

func (t *thrift) descend(by int) {
	t.depth += by
	t.failed = t.failed || t.depth > maxDepth
}

// record stands on each field in turn.
func (t *thrift) record(field func(id int)) {
	t.take(thriftRecord, thriftRecord)
	t.descend(1)
	for id := 0; ; {
		header := t.rawByte()
		if header == thriftStop {
			break
		}
		if id += int(header >> 4); header>>4 == 0 {
			id = int(t.varint())
		}
		t.kind = header & 15
		field(id)
		t.skip()
	}
	t.descend(-1)
}

// list stands on each element in turn.
func (t *thrift) list(element func()) {
	t.take(thriftList, thriftSet)
	header := t.rawByte()
	size := uint64(header >> 4)
	if size == 15 {
		size = t.uvarint()
	}
	t.descend(1)
	for ; size > 0 && !t.failed; size-- {
		t.standOnElement(header & 15)
		element()
		t.skip()
	}
	t.descend(-1)
}

// standOnElement begins an element of a container, where a boolean takes a byte of its own.
func (t *thrift) standOnElement(kind byte) {
	t.kind, t.failed = kind, t.failed || kind == thriftStop
	if kind == thriftTrue || kind == thriftFalse {
		if t.kind = thriftFalse; t.rawByte() == thriftTrue {
			t.kind = thriftTrue
		}
	}
}

func (t *thrift) skip() {
	switch t.kind {
	case thriftStop, thriftTrue, thriftFalse:
	case thriftByte, thriftInt16, thriftInt32, thriftInt64:
		t.int64()
	case thriftDouble:
		t.raw(8)
	case thriftUUID:
		t.raw(16)
	case thriftBinary:
		t.bytes()
	case thriftList, thriftSet:
		t.list(func() {})
	case thriftRecord:
		t.record(func(int) {})
	case thriftMap:
		t.skipMap()
	default:
		t.failed = true
	}
	t.kind = thriftStop
}

func (t *thrift) skipMap() {
	size := t.uvarint()
	if size == 0 {
		return
	}
	t.descend(1)
	for kinds := t.rawByte(); size > 0 && !t.failed; size-- {
		t.standOnElement(kinds >> 4)
		t.skip()
		t.standOnElement(kinds & 15)
		t.skip()
	}
	t.descend(-1)
}
