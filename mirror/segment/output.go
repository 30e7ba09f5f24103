package segment

import (
	"encoding/binary"
	"unsafe"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/mirror/field"
)

// outputBytes, a multiple of pageBytes, is the size of the pieces in which a file is written.
const outputBytes = 256 << 10

// output is a file being written, as a model sees it. It sums the pages. Its first error is kept, and fails the file.
type output struct {
	file vfs.File
	err  error
	// size is the offset of the next byte.
	size int64
	// pending is a copy, since a vfs.File may change what it is given.
	pending []byte
	sums    []byte
	// hasty is set by an encoder that has made use of Form.Hasty.
	hasty bool
}

// Write implements io.Writer.
func (o *output) Write(data []byte) (int, error) {
	o.write(data)
	return len(data), o.err
}

func (o *output) write(data []byte) {
	o.size += int64(len(data))
	for len(data) > 0 {
		n := min(len(data), outputBytes-len(o.pending))
		o.pending, data = append(o.pending, data[:n]...), data[n:]
		if len(o.pending) == outputBytes {
			o.flush()
		}
	}
}

// align pads the file to a multiple of a power of two, up to 64.
func (o *output) align(multiple int64) {
	var padding [64]byte
	o.write(padding[:-o.size&(multiple-1)])
}

func (o *output) flush() {
	for at := 0; at < len(o.pending); at += pageBytes {
		o.sums = binary.LittleEndian.AppendUint32(o.sums, field.Checksum(0, o.pending[at:min(at+pageBytes, len(o.pending))]))
	}
	if o.err == nil && len(o.pending) > 0 {
		_, o.err = o.file.Write(o.pending)
	}
	o.pending = o.pending[:0]
}

// cast views memory as another type. Files are little endian, as every platform that tarn runs on is.
func cast[To, From any](from []From) []To {
	var (
		f From
		t To
	)
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), len(from)*int(unsafe.Sizeof(f))/int(unsafe.Sizeof(t)))
}
