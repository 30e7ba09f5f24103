package orc

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// In a compressed file every stream is a series of chunks. A chunk has a three-byte header, holding its length and
// whether it was left as it is, and expands to at most the file's block size.
const (
	chunkHeader  = 3
	maxBlockSize = 1 << 24
)

// expander decompresses a chunk into the start of dst, and fails if it does not fit.
type expander func(dst, chunk []byte) ([]byte, error)

var errChunkTooLong = errors.New("it is longer than the block size")

// expanderFor returns the expander for a CompressionKind, or nil for none.
func expanderFor(kind uint64) (expander, error) {
	switch kind {
	case 0:
		return nil, nil
	case 1:
		return expandZlib, nil
	case 2:
		return expandSnappy, nil
	case 3:
		return nil, sqlerr.Unsupported("ORC compression LZO")
	case 4:
		return expandLZ4, nil
	case 5:
		return expandZstd, nil
	case 6:
		return nil, sqlerr.Unsupported("ORC compression Brotli")
	}
	return nil, sqlerr.Unsupported("ORC compression %d", kind)
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

func expandZlib(dst, chunk []byte) ([]byte, error) {
	inflater := inflaters.Get().(io.Reader)
	defer inflaters.Put(inflater)
	if err := inflater.(flate.Resetter).Reset(bytes.NewReader(chunk), nil); err != nil {
		return nil, err
	}
	for length := 0; length < len(dst); {
		n, err := inflater.Read(dst[length:])
		length += n
		if errors.Is(err, io.EOF) {
			return dst[:length], nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, errChunkTooLong
}

func expandSnappy(dst, chunk []byte) ([]byte, error) {
	if length, err := s2.DecodedLen(chunk); err == nil && length > len(dst) {
		return nil, errChunkTooLong
	}
	return s2.Decode(dst, chunk)
}

func expandLZ4(dst, chunk []byte) ([]byte, error) {
	length, err := lz4.UncompressBlock(chunk, dst)
	if err != nil {
		return nil, err
	}
	return dst[:length], nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func expandZstd(dst, chunk []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(chunk, dst[:0])
}
