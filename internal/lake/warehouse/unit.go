package warehouse

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// describedUnit translates between a description's columns and a snapshot's fields.
type describedUnit struct {
	lake.Unit
	*View
}

// sameType returns the field of a column, or nil unless it is there with the described type.
func (v *View) sameType(id catalog.ColumnID) *lake.Field {
	if field := v.fields[id]; field != nil && field.Unsupported == "" && field.Type == v.Described.Column(id).Type {
		return field
	}
	return nil
}

// cast gives a field's values the type of the column that stands for it.
func (v *View) cast(id catalog.ColumnID, values *column.Vector) (*column.Vector, error) {
	if v.sameType(id) != nil {
		return values, nil
	}
	c := v.Described.Column(id)
	converted := column.New(c.Type)
	if err := datafile.Convert(converted, values); err != nil {
		return nil, sqlerr.Prefix(err, "column %q has changed from %s to %s", c.Name, c.Type, v.fields[id].Type).
			WithHint("Define the view or dynamic table again, and it takes the new type.")
	}
	return converted, nil
}

func (v *View) castAll(columns []catalog.ColumnID, rows *column.Batch) (_ *column.Batch, err error) {
	cast := &column.Batch{Columns: make([]*column.Vector, len(columns)), Rows: rows.Rows}
	for i, id := range columns {
		if cast.Columns[i], err = v.cast(id, rows.Columns[i]); err != nil {
			return nil, err
		}
	}
	return cast, nil
}

func (u describedUnit) Bounds(id catalog.ColumnID) *scan.Bounds {
	if field := u.sameType(id); field != nil {
		return u.Unit.Bounds(field.ID)
	}
	return nil
}

// passing is the error of a callback, on its way up through a format's code. It is not the lake's to be named for.
type passing struct{ err error }

func (p *passing) keep(err error) error {
	if err != nil {
		p.err = err
	}
	return err
}

func (p *passing) or(s *source, err error) error {
	if p.err != nil {
		return p.err
	}
	return s.located(err)
}

func (u describedUnit) Splits(ctx context.Context, need scan.Need, parts int) ([]scan.Split, error) {
	own, err := u.fieldNeed(need)
	if err != nil {
		return nil, err
	}
	splits, err := u.Unit.Splits(ctx, own, parts)
	for i, split := range splits {
		splits[i] = func(ctx context.Context, visit func(scan.Granule) error) error {
			var visits passing
			granule := &describedGranule{view: u.View}
			err := split(ctx, func(g scan.Granule) error {
				granule.Granule = g
				clear(granule.read)
				return visits.keep(visit(granule))
			})
			return visits.or(u.source, err)
		}
	}
	return splits, u.source.located(err)
}

func (v *View) fieldNeed(need scan.Need) (own scan.Need, err error) {
	ids, err := v.fieldIDs(need.Columns)
	own.Columns = distinct(ids)
	for _, id := range need.Filtered {
		if field := v.sameType(id); field != nil {
			own.Filtered = append(own.Filtered, field.ID)
		}
	}
	if need.Prune != nil {
		own.Prune = func(n int, bounds func(catalog.ColumnID) *scan.Bounds) []uint32 {
			return need.Prune(n, func(id catalog.ColumnID) *scan.Bounds {
				if field := v.sameType(id); field != nil {
					return bounds(field.ID)
				}
				return nil
			})
		}
	}
	return own, err
}

func distinct(ids []catalog.ColumnID) (kept []catalog.ColumnID) {
	seen := map[catalog.ColumnID]bool{}
	for _, id := range ids {
		if !seen[id] {
			kept, seen[id] = append(kept, id), true
		}
	}
	return kept
}

type describedGranule struct {
	scan.Granule
	view *View
	// read has the fields read so far, since two columns may stand for one.
	read map[catalog.ColumnID]*column.Vector
}

func (g *describedGranule) Read(id catalog.ColumnID) (values *column.Vector, err error) {
	field := g.view.fields[id].ID
	if values = g.read[field]; values == nil {
		if values, err = g.Granule.Read(field); err != nil {
			return nil, g.view.source.located(err)
		}
		if g.read == nil {
			g.read = map[catalog.ColumnID]*column.Vector{}
		}
		g.read[field] = values
	}
	values, err = g.view.cast(id, values)
	return values, g.view.source.located(err)
}

// Changes puts before the unit's own state a hash of what the columns stand for, and starts afresh if that differs.
func (u describedUnit) Changes(ctx context.Context, state []byte, columns []catalog.ColumnID, sink lake.Sink) ([]byte, error) {
	ids, err := u.fieldIDs(columns)
	if err != nil {
		return nil, err
	}
	meaning := []byte(u.Identity)
	for _, id := range columns {
		meaning = fmt.Appendf(meaning, "\x00%d %s", u.fields[id].ID, u.fields[id].Type)
	}
	stamp := binary.BigEndian.AppendUint64(nil, xxh3.Hash(meaning))
	own, same := bytes.CutPrefix(state, stamp)
	if !same {
		if own = nil; state != nil {
			if err := sink.Clear(); err != nil {
				return nil, err
			}
		}
	}
	casting := &castingSink{sink: sink, view: u.View, columns: columns}
	if own, err = u.Unit.Changes(ctx, own, ids, casting); err != nil {
		return nil, casting.or(u.source, err)
	}
	return append(stamp, own...), nil
}

type castingSink struct {
	passing
	sink    lake.Sink
	view    *View
	columns []catalog.ColumnID
}

func (s *castingSink) Clear() error { return s.keep(s.sink.Clear()) }

func (s *castingSink) Remove(locators *column.Vector) error { return s.keep(s.sink.Remove(locators)) }

func (s *castingSink) Put(locators *column.Vector, rows *column.Batch) error {
	rows, err := s.view.castAll(s.columns, rows)
	if err != nil {
		return err
	}
	return s.keep(s.sink.Put(locators, rows))
}

func (u describedUnit) Fetch(ctx context.Context, locators [][]byte, columns []catalog.ColumnID, dst *column.Batch) error {
	ids, err := u.fieldIDs(columns)
	if err != nil {
		return err
	}
	rows, direct := new(column.Batch), true
	for _, id := range columns {
		rows.Columns, direct = append(rows.Columns, column.New(u.fields[id].Type)), direct && u.sameType(id) != nil
	}
	if direct {
		return u.source.located(u.Unit.Fetch(ctx, locators, ids, dst))
	}
	if err = u.Unit.Fetch(ctx, locators, ids, rows); err == nil {
		if rows, err = u.castAll(columns, rows); err == nil {
			dst.AppendBatch(rows)
		}
	}
	return u.source.located(err)
}
