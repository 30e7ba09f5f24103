// A merger fills windows from a bucket's files, in the order of their keys. A file is open only while the merge is
// within its range of keys, so memory follows the number of files that overlap, and not their size.

package paimon

import (
	"bytes"
	"container/heap"
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

// windowBytes is about the most that a window's rows take in their files.
const windowBytes = 32 << 20

// merger is used either for next or for find.
type merger struct {
	ctx  context.Context
	need scan.Need
	// waiting has the files that are not yet open, by their first keys.
	waiting []sortedFile
	active  sourceHeap
	spent   []*source
	// The keys of next are from low up to high. A nil bound is none.
	low, high, key []byte
	// size is the number of versions at which a window is full.
	size   int
	window *window
}

func newMerger(ctx context.Context, v *view, files []sortedFile) *merger {
	m := &merger{ctx: ctx, waiting: files, window: newWindow(v), size: column.BatchRows}
	for _, f := range files {
		m.size = min(m.size, int(1+windowBytes/(1+max(0, f.Size)/max(1, f.Rows))))
	}
	return m
}

// restart empties the window, and closes the files that only it still needed.
func (m *merger) restart() error {
	m.window.reset()
	for _, s := range m.spent {
		s.close()
	}
	m.spent = nil
	return m.ctx.Err()
}

func (m *merger) close() {
	for _, s := range slices.Concat(m.spent, m.active) {
		s.close()
	}
}

// next fills the window with the next keys, and reports whether there were any. The caller may resolve it.
func (m *merger) next() (bool, error) {
	if err := m.restart(); err != nil {
		return false, err
	}
	for len(m.window.found) < m.size {
		if err := m.admit(); err != nil {
			return false, err
		}
		if len(m.active) == 0 || m.high != nil && bytes.Compare(m.active[0].key, m.high) >= 0 {
			break
		}
		if bytes.Compare(m.active[0].key, m.key) < 0 {
			return false, corrupt("the keys of %s are out of order, or outside the range in its manifest", m.active[0].Name)
		}
		m.key = append(m.key[:0], m.active[0].key...)
		for len(m.active) > 0 && bytes.Equal(m.active[0].key, m.key) {
			s := m.active[0]
			m.window.take(s)
			if err := s.seek(nil, false); err != nil {
				return false, err
			}
			if s.key == nil {
				m.spent = append(m.spent, heap.Pop(&m.active).(*source))
			} else {
				heap.Fix(&m.active, 0)
			}
		}
		m.window.endKey(m.key)
	}
	return len(m.window.ends) > 0, nil
}

// admit opens the files that may hold the next key.
func (m *merger) admit() error {
	for len(m.waiting) > 0 && (len(m.active) == 0 || bytes.Compare(m.waiting[0].first, m.active[0].key) <= 0) {
		f := m.waiting[0]
		m.waiting = m.waiting[1:]
		if bytes.Compare(f.last, m.low) < 0 || m.high != nil && bytes.Compare(f.first, m.high) >= 0 {
			continue
		}
		s, err := openSource(m.ctx, f, m.need)
		if err != nil {
			return err
		}
		if err := s.seek(m.low, false); err != nil || s.key == nil {
			if s.close(); err != nil {
				return err
			}
			continue
		}
		if m.need.Prune == nil {
			s.stream()
		}
		heap.Push(&m.active, s)
	}
	return nil
}

// find fills and resolves the window for some ascending keys, which follow those of the last call. It reads only the
// files and pages that may hold them.
func (m *merger) find(keys *column.Vector) error {
	if err := m.restart(); err != nil {
		return err
	}
	for i := range keys.Len() {
		key := keys.Bytes(i)
		for ; len(m.waiting) > 0 && bytes.Compare(m.waiting[0].first, key) <= 0; m.waiting = m.waiting[1:] {
			if bytes.Compare(m.waiting[0].last, key) >= 0 {
				s, err := openSource(m.ctx, m.waiting[0], scan.Need{})
				if err != nil {
					return err
				}
				m.active = append(m.active, s)
			}
		}
		m.active = slices.DeleteFunc(m.active, func(s *source) bool {
			isPast := bytes.Compare(s.last, key) < 0
			if isPast {
				m.spent = append(m.spent, s)
			}
			return isPast
		})
		for _, s := range m.active {
			err := s.seek(key, true)
			for ; err == nil && bytes.Equal(s.key, key); err = s.seek(key, true) {
				m.window.take(s)
			}
			if err != nil {
				return err
			}
		}
		m.window.endKey(key)
	}
	if err := m.window.resolve(); err != nil {
		return err
	}
	m.window.dropUnused()
	return nil
}

// each resolves and visits every window.
func (m *merger) each(visit func(*window) error) error {
	defer m.close()
	for {
		if ok, err := m.next(); !ok {
			return err
		}
		if err := m.window.resolve(); err != nil {
			return err
		}
		if err := visit(m.window); err != nil {
			return err
		}
	}
}

type sourceHeap []*source

func (h *sourceHeap) Len() int           { return len(*h) }
func (h *sourceHeap) Less(i, j int) bool { return bytes.Compare((*h)[i].key, (*h)[j].key) < 0 }
func (h *sourceHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *sourceHeap) Push(s any)         { *h = append(*h, s.(*source)) }

func (h *sourceHeap) Pop() any {
	s := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return s
}
