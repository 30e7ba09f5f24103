package ingest

import (
	"slices"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/column"
)

// lane is the chunks of a partition that have events left, of which next is the first.
type lane struct {
	chunks []*changelog.Chunk
	next   int
	// inPieces says that the last event that was passed is not the last of its record.
	inPieces bool
}

func (l *lane) head() *changelog.Event { return &l.chunks[0].Events[l.next] }

func (l *lane) place() changelog.Place {
	return changelog.Place{Partition: l.chunks[0].Partition, Offset: l.head().Offset}
}

// run is some consecutive events of a chunk.
type run struct {
	chunk  *changelog.Chunk
	lo, hi int
}

// picking is the events of a table that are to be written, in their order.
type picking struct {
	runs []run
	// picked counts their events, of which the first whole make up whole transactions.
	picked, whole int
	// passed has the chunks that have left their lanes, and that runs may still refer to.
	passed []*changelog.Chunk
	// reached is the position after all that is picked or dropped, and stepped says that it has moved since a checkpoint.
	reached       changelog.Position
	stepped       bool
	passedRecords int

	// staged gathers rows into batches. Its Offsets count in origins, whose runs have one event each.
	staged  *format.Changes
	origins []run
}

func (t *merged) inPieces() bool {
	return slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.inPieces })
}

// add picks the head of a lane.
func (t *merged) add(l *lane) {
	if n := len(t.runs); n > 0 && t.runs[n-1].chunk == l.chunks[0] && t.runs[n-1].hi == l.next {
		t.runs[n-1].hi++
	} else {
		t.runs = append(t.runs, run{l.chunks[0], l.next, l.next + 1})
	}
	t.picked++
	t.merger.picks++
}

// step passes the head of a lane.
func (t *merged) step(l *lane) {
	l.inPieces = l.head().Piece
	l.next++
	t.passUsed(l)
}

// passUsed lets go of a lane's chunks that have no events left, and notes how far the lane is.
func (t *merged) passUsed(l *lane) {
	for t.stepped = true; len(l.chunks) > 0 && l.next == len(l.chunks[0].Events); l.chunks, l.next = l.chunks[1:], 0 {
		chunk := l.chunks[0]
		t.reached.Advance(chunk)
		if t.passedRecords += chunk.Records; len(chunk.Events) == 0 || t.picked == 0 {
			chunk.Release()
			continue
		}
		chunk.Pass()
		t.passed = append(t.passed, chunk)
		t.merger.pickedBytes += chunk.Size()
	}
	if len(l.chunks) > 0 {
		t.reached.Reach(l.chunks[0], l.head().Offset)
	}
}

// checkpoint notes that all that is picked is whole, and reports whether there is anything new to commit.
func (t *merged) checkpoint() bool {
	changed := t.stepped
	if t.progress.LSN = t.lastLSN; t.stepped {
		t.position.Identity, t.position.Offsets = t.reached.Identity, append(t.position.Offsets[:0], t.reached.Offsets...)
		t.whole, t.records, t.passedRecords, t.stepped = t.picked, t.records+t.passedRecords, 0, false
	}
	if read, own := &t.merger.read, &t.progress.Read; read.Next(0) > own.Next(0) {
		own.Identity, own.Offsets, changed = read.Identity, append(own.Offsets[:0], read.Offsets...), true
	}
	return changed
}

// writeWhole writes the picks that are whole.
func (t *merged) writeWhole() error {
	used := 0
	for t.whole > 0 {
		r := &t.runs[used]
		n := min(r.hi-r.lo, t.whole, column.BatchRows)
		if err := t.stage(run{r.chunk, r.lo, r.lo + n}); err != nil {
			return err
		}
		t.whole, t.picked, t.merger.picks = t.whole-n, t.picked-n, t.merger.picks-n
		if r.lo += n; r.lo == r.hi {
			used++
		}
	}
	if err := t.writeStaged(); err != nil {
		return err
	}
	t.runs = slices.Delete(t.runs, 0, used)
	t.passed = slices.DeleteFunc(t.passed, func(chunk *changelog.Chunk) bool {
		if slices.ContainsFunc(t.runs, func(r run) bool { return r.chunk == chunk }) {
			return false
		}
		t.merger.pickedBytes -= chunk.Size()
		chunk.Release()
		return true
	})
	return t.writeLetters(t.merger.txn)
}

func (t *merged) stage(r run) error {
	for i := r.lo; i < r.hi; i++ {
		if e := &r.chunk.Events[i]; !e.Restarts && (!e.Truncates || e.Cause != nil) {
			continue
		} else if err := t.stageRows(run{r.chunk, r.lo, i}); err != nil {
			return err
		} else if err := t.writeStaged(); err != nil {
			return err
		} else if err := t.merger.txn.Truncate(t.table.ID); err != nil {
			return err
		}
		r.lo = i
	}
	return t.stageRows(r)
}

func (t *merged) stageRows(r run) error {
	events := r.chunk.Events[r.lo:r.hi]
	if len(events) == 0 {
		return nil
	}
	row := t.staged.Rows.Rows
	t.staged.AppendRange(r.chunk.Changes, events[0].Lo, events[len(events)-1].Hi)
	for i := range events {
		if events[i].Cause != nil {
			t.setAside(r.chunk, events[i].Offset, events[i].Cause)
		}
		for range events[i].Hi - events[i].Lo {
			t.staged.Offsets[row] = int64(len(t.origins))
			row++
		}
		t.origins = append(t.origins, run{r.chunk, r.lo + i, r.lo + i + 1})
	}
	if row < column.BatchRows {
		return nil
	}
	return t.writeStaged()
}

// writeStaged condemns a record that fails and cannot be set aside by itself, since its transaction is written in part.
func (t *merged) writeStaged() (err error) {
	g, chunk := t.merger, &changelog.Chunk{Changes: t.staged}
	switch {
	case t.staged.Rows.Rows == 0:
	case t.letters == nil:
		err = t.writer.write(g.ctx, g.txn, chunk)
	default:
		err = t.writer.writeAround(g.ctx, g.txn, chunk, func(origin int64, cause error) bool {
			r := t.origins[origin]
			e := &r.chunk.Events[r.lo]
			passes := !e.Piece && t.setsAside(cause)
			if passes {
				t.setAside(r.chunk, e.Offset, cause)
			}
			return passes
		})
	}
	if err == nil && chunk.Err != nil {
		r := t.origins[chunk.End.Next]
		t.condemned[changelog.Place{Partition: r.chunk.Partition, Offset: r.chunk.Events[r.lo].Offset}] = chunk.Err
		err = errAgain
	}
	t.staged.Reset()
	t.origins = t.origins[:0]
	return err
}

func (t *merged) release() {
	for _, l := range t.lanes {
		t.passed = append(t.passed, l.chunks...)
	}
	for _, chunk := range t.passed {
		chunk.Release()
	}
}
