// A pin is a consumer file. Paimon's writers expire no snapshot at or after the one that it names, but may be told to
// remove consumer files that have not been written lately.

package paimon

import (
	"context"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// pinRenewal is the age at which a consumer file is written again.
const pinRenewal = time.Minute

// pins has the consumer files that this process has written for a table, by holder.
type pins struct {
	mu   sync.Mutex
	held map[string]pin
}

type pin struct {
	identity string
	snapshot int64
	written  time.Time
}

func (h *home) consumer(holder string) string {
	return objstore.Join(h.root, "consumer", "consumer-"+url.PathEscape(holder))
}

func (t *table) Pin(ctx context.Context, holder string, ref lake.Ref) error {
	h, err := t.head(ctx)
	if err != nil {
		return err
	}
	if _, _, err = h.resolve(ctx, ref); err != nil {
		return sqlerr.Prefix(err, "pinning snapshot %d of %s", ref.ID, t)
	}
	t.pins.mu.Lock()
	defer t.pins.mu.Unlock()
	if err = t.pins.writeLocked(ctx, h.lineage, holder, max(ref.ID, 1)); err == nil && ref.ID > 0 {
		// An expiry that had already begun did not see the file.
		_, err = h.lineage.store.Stat(ctx, h.lineage.numbered(snapshotFolder, ref.ID))
	}
	return err
}

func (t *table) Unpin(ctx context.Context, holder string) error {
	t.pins.mu.Lock()
	defer t.pins.mu.Unlock()
	delete(t.pins.held, holder)
	h, err := t.head(ctx)
	if sqlerr.Is(err, sqlerr.UndefinedTable) {
		return nil
	} else if err != nil {
		return err
	}
	return h.lineage.store.Delete(ctx, h.lineage.consumer(holder))
}

func (p *pins) writeLocked(ctx context.Context, l *lineage, holder string, snapshot int64) error {
	if err := l.store.Put(ctx, l.consumer(holder), fmt.Appendf(nil, `{"nextSnapshot":%d}`, snapshot)); err != nil {
		return err
	}
	if p.held == nil {
		p.held = map[string]pin{}
	}
	p.held[holder] = pin{l.identity, snapshot, time.Now()}
	return nil
}

// renew writes the old consumer files again. A failure must not stop the table being read, and is tried again later.
func (p *pins) renew(ctx context.Context, l *lineage) {
	if !p.mu.TryLock() {
		return
	}
	defer p.mu.Unlock()
	for holder, held := range p.held {
		if held.identity != l.identity {
			delete(p.held, holder)
		} else if time.Since(held.written) >= pinRenewal && p.writeLocked(ctx, l, holder, held.snapshot) != nil {
			held.written = time.Now()
			p.held[holder] = held
		}
	}
}
