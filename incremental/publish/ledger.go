package publish

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/lake/iceberg/author"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

const noteFormat = 1

// segmentKey names the content of a segment: it is the nonce of a file, or a hash of a segment in memory. Serials would not
// do, since a store that is restored from a backup uses them again.
type segmentKey uint64

// tableCopy is an Iceberg table, with what its files hold.
type tableCopy struct {
	table   *author.Table
	memory  *memory.Budget
	mapping mapping
	files   []*dataFile
	// lost has the files that cannot be read, or that belong with those. The next snapshot does without them.
	lost []author.File
	// keys has the keys of the last snapshot's segments, by serial, and published the rows that the files have of them.
	keys      map[uint64]segmentKey
	published map[segmentKey]rowset.Set
}

type dataFile struct {
	author.File
	pieces []piece
	// deletes are in descending order of size.
	deletes []deleteFile
}

// piece is the rows that a data file has of one segment, in order, from a position on.
type piece struct {
	key   segmentKey
	first uint32
	rows  *roaring.Bitmap
	// alive has those that are not deleted.
	alive rowset.Set
}

type deleteFile struct {
	author.File
	positions *roaring.Bitmap
}

func (f *dataFile) withDeletes() []author.File {
	files := []author.File{f.File}
	for _, d := range f.deletes {
		files = append(files, d.File)
	}
	return files
}

// noteOf describes the pieces of a file.
func noteOf(pieces []piece) string {
	var w field.Writer
	w.Int(noteFormat)
	w.Int(len(pieces))
	for _, p := range pieces {
		w.Uint(uint64(p.key))
		p.alive.Write(&w)
	}
	return base64.StdEncoding.EncodeToString(binary.LittleEndian.AppendUint32(w.Data, field.Checksum(0, w.Data)))
}

// readNote sets the pieces of a file that has its deletes, and reports whether all is sound.
func (f *dataFile) readNote(note string) bool {
	data, err := base64.StdEncoding.DecodeString(note)
	end := len(data) - 4
	if err != nil || end < 0 || field.Checksum(0, data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return false
	}
	deleted := roaring.New()
	for _, d := range f.deletes {
		deleted.Or(d.positions)
	}
	r, first, positions := field.NewReader(data[:end]), uint32(0), deleted.Iterator()
	r.Check(r.Uint() == noteFormat)
	for range r.Count() {
		p := newPiece(segmentKey(r.Uint()), first, rowset.Read(r, segment.MaxRows))
		if first += uint32(p.alive.Len()); positions.HasNext() && positions.PeekNext() < first {
			rows, owner := p.alive.Rows(), rowset.NewOwner()
			for positions.HasNext() && positions.PeekNext() < first {
				p.alive.Remove(rows[positions.Next()-p.first], owner)
			}
		}
		f.pieces = append(f.pieces, p)
	}
	return r.Err() == nil && int64(first) == f.Count() && !positions.HasNext()
}

func newPiece(key segmentKey, first uint32, rows rowset.Set) piece {
	bitmap := rows.Bitmap()
	bitmap.RunOptimize()
	return piece{key: key, first: first, rows: bitmap, alive: rows}
}

// readCopy learns what a table holds from the footers of its data files, and from its deletes.
func readCopy(ctx context.Context, table *author.Table, budget *memory.Budget) (*tableCopy, error) {
	c := &tableCopy{table: table, memory: budget}
	isMapped := json.Unmarshal([]byte(table.Property(mappingProperty)), &c.mapping) == nil
	var files []*dataFile
	all, byPath := table.Files(), map[string]*dataFile{}
	for _, file := range all {
		if !file.IsDeletes() {
			files = append(files, &dataFile{File: file})
			byPath[file.FilePath()] = files[len(files)-1]
		}
	}
	for _, file := range all {
		if !file.IsDeletes() {
			continue
		} else if target := byPath[file.Target()]; target != nil {
			target.deletes = append(target.deletes, deleteFile{File: file})
		} else {
			c.lost = append(c.lost, file)
		}
	}
	sound := make([]bool, len(files))
	err := parallel.Each(ctx, len(files), author.Requests, func(ctx context.Context, i int) (err error) {
		if sound[i], err = files[i].read(ctx, table); author.IsLost(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, f := range files {
		if sound[i] && isMapped {
			c.files = append(c.files, f)
		} else {
			c.lost = append(c.lost, f.withDeletes()...)
		}
	}
	return c, nil
}

func (f *dataFile) read(ctx context.Context, table *author.Table) (sound bool, err error) {
	slices.SortFunc(f.deletes, func(a, b deleteFile) int { return int(b.Count() - a.Count()) })
	for i := range f.deletes {
		if f.deletes[i].positions, err = table.Positions(ctx, f.deletes[i].File); err != nil {
			return false, err
		}
	}
	note, err := table.Note(ctx, f.File)
	return err == nil && f.readNote(note), err
}
