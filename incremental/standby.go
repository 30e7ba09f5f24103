package incremental

// On a read replica an engine maintains nothing. What it says of a table's age and health is what the writer last said.

import (
	"context"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// Writer is the writer as its replica knows it.
type Writer interface {
	// Await returns once the store has every commit that the writer had shipped at the call.
	Await(ctx context.Context) error
	// Bulletin returns the latest that is of the given commit or an earlier one, or an empty one.
	Bulletin(commit uint64) Bulletin
}

// Bulletin is what a writer knows of its tables beyond what is stored.
type Bulletin struct {
	// Commit was the latest at Time.
	Commit uint64    `json:"commit"`
	Time   time.Time `json:"time"`
	// Ages has, for the source and dynamic tables whose data is of a known age, that age at Time in milliseconds.
	Ages     map[catalog.ID]int64         `json:"ages,omitempty"`
	Failures map[catalog.ID]*sqlerr.Error `json:"failures,omitempty"`
}

// Bulletin describes the latest version.
func (e *Engine) Bulletin() Bulletin {
	e.observe()
	now, version := time.Now(), e.options.Store.Pin()
	defer version.Release()
	b := Bulletin{Commit: version.Number(), Time: now, Ages: map[catalog.ID]int64{}, Failures: map[catalog.ID]*sqlerr.Error{}}
	dating := e.newDating(version, now)
	for _, t := range version.Catalog().Tables() {
		if t.Kind != catalog.Source && t.Kind != catalog.Dynamic {
			continue
		}
		if asOf := dating.of(t.ID); !asOf.IsZero() {
			b.Ages[t.ID] = now.Sub(asOf).Milliseconds() + 1
		}
		if err := e.Failure(t.ID); err != nil {
			b.Failures[t.ID] = sqlerr.From(err)
		}
	}
	return b
}

func (b Bulletin) asOf(version *mirror.Version, id catalog.ID) time.Time {
	if t := version.Catalog().Table(id); t != nil && t.Kind == catalog.Plain {
		return b.Time
	}
	if age, known := b.Ages[id]; known {
		return b.Time.Add(-time.Duration(age) * time.Millisecond)
	}
	return time.Time{}
}

func (b Bulletin) failure(id catalog.ID) error {
	if failure := b.Failures[id]; failure != nil {
		return failure
	}
	return nil
}
