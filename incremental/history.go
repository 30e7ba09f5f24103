package incremental

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The history of refreshes is a log for people, and nothing rests on it. It stays out of the commit log, so that it
// costs a commit nothing and can record a failure when the disk is full.

const (
	// The tables share historyRecords, but each keeps from fewestRecords to mostRecords.
	historyRecords, fewestRecords, mostRecords = 20_000, 10, 1000
	// failureRecords are kept apart, so that frequent refreshes do not push them out.
	failureRecords = 20
	longestMessage = 1000

	statusSuccess, statusFailed, statusCanceled = "SUCCESS", "FAILED", "CANCELED"
)

// record is a refresh that has ended.
type record struct {
	ID      int64       `json:"id"`
	Mode    string      `json:"mode,omitempty"`
	Manual  bool        `json:"manual,omitempty"`
	Start   time.Time   `json:"start"`
	End     time.Time   `json:"end"`
	AsOf    time.Time   `json:"as_of,omitzero"`
	Rows    int64       `json:"rows,omitempty"`
	Status  string      `json:"status"`
	Code    sqlerr.Code `json:"code,omitempty"`
	Message string      `json:"message,omitempty"`
	Usage   *usage      `json:"serverless,omitempty"`
}

func newRecord(a attempt) record {
	r := record{ID: a.id, Mode: a.mode, Manual: a.manual, Start: a.start, End: time.Now(), Status: statusFailed, Usage: a.errand.usage()}
	if a.err == nil {
		r.Status, r.AsOf, r.Rows = statusSuccess, a.asOf, a.rows
		return r
	}
	if canceled(a.err) {
		r.Status = statusCanceled
	}
	r.Code, r.Message = sqlerr.From(a.err).Code, fmt.Sprintf("%.*s", longestMessage, sqlerr.From(a.err).Message)
	return r
}

// history is one table's latest records. They never change in place, so a copy of a history stays good.
type history struct {
	Successes []record `json:"successes,omitempty"`
	Others    []record `json:"others,omitempty"`
}

func (h *history) add(r record, tables int) {
	list, most := &h.Others, failureRecords
	if r.Status == statusSuccess {
		list, most = &h.Successes, min(max(historyRecords/tables, fewestRecords), mostRecords)
	}
	*list = append((*list)[max(len(*list)+1-most, 0):], r)
}

// records returns them all, in the order that they ended.
func (h history) records() []record {
	all := slices.Concat(h.Successes, h.Others)
	slices.SortStableFunc(all, func(a, b record) int { return a.End.Compare(b.End) })
	return all
}

// last returns the latest record, which has no Status if there is none.
func (h history) last() (last record) {
	for _, list := range [][]record{h.Successes, h.Others} {
		if n := len(list); n > 0 && !list[n-1].End.Before(last.End) {
			last = list[n-1]
		}
	}
	return last
}

// save writes the histories to a file, if any has changed.
func (b *statusBoard) save(disk vfs.FS, path string) error {
	histories := map[catalog.ID]history{}
	b.mutex.Lock()
	unsaved := b.unsaved
	for id, s := range b.tables {
		histories[id] = s.history
	}
	b.unsaved = false
	b.mutex.Unlock()
	if !unsaved || path == "" {
		return nil
	}
	data, err := json.Marshal(histories)
	if err == nil {
		err = durable.WriteSealed(disk, path, data)
	}
	if err != nil {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.unsaved = true
	}
	return err
}

// load reads what save wrote. A table whose last refresh failed starts as failing.
func (b *statusBoard) load(disk vfs.FS, path string) error {
	if path == "" {
		return nil
	}
	var histories map[catalog.ID]history
	data, err := durable.ReadSealed(disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(data, &histories)
	}
	if err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for id, h := range histories {
		s := b.ofLocked(id)
		if s.history = h; h.last().Status == statusFailed {
			s.failure, s.failures = sqlerr.New(h.last().Code, "%s", h.last().Message), 1
		}
	}
	return nil
}
