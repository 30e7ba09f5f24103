package vector

// An index's file is a log of frames. A save appends the new nodes, the links that changed and the mappings of new
// segments, and ends with a mark; frames past the last mark do not count. When the log has grown to twice the size of
// its content, the next save replaces it.

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/mirror/field"
)

const (
	magic  = "tarn vectors"
	format = 1
	// frameBytes is about the size of a frame of nodes or links.
	frameBytes = 1 << 20
)

// The kinds of frame.
const (
	codecFrame = iota + 1
	nodesFrame
	linksFrame
	mappingFrame
	markFrame
)

type file struct {
	fs   vfs.FS
	path string
}

// fileState says how much of a generation its file has.
type fileState struct {
	// end is where the last mark ends, or 0 if the file must be replaced. sum is the checksum of that frame.
	end int64
	sum uint32
	// These are the nodes that it has, and those that there were when its effort was measured.
	nodes, calibrated int
}

// unsaved reports whether the generation's file lacks many nodes, or anything at all if thorough or if the last
// save was long ago.
func (g *generation) unsaved(thorough bool) bool {
	const few, mostUnsaved = 4096, time.Minute
	count, saved := g.nodes.count, g.file.nodes
	if count == 0 || !thorough && time.Since(g.savedAt) < mostUnsaved {
		return count > saved+max(saved/4, few)
	}
	return count > saved || g.history.calibrated != g.file.calibrated || len(g.storable(false)) > 0
}

// frameWriter appends frames. Each has its length, and a checksum that continues from that of the frame before.
type frameWriter struct {
	field.Writer
	file vfs.File
	end  int64
	sum  uint32
	err  error
}

const frameHead = 8

func (w *frameWriter) begin(kind int) {
	w.Data = append(w.Data[:0], make([]byte, frameHead)...)
	w.Int(kind)
}

func (w *frameWriter) finish() {
	w.sum = field.Checksum(w.sum, w.Data[frameHead:])
	binary.LittleEndian.PutUint32(w.Data, uint32(len(w.Data)-frameHead))
	binary.LittleEndian.PutUint32(w.Data[4:], w.sum)
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.Data, w.end)
	}
	w.end += int64(len(w.Data))
}

func writeValues[T any](w *field.Writer, values []T) { w.Bytes(simd.Cast[byte](values)) }

// save brings the file up to date with a generation that has nodes.
func (f file) save(g *generation) (err error) {
	state := g.file
	g.savedAt = time.Now()
	g.file = fileState{} // until this save has succeeded
	whole, path := state.end == 0 || state.end > 2*g.config.Size(int64(g.nodes.count))+g.extraBytes(), f.path
	w := &frameWriter{end: state.end, sum: state.sum}
	if whole {
		state, w, path = fileState{}, &frameWriter{}, path+".new"
		if err = f.fs.MkdirAll(f.fs.PathDir(path), 0o700); err == nil {
			w.file, err = f.fs.Create(path, vfs.WriteCategoryUnspecified)
		}
	} else {
		w.file, err = f.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	}
	if err != nil {
		return err
	}
	g.write(w, state.nodes)
	if whole && w.err == nil {
		w.err = w.file.Sync()
	}
	if err = errors.Join(w.err, w.file.Close()); whole && err == nil {
		err = f.fs.Rename(path, f.path)
	}
	if err == nil {
		g.file = fileState{end: w.end, sum: w.sum, nodes: g.nodes.count, calibrated: g.history.calibrated}
	} else if whole {
		_ = f.fs.Remove(path) // The next save or start does, otherwise.
	}
	return err
}

// extraBytes allows for what a file holds besides nodes: a codec, and the mappings of rows that share vectors.
func (g *generation) extraBytes() int64 {
	g.mu.RLock()
	defer g.mu.RUnlock()
	bytes := int64(4 * g.config.Dimensions * (len(g.nodes.lists) + codewords))
	for _, m := range g.mappings {
		bytes += 8 * int64(len(m.nodes))
	}
	return bytes
}

// write appends what a file of so many nodes lacks.
func (g *generation) write(w *frameWriter, saved int) {
	n := g.nodes
	if saved == 0 {
		w.begin(codecFrame)
		w.Bytes([]byte(magic))
		w.Int(format)
		w.Int(n.stride)
		w.Int(n.degree)
		w.Int(g.history.trainedRows)
		w.Uint(uint64(math.Float32bits(g.history.trainedError)))
		n.codec.marshal(&w.Writer)
		w.finish()
	}
	for lo, step := saved, frameBytes/n.stride+1; lo < n.count; lo += step {
		hi := min(lo+step, n.count)
		w.begin(nodesFrame)
		w.Int(hi - lo)
		writeValues(&w.Writer, g.hashes.ofNode[lo:hi])
		w.Bytes(n.records[lo*n.stride : hi*n.stride])
		w.finish()
	}
	if n.degree > 0 {
		g.writeLinks(w, saved == 0)
	}
	for _, m := range g.storable(saved == 0) {
		m.saved = true
		w.begin(mappingFrame)
		w.Uint(m.segment.Nonce())
		w.Int(len(m.nodes))
		writeValues(&w.Writer, m.nodes)
		w.finish()
	}
	w.begin(markFrame)
	w.Int(n.count)
	w.Int(g.history.calibrated)
	w.Int(int(g.effort.Load()))
	w.finish()
}

func (g *generation) writeLinks(w *frameWriter, all bool) {
	n := g.nodes
	w.begin(linksFrame)
	for i, word := range g.edits.changed {
		if all {
			word = math.MaxUint32
		}
		for ; word != 0 && 32*i+bits.TrailingZeros32(word) < n.count; word &= word - 1 {
			node := uint32(32*i + bits.TrailingZeros32(word))
			w.Uint(uint64(node))
			w.Int(n.level(node))
			for layer := range n.level(node) + 1 {
				links := n.links(layer, node)
				if end := slices.Index(links, 0); end >= 0 {
					links = links[:end]
				}
				writeValues(&w.Writer, links)
			}
		}
		if len(w.Data) > frameBytes {
			w.finish()
			w.begin(linksFrame)
		}
	}
	w.finish()
	clear(g.edits.changed)
}

// storable returns the complete mappings of segments that have files: all, or those that are not saved.
func (g *generation) storable(all bool) (mappings []*mapping) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	for _, m := range g.mappings {
		if m.done == len(m.nodes) && m.segment.Path() != "" && (all || !m.saved) {
			mappings = append(mappings, m)
		}
	}
	return mappings
}

// ErrDamaged says that nothing could be read from an index's file, and that the index is being built again.
var ErrDamaged = errors.New("the index's file is damaged or has an unknown format")

// eachFrame passes to visit the frames up to a limit or to the first that is not sound, with the state after each.
func eachFrame(file vfs.File, limit int64, visit func(kind int, r *field.Reader, after fileState)) error {
	var (
		input = bufio.NewReader(io.NewSectionReader(file, 0, limit))
		state fileState
		data  []byte
		head  [frameHead]byte
	)
	for state.end+frameHead < limit {
		if _, err := io.ReadFull(input, head[:]); err != nil {
			return err
		}
		size := int64(binary.LittleEndian.Uint32(head[:]))
		if state.end += frameHead + size; state.end > limit || size == 0 {
			return nil
		}
		data = resize(data, int(size))
		if _, err := io.ReadFull(input, data); err != nil {
			return err
		}
		if state.sum = field.Checksum(state.sum, data); state.sum != binary.LittleEndian.Uint32(head[4:]) {
			return nil
		}
		r := field.NewReader(data)
		if visit(r.Int(markFrame), r, state); r.Err() != nil {
			return ErrDamaged
		}
	}
	return nil
}

// readValues reads so many values, or zeros if the reader fails.
func readValues[T any](r *field.Reader, count int) []T {
	values, data := make([]T, count), r.Bytes()
	if r.Check(len(data) == len(simd.Cast[byte](values))) {
		copy(simd.Cast[byte](values), data)
	}
	return values
}

// load fills an empty generation from the file, with the mappings of the table's segments.
func (f file) load(g *generation, t Table) error {
	file, err := f.fs.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var last fileState
	err = eachFrame(file, info.Size(), func(kind int, r *field.Reader, after fileState) {
		if kind == markFrame {
			last = fileState{after.end, after.sum, r.Int(maxNodes), r.Int(maxNodes)}
			g.effort.Store(int32(r.Int(math.MaxInt32)))
		}
	})
	if err != nil {
		return err
	}
	if last.nodes == 0 {
		return ErrDamaged
	}
	if err := g.makeRoom(last.nodes, last.nodes); err != nil {
		return err
	}
	if err := eachFrame(file, last.end, func(kind int, r *field.Reader, _ fileState) { g.read(kind, r, t, last.nodes) }); err != nil {
		return err
	}
	if g.nodes.codec == nil || len(g.hashes.ofNode) != last.nodes {
		return ErrDamaged
	}
	g.nodes, g.file, g.history.calibrated = g.nodes.with(last.nodes), last, last.calibrated
	return nil
}

// read applies a frame of a file that has so many nodes in all.
func (g *generation) read(kind int, r *field.Reader, t Table, total int) {
	n := g.nodes
	switch kind {
	case codecFrame:
		if r.Check(string(r.Bytes()) == magic && r.Uint() == format && r.Uint() == uint64(n.stride) && r.Uint() == uint64(n.degree)) {
			g.history.trainedRows, g.history.trainedError = r.Int(math.MaxInt), math.Float32frombits(uint32(r.Uint()))
			n.codec = readCodec(r, *g.config)
		}
	case nodesFrame:
		first := len(g.hashes.ofNode)
		hashes, records := readValues[uint64](r, r.Int(total-first)), r.Bytes()
		if r.Check(len(records) == len(hashes)*n.stride) {
			copy(n.records[first*n.stride:], records)
			for _, hash := range hashes {
				g.hashes.add(hash)
			}
		}
	case linksFrame:
		for r.More() {
			node := uint32(r.Int(total - 1))
			for layer := range r.Int(32/layerBits) + 1 {
				// A graph that had room for more nodes had more layers, in which node 0 was alone.
				if layer > n.level(node) {
					r.Check(node == 0 && len(r.Bytes()) == 0)
					continue
				}
				links := n.links(layer, node)
				clear(links)
				copy(simd.Cast[byte](links), r.Bytes())
				r.Check(int(slices.Max(links)) < total)
			}
		}
	case mappingFrame:
		nonce := r.Uint()
		at := slices.IndexFunc(t.Parts, func(p Part) bool { return p.Segment.Path() != "" && p.Segment.Nonce() == nonce })
		if at < 0 || g.mapped(&t.Parts[at]) != nil {
			return
		}
		p := &t.Parts[at]
		nodes := readValues[uint32](r, r.Int(p.Segment.Rows()))
		if r.Check(!slices.ContainsFunc(nodes, func(node uint32) bool { return node < loose && int(node) >= total })) && len(nodes) > 0 {
			g.extend(p, nodes)
			g.mappings[p.Serial].saved = true
		}
	}
}
