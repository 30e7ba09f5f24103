// A deletion vector is a range of an index file: a big-endian size, a magic number that says whether its Roaring
// bitmap has 32 or 64 bits, the bitmap, and a big-endian CRC-32 of the magic number and bitmap.

package paimon

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
)

const (
	magic32 = 1581511376 // big-endian
	magic64 = 1681511377 // little-endian
)

// deletionVector is where the deleted positions of a data file are.
type deletionVector struct {
	*deletionRange
	index *indexEntry
}

// String names the positions, and is empty if there is no vector.
func (d *deletionVector) String() string {
	if d == nil {
		return ""
	}
	return fmt.Sprint(d.index.Name, "@", d.Offset)
}

type placedFile struct {
	bucketID
	name string
}

func (h *home) deletionVectors(ctx context.Context, c *commit) (map[placedFile]*deletionVector, error) {
	entries, err := h.indexEntries(ctx, c)
	vectors := map[placedFile]*deletionVector{}
	for i := range entries {
		e := &entries[i]
		for _, r := range orZero(e.Deletions) {
			if r != nil && e.Kind == added {
				vectors[placedFile{bucketID{string(e.Partition), e.Bucket}, r.DataFile}] = &deletionVector{r, e}
			}
		}
	}
	return vectors, err
}

// deleted returns the positions in the file's deletion vector, or nil. They are shared.
func (f *file) deleted(ctx context.Context) (*lake.Positions, error) {
	d, v := f.deletions, f.view
	if d == nil {
		return nil, nil
	}
	location := objstore.Join(v.root, "index", d.index.Name)
	if d.index.ExternalPath != nil {
		location = *d.index.ExternalPath
	} else if v.schema.enabled("index-file-in-data-file-dir") {
		location = objstore.Join(v.bucketFolder(f.partition, f.entry.Bucket), d.index.Name)
	}
	return lake.Load(ctx, v.cache, v.store, fmt.Sprint(location, "@", d.Offset), func() (*lake.Positions, int, error) {
		// The length of a 64-bit vector counts its size and checksum, and that of a 32-bit one does not.
		size := min(int64(d.Length)+8, d.index.Size-int64(d.Offset))
		if size < 0 || d.Offset < 0 {
			return nil, 0, corrupt("the deletion vector at byte %d of %s is outside the file", d.Offset, location)
		}
		data := make([]byte, size)
		if err := v.store.ReadAt(ctx, objstore.Object{Location: location, Size: d.index.Size}, data, int64(d.Offset)); err != nil {
			return nil, 0, err
		}
		positions, err := parseDeletionVector(data)
		if err != nil {
			return nil, 0, corrupt("the deletion vector at byte %d of %s: %w", d.Offset, location, err)
		}
		return positions, 2*len(data) + 256, nil
	})
}

func parseDeletionVector(data []byte) (*lake.Positions, error) {
	if len(data) < 12 {
		return nil, errors.New("it is cut short")
	}
	size := int64(binary.BigEndian.Uint32(data))
	if size < 4 || size+8 > int64(len(data)) {
		return nil, errors.New("it is cut short")
	}
	payload := data[4 : 4+size]
	if crc32.ChecksumIEEE(payload) != binary.BigEndian.Uint32(data[4+size:]) {
		return nil, errors.New("its checksum is wrong")
	}
	switch {
	case binary.BigEndian.Uint32(payload) == magic32:
		narrow := roaring.New()
		if err := narrow.UnmarshalBinary(payload[4:]); err != nil {
			return nil, err
		}
		if narrow.IsEmpty() {
			return roaring64.New(), nil
		}
		return roaring64.Roaring32AsRoaring64(narrow), nil
	case binary.LittleEndian.Uint32(payload) == magic64 && size >= 12 && binary.LittleEndian.Uint64(payload[4:]) < uint64(size):
		wide := roaring64.New()
		return wide, wide.UnmarshalBinary(payload[4:])
	}
	return nil, errors.New("it is of no known kind")
}
