// A blob file is records, an index, the index's length and a version byte. A record is a magic number, the value, the
// record's length and a CRC-32 of all that. The index has the differences between the records' lengths, as zigzag
// varints. Numbers are little-endian.

package paimon

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

const (
	blobVersion                      = 1
	blobHeader, blobTrailer, blobEnd = 4, 12, 5
	// These lengths stand for rows that have no record.
	nullBlob, unchangedBlob = -1, -2
	// blobRequestBytes is the size up to which neighbouring records are read together.
	blobRequestBytes = 8 << 20
	maxBlobBytes     = 1 << 30

	descriptorVersion = 2
	descriptorMagic   = 0x424C4F4244455343
)

// blobFile is the index of a blob file.
type blobFile struct {
	store  objstore.Store
	object objstore.Object
	// offsets has one more element than lengths.
	offsets, lengths []int64
}

func (f *file) openBlobs(ctx context.Context) (*blobFile, error) {
	b := &blobFile{store: f.view.store, object: f.object(), offsets: []int64{0}}
	return lake.Load(ctx, f.view.cache, b.store, b.object.Location, func() (*blobFile, int, error) {
		if f.Size < blobEnd || f.Rows > f.Size {
			return nil, 0, corrupt("%s is too short for a blob file", b.object.Location)
		}
		tail := make([]byte, min(f.Size, blobEnd+min(f.Rows, maxBlobBytes)*binary.MaxVarintLen64))
		if err := b.store.ReadAt(ctx, b.object, tail, f.Size-int64(len(tail))); err != nil {
			return nil, 0, err
		}
		if version := tail[len(tail)-1]; version != blobVersion {
			return nil, 0, sqlerr.Unsupported("version %d of the blob file %s", version, b.object.Location)
		}
		end := len(tail) - blobEnd
		size := int(binary.LittleEndian.Uint32(tail[end:]))
		if size > end || !b.parseIndex(tail[end-size:end]) || int64(len(b.lengths)) != f.Rows {
			return nil, 0, corrupt("the index of the blob file %s is damaged", b.object.Location)
		}
		return b, 16*len(b.lengths) + 256, nil
	})
}

func (b *blobFile) parseIndex(index []byte) bool {
	var offset, length int64
	for len(index) > 0 {
		difference, n := binary.Varint(index)
		length += difference
		if n <= 0 || length < unchangedBlob || length >= 0 && length < blobHeader+blobTrailer || length > b.object.Size-offset {
			return false
		}
		offset += max(length, 0)
		b.offsets, b.lengths, index = append(b.offsets, offset), append(b.lengths, length), index[n:]
	}
	return true
}

// gather appends some ascending rows: their values, or descriptors of them.
func (b *blobFile) gather(ctx context.Context, dst *column.Vector, rows []int64, describe bool) error {
	var buffer []byte
	var start int64
	for i, row := range rows {
		offset, length := b.offsets[row], b.lengths[row]
		switch {
		case length == nullBlob:
			dst.AppendNull()
			continue
		case describe:
			dst.AppendBytes(descriptor{b.object.Location, offset + blobHeader, length - blobHeader - blobTrailer}.marshal())
			continue
		case length > maxBlobBytes:
			return blobTooLarge(length)
		case offset+length > start+int64(len(buffer)):
			end := offset + length
			for _, next := range rows[i+1:] {
				if b.offsets[next] != end || b.offsets[next+1]-offset > blobRequestBytes {
					break
				}
				end = b.offsets[next+1]
			}
			start, buffer = offset, slices.Grow(buffer[:0], int(end-offset))[:end-offset]
			if err := b.store.ReadAt(ctx, b.object, buffer, start); err != nil {
				return err
			}
		}
		record := buffer[offset-start:][:length]
		if crc32.ChecksumIEEE(record[:length-crc32.Size]) != binary.LittleEndian.Uint32(record[length-crc32.Size:]) {
			return corrupt("row %d of the blob file %s has the wrong checksum", row, b.object.Location)
		}
		dst.AppendBytes(record[blobHeader : length-blobTrailer])
	}
	return nil
}

func blobTooLarge(length int64) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a blob of %d bytes is over the limit of %d", length, maxBlobBytes)
}

// descriptor points at a blob. A negative length means the rest of the file.
type descriptor struct {
	location       string
	offset, length int64
}

func (d descriptor) marshal() []byte {
	le := binary.LittleEndian
	data := le.AppendUint32(le.AppendUint64([]byte{descriptorVersion}, descriptorMagic), uint32(len(d.location)))
	return le.AppendUint64(le.AppendUint64(append(data, d.location...), uint64(d.offset)), uint64(d.length))
}

func parseDescriptor(data []byte) (descriptor, bool) {
	le := binary.LittleEndian
	switch {
	case len(data) > 9 && data[0] == descriptorVersion && le.Uint64(data[1:]) == descriptorMagic:
		data = data[9:]
	case len(data) > 1 && data[0] == 1:
		data = data[1:]
	default:
		return descriptor{}, false
	}
	end := len(data) - 16
	if end < 4 || int(le.Uint32(data)) != end-4 {
		return descriptor{}, false
	}
	d := descriptor{string(data[4:end]), int64(le.Uint64(data[end:])), int64(le.Uint64(data[end+8:]))}
	return d, d.offset >= 0
}

// followDescriptors returns a cursor over the blobs that a column of descriptors points at.
func (h *home) followDescriptors(ctx context.Context, descriptors datafile.Cursor) datafile.Cursor {
	return datafile.Mapped(descriptors, types.Bytea.Type(), func(dst, src *column.Vector) error {
		for row := range src.Len() {
			if src.IsNull(row) {
				dst.AppendNull()
				continue
			}
			value, err := h.follow(ctx, src.Bytes(row))
			if err != nil {
				return err
			}
			dst.AppendBytes(value)
		}
		return nil
	})
}

func (h *home) follow(ctx context.Context, data []byte) ([]byte, error) {
	d, ok := parseDescriptor(data)
	if !ok {
		return nil, corrupt("a blob descriptor is malformed")
	}
	// A descriptor is data: whoever writes a row must not gain the use of this server's access to other files.
	below, ok := strings.CutPrefix(plainLocation(d.location), strings.TrimSuffix(plainLocation(h.fence), "/")+"/")
	if !ok || slices.Contains(strings.Split(below, "/"), "..") {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "a blob descriptor points outside %s", h.fence)
	}
	object := objstore.Object{Location: objstore.Join(h.fence, below)}
	if d.length < 0 {
		found, err := h.store.Stat(ctx, object.Location)
		if err != nil {
			return nil, err
		}
		d.length = max(0, found.Size-d.offset)
	}
	if d.length > maxBlobBytes {
		return nil, blobTooLarge(d.length)
	}
	value := make([]byte, d.length)
	return value, h.store.ReadAt(ctx, object, value, d.offset)
}

// plainLocation gives the spellings of a location one form.
func plainLocation(location string) string {
	for _, pair := range [][2]string{{"file://", ""}, {"file:", ""}, {"s3a://", "s3://"}, {"s3n://", "s3://"}} {
		if rest, ok := strings.CutPrefix(location, pair[0]); ok {
			return pair[1] + rest
		}
	}
	return location
}
