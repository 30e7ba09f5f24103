package fuzz

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/commitlog"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/segment"
)

// The targets here give edited bytes right checksums, as no disk would, in order to reach the code behind those.

func readFile(fs vfs.FS, path string) []byte {
	file := must(fs.Open(path))
	defer file.Close()
	return must(io.ReadAll(file))
}

func writeFile(fs vfs.FS, path string, data []byte) {
	file := must(fs.Create(path, vfs.WriteCategoryUnspecified))
	must(file.Write(slices.Clone(data)))
	check(file.Close())
}

func commit(s *mirror.Store, work func(*mirror.Txn) error) {
	txn := s.Begin()
	defer txn.Rollback()
	check(work(txn))
	check(txn.Commit(context.Background(), nil))
}

// newStore returns a store in memory that has the table and its rows.
func newStore(table *catalog.Table, rows *column.Batch, shrink int) (*mirror.Store, *vfs.MemFS) {
	fs := vfs.NewCrashableMem()
	s := must(mirror.Open("data", mirror.Options{FS: fs, Shrink: shrink}))
	commit(s, func(txn *mirror.Txn) error {
		table.ID = txn.NewID()
		return errors.Join(txn.SetCatalog(txn.View().Catalog().Put(table)), txn.Upsert(table.ID, rows, nil))
	})
	return s, fs
}

func FuzzCommitLog(f *testing.F) {
	table, rows := sample(6)
	s, fs := newStore(table, rows.Slice(0, 4), 1)
	commit(s, func(txn *mirror.Txn) error {
		txn.SetProgress(table.ID, []byte("progress"))
		return txn.Upsert(table.ID, rows.Slice(2, 6), []bool{true, false, false, false})
	})
	check(s.Close())
	var records [][]byte
	must(commitlog.Replay(fs, "data", func(record []byte) error { records = append(records, record); return nil }))
	addEdits(f, len(records))
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		fs, edited := vfs.NewMem(), slices.Clone(records)
		edited[int(which)%len(edited)] = patched(edited[int(which)%len(edited)], edits)
		check(fs.MkdirAll("data", 0o700))
		log := commitlog.New(fs, "data")
		check(errors.Join(log.Checkpoint(edited[0]), log.Append(edited[1:]), log.Close()))
		s, err := mirror.Open("data", mirror.Options{FS: fs})
		if refused(t, len(edits) == 0, err) {
			return
		}
		defer s.Close()
		v := s.Pin()
		defer v.Release()
		for _, table := range v.Catalog().Tables() {
			if table.Kind.Stored() {
				refused(t, len(edits) == 0, readTable(t, v.Table(table.ID), table))
			}
		}
	})
}

func readTable(t *testing.T, rows scan.Table, table *catalog.Table) error {
	parts, err := rows.Parts(t.Context())
	for _, part := range parts {
		for granule := range part.Granules() {
			stored, _ := part.Live(granule, nil)
			for _, c := range table.Columns {
				v, err := part.Read(granule, c.ID, column.New(c.Type))
				if err != nil {
					return err
				}
				use(t, v, stored)
			}
		}
	}
	return err
}

func FuzzVectorIndex(f *testing.F) {
	const points, dimensions = 40, 4
	var stores []*vfs.MemFS
	for _, options := range []map[string]string{{}, {"base_quantization_type": "sq8"}, {"base_quantization_type": "rabitq"}} {
		table := &catalog.Table{Schema: catalog.DefaultSchema, Name: "t", Kind: catalog.Plain}
		table.Key = []catalog.ColumnID{table.AddColumn(catalog.Column{Name: "id", Type: types.Int8.Type()})}
		options["distance_method"], options["dimension"] = "Euclidean", "4"
		table.Indexes = []catalog.Index{{
			Name: "near", Method: catalog.HGraph, Options: options,
			Columns: []catalog.ColumnID{table.AddColumn(catalog.Column{Name: "v", Type: types.Float4.Array()})},
		}}
		rows := column.NewBatch(table.Types())
		for ; rows.Rows < points; rows.Rows++ {
			column.Append(rows.Columns[0], int64(rows.Rows))
			rows.Columns[1].AppendFloats([]float32{float32(rows.Rows), float32(math.Sin(float64(rows.Rows))), float32(rows.Rows % 7), 1})
		}
		s, fs := newStore(table, rows, 1000)
		check(errors.Join(s.FinishIndexes(context.Background(), table.ID), s.Close()))
		stores = append(stores, fs)
	}
	addEdits(f, len(stores))
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		fs, sound := vfs.NewMem(), stores[int(which)%len(stores)]
		must(vfs.Clone(sound, fs, "data", "data"))
		path := "data/vectors/" + must(fs.List("data/vectors"))[0]
		writeFile(fs, path, resealFrames(patched(readFile(fs, path), edits)))
		s := must(mirror.Open("data", mirror.Options{FS: fs}))
		defer s.Close()
		v := s.Pin()
		defer v.Release()
		table := v.Catalog().Tables()[0]
		refused(t, true, s.FinishIndexes(t.Context(), table.ID))
		request := scan.Neighbours{Index: &table.Indexes[0], Queries: [][]float32{make([]float32, dimensions)}, K: 3}
		hits, err := v.Table(table.ID).Nearest(t.Context(), request)
		if refused(t, true, err); len(hits[0].Positions) != request.K {
			t.Fatalf("the hits are %v", hits)
		}
	})
}

// resealFrames gives the frames of a vector index their checksums.
func resealFrames(data []byte) []byte {
	for rest, sum := data, uint32(0); len(rest) > 8 && int(binary.LittleEndian.Uint32(rest)) <= len(rest)-8; {
		end := 8 + binary.LittleEndian.Uint32(rest)
		sum = field.Checksum(sum, rest[8:end])
		binary.LittleEndian.PutUint32(rest[4:], sum)
		rest = rest[end:]
	}
	return data
}

func FuzzSegments(f *testing.F) {
	table, rows := sample(300)
	forms := []segment.Form{{}, {Hasty: true}, {Model: catalog.RowWise}}
	var files [][]byte
	for _, form := range forms {
		fs := vfs.NewMem()
		w, ids := must(segment.Create(fs, "segment", form, table, rows.Rows)), rows.Columns[0].Clone()
		check(w.Add(catalog.RowID, ids))
		for i, c := range table.Columns {
			check(w.Add(c.ID, rows.Columns[i]))
		}
		s, makeDurable, err := w.Finish()
		check(errors.Join(err, makeDurable(), s.Close()))
		files = append(files, readFile(fs, "segment"))
	}
	addEdits(f, len(files))
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		fs, sound := vfs.NewMem(), len(edits) == 0
		writeFile(fs, "segment", resealSegment(patched(files[int(which)%len(files)], edits)))
		s, err := segment.Open(fs, "segment", forms[int(which)%len(files)], rows.Rows)
		if refused(t, sound, err) {
			return
		}
		defer s.Close()
		for _, c := range table.Columns {
			if v, err := s.Read(table, c.ID, 0, column.New(c.Type)); !refused(t, sound, err) {
				use(t, v, rows.Rows)
			}
			if v := column.New(c.Type); !refused(t, sound, s.Gather(v, table, c.ID, []uint32{299, 0, 150})) {
				use(t, v, 3)
			}
			s.Summary(table, c.ID)
		}
	})
}

// resealSegment gives the pages and the footer of a segment their checksums, if its trailer still leads to them.
func resealSegment(data []byte) []byte {
	const pageBytes = 8 << 10
	end := len(data) - 8
	length := int(binary.LittleEndian.Uint32(data[end:]))
	if length < 4 || length > end {
		return data
	}
	footer := data[end-length : end-4]
	r := field.NewReader(footer)
	for range 4 {
		r.Uint()
	}
	covered, sums := r.Int(end-length), r.Bytes()
	for at := 0; at < covered && len(sums) >= 4; at, sums = at+pageBytes, sums[4:] {
		binary.LittleEndian.PutUint32(sums, field.Checksum(0, data[at:min(at+pageBytes, covered)]))
	}
	binary.LittleEndian.PutUint32(data[end-4:], field.Checksum(0, footer))
	return data
}
