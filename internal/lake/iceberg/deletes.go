// Which deletes apply to a data file:
//
//   - A deletion vector, if it names the file and is no older. It then stands for all position deletes.
//   - Position deletes of the file's partition that are no older than the file.
//   - Equality deletes of the file's partition, or of no partition, that are newer than the file.
//
// Age is the data sequence number. Deletes whose bounds rule the file out are left out, so that they do not make a
// copy of the file look stale.

package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"
	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/parallel"
)

// The columns of a file of position deletes.
var (
	pathColumn     = &field{ID: 2147483546, Name: "file_path", Type: fieldType{name: "string"}}
	positionColumn = &field{ID: 2147483545, Name: "pos", Type: fieldType{name: "long"}}
)

// deleteIndex holds the delete files of a snapshot.
type deleteIndex struct {
	// byTarget has the vectors and position deletes that name one data file, and byPartition the other position deletes.
	byTarget, byPartition map[string][]*entry
	// equalities are by the key of their partition.
	equalities map[string][]*equalityGroup
}

func (s *snapshot) indexDeletes(entries []*entry) (*deleteIndex, error) {
	index := &deleteIndex{byTarget: map[string][]*entry{}, byPartition: map[string][]*entry{}, equalities: map[string][]*equalityGroup{}}
	for _, e := range entries {
		switch key := e.partition.key; {
		case e.content == iceberg.EntryContentData:
		case e.content == iceberg.EntryContentEqDeletes:
			groups, err := s.addEquality(index.equalities[key], e)
			if err != nil {
				return nil, err
			}
			index.equalities[key] = groups
		case e.target != "":
			index.byTarget[e.target] = append(index.byTarget[e.target], e)
		default:
			index.byPartition[key] = append(index.byPartition[key], e)
		}
	}
	return index, nil
}

// deletions are the deletes that apply to a data file.
type deletions struct {
	// positional has vectors or position deletes.
	positional []*entry
	groups     []*equalityGroup
	// equalities are those files of the groups that may match a row.
	equalities []*entry
	sequence   int64
}

func (x *deleteIndex) find(data *entry) deletions {
	found := deletions{sequence: data.sequence}
	var vectors []*entry
	for _, e := range x.byTarget[data.path] {
		switch {
		case e.sequence < data.sequence:
		case e.isVector():
			vectors = append(vectors, e)
		default:
			found.positional = append(found.positional, e)
		}
	}
	for _, e := range x.byPartition[data.partition.key] {
		paths := e.statisticsOf(pathColumn.ID)
		if e.sequence >= data.sequence && data.path >= string(paths.lowest) && (paths.greatest == nil || data.path <= string(paths.greatest)) {
			found.positional = append(found.positional, e)
		}
	}
	if vectors != nil {
		found.positional = vectors
	}
	found.addEqualities(x.equalities[""], data)
	if data.partition.key != "" {
		found.addEqualities(x.equalities[data.partition.key], data)
	}
	return found
}

// name is equal for equal deletions, and empty for none.
func (d deletions) name() string {
	if len(d.positional)+len(d.equalities) == 0 {
		return ""
	}
	return fmt.Sprint(d.sequence, digest(d.positional), digest(d.equalities))
}

// digest is a hash of some delete files, whatever their order.
func digest(entries []*entry) (sum xxh3.Uint128) {
	for _, e := range entries {
		hash := xxh3.HashString128Seed(e.path, uint64(e.offset)<<32^uint64(e.sequence))
		sum.Hi, sum.Lo = sum.Hi+hash.Hi, sum.Lo+hash.Lo
	}
	return sum
}

// deleted returns the positions of a data file that some deletions remove.
func (s *snapshot) deleted(ctx context.Context, file *openFile, d deletions) (*lake.Positions, error) {
	parts := make([]*lake.Positions, len(d.positional)+len(d.groups))
	err := parallel.Each(ctx, len(parts), parallelReads, func(ctx context.Context, i int) (err error) {
		switch {
		case i >= len(d.positional):
			parts[i], err = s.matches(ctx, d.groups[i-len(d.positional)], file)
		case d.positional[i].isVector():
			parts[i], err = s.readVector(ctx, d.positional[i])
		default:
			byPath, err := s.readPositions(ctx, d.positional[i])
			parts[i] = byPath[file.entry.path]
			return err
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	all := roaring64.New()
	for _, part := range parts {
		if part != nil {
			all.Or(part)
		}
	}
	all.RunOptimize()
	return all, nil
}

// readPositions returns a file of position deletes, by data file.
func (s *snapshot) readPositions(ctx context.Context, e *entry) (map[string]*lake.Positions, error) {
	return lake.Load(ctx, s.cache, s.store, s.locate(e.path), func() (map[string]*lake.Positions, int, error) {
		byPath := map[string]*lake.Positions{}
		err := s.scanDeletes(ctx, e, []*tableColumn{newTableColumn(pathColumn), newTableColumn(positionColumn)}, func(_ int64, rows *column.Batch) {
			paths, positions := rows.Columns[0], column.Values[int64](rows.Columns[1])
			var set *lake.Positions
			for i, position := range positions {
				if i == 0 || paths.Str(i) != paths.Str(i-1) {
					if set = byPath[paths.Str(i)]; set == nil {
						set = roaring64.New()
						byPath[string(paths.Bytes(i))] = set
					}
				}
				set.Add(uint64(position))
			}
		})
		size := 0
		for path, set := range byPath {
			size += 256 + len(path) + int(set.GetSizeInBytes())
		}
		return byPath, size, err
	})
}

// scanDeletes reads a delete file, which must hold the columns.
func (s *snapshot) scanDeletes(ctx context.Context, e *entry, columns []*tableColumn, visit func(int64, *column.Batch)) error {
	file, err := s.open(ctx, e)
	if err != nil {
		return err
	}
	for _, c := range columns {
		if file.find(c) < 0 && e.partition.constant(c) == nil {
			return damaged("the Iceberg delete file %s lacks the column %q", e.path, c.Name)
		}
	}
	return file.scan(ctx, columns, visit)
}

// vectorMagic starts a deletion vector. Before it is a length, and after it a portable 64-bit Roaring bitmap and a
// CRC-32 of both. The length and the CRC are big endian.
const vectorMagic = "\xd1\xd3\x39\x64"

func (s *snapshot) readVector(ctx context.Context, e *entry) (*lake.Positions, error) {
	bad := func() error { return damaged("the deletion vector at byte %d of %s is damaged", e.offset, e.path) }
	if e.offset < 0 || e.length < int64(4+len(vectorMagic)+crc32.Size) || e.length > min(e.size-e.offset, math.MaxInt32) {
		return nil, bad()
	}
	blob := make([]byte, e.length)
	if err := s.store.ReadAt(ctx, s.object(e), blob, e.offset); err != nil {
		return nil, err
	}
	body, sum := blob[4:len(blob)-crc32.Size], binary.BigEndian.Uint32(blob[len(blob)-crc32.Size:])
	bitmap, hasMagic := bytes.CutPrefix(body, []byte(vectorMagic))
	if !hasMagic || int(binary.BigEndian.Uint32(blob)) != len(body) || crc32.ChecksumIEEE(body) != sum ||
		len(bitmap) < 8 || binary.LittleEndian.Uint64(bitmap) > uint64(len(bitmap)) {
		return nil, bad()
	}
	set := roaring64.New()
	if set.UnmarshalBinary(bitmap) != nil || set.GetCardinality() != uint64(e.rows) {
		return nil, bad()
	}
	return set, nil
}
