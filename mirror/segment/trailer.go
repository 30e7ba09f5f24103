package segment

import (
	"context"
	"encoding/binary"
)

// A file in one of tarn's own models ends in its footer, the footer's length and the magic.
const (
	magic       = "tseg"
	trailerSize = 8
)

func writeTrailer(out *output, footer []byte) {
	out.write(footer)
	out.write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), magic...))
}

func readTrailer(ctx context.Context, f *file) ([]byte, error) {
	end := f.source.Size() - trailerSize
	trailer, err := f.unverified(ctx, end, trailerSize, nil)
	if err != nil {
		return nil, err
	}
	if string(trailer[4:]) != magic {
		return nil, f.damage("it has no trailer")
	}
	length := binary.LittleEndian.Uint32(trailer)
	return f.unverified(ctx, end-int64(length), int(length), nil)
}
