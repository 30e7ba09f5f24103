package mirror

// A transaction can lend its view to another process, which writes some tables in a transaction of its own and returns
// the difference. workshop.go is the borrower's side.
//
// The borrower gives out row ids from where the lender's had got to, and the lender skips them once it adopts the rows.
// Meanwhile it may give the same ids to other rows. That does no harm, since an id need only be unique in its table,
// and any other transaction that writes a lent table conflicts with this one, or is superseded by it.

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/rowset"
)

// Loan is a view of a transaction that has been shipped.
type Loan struct {
	// Shipment is for Workshop.Borrow.
	Shipment []byte

	txn  *Txn
	lent *Version
}

// Lend ships a dependent table, the tables that it owns, and those that it reads with its pins of them.
func (t *Txn) Lend(ctx context.Context, depot Depot, dependent catalog.ID, reads []catalog.ID) (*Loan, error) {
	if err := t.closeDrafts(func(*draft) bool { return true }); err != nil {
		return nil, err
	}
	lent := t.View().clone()
	lent.tables = slices.DeleteFunc(lent.tables, func(stored *table) bool {
		def := stored.snapshot.def
		return def.ID != dependent && def.Owner != dependent && !slices.Contains(reads, def.ID)
	})
	ids := make([]catalog.ID, len(lent.tables))
	for i, stored := range lent.tables {
		state := stored.tableState
		state.pins = slices.DeleteFunc(slices.Clone(state.pins), func(p pin) bool { return p.dependent != dependent })
		ids[i], lent.tables[i] = state.id(), &table{tableState: state}
	}
	shipment, err := lent.Ship(ctx, depot)
	if err != nil {
		return nil, err
	}
	w := new(field.Writer)
	w.Int(len(ids))
	for _, id := range ids {
		w.Int(int(id))
	}
	w.Bytes(shipment.Marshal())
	return &Loan{Shipment: w.Data, txn: t, lent: lent}, nil
}

// Adopt does in the transaction what a borrower did in its own: it removes the same rows, and takes the new segments as
// they are. It may be called for several borrowers whose lanes differ, and whose new rows have different keys.
func (l *Loan) Adopt(ctx context.Context, depot Depot, returned []byte) error {
	shipment, err := ParseShipment(returned)
	if err != nil {
		return err
	}
	p := l.txn.store.newReplayer()
	p.r = field.NewReader(shipment.Records[0])
	raise(&l.txn.store.lastRowID, p.r.Uint())
	for p.r.More() {
		lent := l.lent.table(catalog.ID(p.r.Int(math.MaxUint32)))
		if !p.r.Check(lent != nil) {
			break
		}
		if p.r.Flag() {
			l.txn.SetProgress(lent.id(), p.r.Bytes())
		}
		for _, known := range lent.snapshot.parts {
			p.rows[known.segment.serial] = known.segment.Rows()
		}
		if theirs := p.snapshot(lent.snapshot); p.r.Err() == nil {
			if err := l.adoptRows(ctx, depot, shipment.Files, p, lent.snapshot, theirs); err != nil {
				return l.txn.fail(ioError(err, "take in a worker's result"))
			}
		}
	}
	if err := p.r.Err(); err != nil {
		return l.txn.fail(sqlerr.New(sqlerr.DataCorrupted, "a worker's result is malformed"))
	}
	return l.txn.err
}

func (l *Loan) adoptRows(ctx context.Context, depot Depot, files []File, p *replayer, lent, theirs *Snapshot) error {
	t := l.txn
	// The borrower's serials are above all that were lent, so they tell the new segments.
	var added []part
	for _, in := range theirs.parts {
		if g := in.segment; p.segments[g.serial] == g {
			if err := t.takeSegment(ctx, depot, files, p, g); err != nil {
				return err
			}
			g.visible, added = in.live, append(added, in)
		}
	}
	return t.edit(lent.def.ID, func(d *draft) error {
		for i, before := range lent.parts {
			var kept rowset.Set
			if at := slices.IndexFunc(theirs.parts, func(p part) bool { return p.segment == before.segment }); at >= 0 {
				kept = theirs.parts[at].live
			}
			if at := findPart(d.parts, before.segment.serial, i); at >= 0 && kept.Len() < before.live.Len() {
				d.parts[at].live = d.parts[at].live.Minus(before.live.Minus(kept))
				d.noteChange(true)
			}
		}
		d.parts = append(d.parts, added...)
		d.noteChange(len(added) > 0)
		return nil
	})
}

// takeSegment makes a segment of a borrower's record one of the transaction's, under a serial of this store.
func (t *Txn) takeSegment(ctx context.Context, depot Depot, files []File, p *replayer, g *storedSegment) (err error) {
	s, theirs := t.store, g.serial
	g.serial = s.lastSerial.Add(1)
	if g.Segment == nil {
		at := slices.IndexFunc(files, func(f File) bool { return f.Serial == theirs })
		if at < 0 {
			return errors.New("it names a file that it does not have")
		}
		form := p.forms[theirs]
		if g.Segment, err = s.download(ctx, depot, files[at], s.segmentPath(g.serial, form), form, p.rows[theirs]); err != nil {
			return err
		}
		t.syncLater(func() error { return nil }) // The file is durable, and its name is not yet.
	}
	s.retain(g)
	t.segments = append(t.segments, g)
	return nil
}
