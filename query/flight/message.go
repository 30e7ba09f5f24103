package flight

import (
	"bytes"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarndb/tarn/internal/memory"
)

// message is a FlightData in its wire format.
type message []byte

// The fields of FlightData in Flight.proto.
const headerField, bodyField = 2, 1000

// pooledSize is the least size of a message whose memory is used again.
const pooledSize = 32 << 10

// messagePool is a mem.BufferPool that does not clear what it hands out.
type messagePool struct{ pool sync.Pool }

var messages messagePool

func (p *messagePool) Get(length int) *[]byte {
	if length >= pooledSize {
		if buffer, _ := p.pool.Get().(*[]byte); buffer != nil && cap(*buffer) >= length {
			*buffer = (*buffer)[:length]
			return buffer
		}
	}
	return new(make([]byte, length, length+length/8))
}

func (p *messagePool) Put(buffer *[]byte) {
	if cap(*buffer) >= pooledSize && cap(*buffer) <= lead {
		p.pool.Put(buffer)
	}
}

type byteCount int

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

// messageOf copies a payload, and releases it.
func messageOf(payload ipc.Payload) (message, error) {
	const framing = 32
	defer payload.Release()
	header := payload.Meta()
	defer header.Release()
	var size byteCount
	if err := payload.SerializeBody(&size); err != nil {
		return nil, err
	}
	data := (*messages.Get(framing + header.Len() + int(size)))[:0]
	data = protowire.AppendBytes(protowire.AppendTag(data, headerField, protowire.BytesType), header.Bytes())
	buffer := bytes.NewBuffer(protowire.AppendVarint(protowire.AppendTag(data, bodyField, protowire.BytesType), uint64(size)))
	err := payload.SerializeBody(buffer)
	return buffer.Bytes(), err
}

// codec is that of Protocol Buffers, but sends a message as it is.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(value any) (mem.BufferSlice, error) {
	if m, ok := value.(mem.Buffer); ok {
		return mem.BufferSlice{m}, nil
	}
	return c.CodecV2.Marshal(value)
}

// Unmarshal first sees that there is room for a message in one piece, and for what it holds.
func (c codec) Unmarshal(data mem.BufferSlice, value any) error {
	if err := memory.Admit(3*data.Len(), "a message"); err != nil {
		return err
	}
	return c.CodecV2.Unmarshal(data, value)
}
