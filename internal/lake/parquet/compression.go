package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The codecs.
const (
	codecNone = iota
	codecSnappy
	codecGzip
	codecLZO
	codecBrotli
	codecHadoopLZ4
	codecZstd
	codecLZ4
)

var errSize = errors.New("its size is not the one stated")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderLowmem(false))
})

// decompress fills dst exactly. It may write to dst's spare capacity.
func decompress(codec int32, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	var n int
	var err error
	switch codec {
	case codecNone:
		copy(dst, src)
		n = len(src)
	case codecSnappy:
		if n, err = s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case codecZstd:
		n, err = decompressZstd(dst, src)
	case codecGzip:
		var reader *gzip.Reader
		if reader, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			n, err = readAll(dst, reader)
		}
	case codecBrotli:
		n, err = readAll(dst, brotli.NewReader(bytes.NewReader(src)))
	case codecHadoopLZ4:
		// Early C++ writers gave this number to a bare block.
		if n = decompressHadoopLZ4(dst, src); n != len(dst) {
			n, err = lz4.UncompressBlock(src, dst)
		}
	case codecLZ4:
		n, err = lz4.UncompressBlock(src, dst)
	case codecLZO:
		return sqlerr.Unsupported("LZO compression")
	default:
		return sqlerr.Unsupported("compression codec %d", codec)
	}
	if err == nil && n != len(dst) {
		err = errSize
	}
	if err != nil {
		return damaged("a page cannot be decompressed: %w", err)
	}
	return nil
}

func decompressZstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	plain, err := decoder.DecodeAll(src, dst[:0])
	if len(plain) > 0 && &plain[0] != &dst[0] {
		copy(dst, plain)
	}
	return len(plain), err
}

// readAll goes on to the stream's end, where its checksum is.
func readAll(dst []byte, reader io.Reader) (int, error) {
	n, err := io.ReadFull(reader, dst)
	if err != nil {
		return n, err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(reader, 1))
	return n + int(extra), err
}

// decompressHadoopLZ4 reads runs of blocks, with the plain size before each run and the stored size before each block.
// It returns the bytes made, or -1.
func decompressHadoopLZ4(dst, src []byte) int {
	made := 0
	for len(src) >= 4 {
		end := made + int(binary.BigEndian.Uint32(src))
		for src = src[4:]; made < end; {
			if len(src) < 4 || end > len(dst) || int(binary.BigEndian.Uint32(src)) > len(src)-4 {
				return -1
			}
			size := 4 + int(binary.BigEndian.Uint32(src))
			n, err := lz4.UncompressBlock(src[4:size], dst[made:end])
			if err != nil {
				return -1
			}
			made, src = made+n, src[size:]
		}
	}
	return made
}
