package paimon

import (
	"context"
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
)

// pieceCursor reads a column from blob or vector files. A row's value is in the newest file that covers it and does
// not say that it is unchanged.
type pieceCursor struct {
	ctx    context.Context
	field  *field
	pieces []*piece
	rows   []int64
}

// piece is a file that covers a run from the position first. It is opened when it is needed.
type piece struct {
	file   *file
	first  int64
	blobs  *blobFile
	values datafile.Cursor
}

func (c *pieceCursor) Read(dst *column.Vector, first int64, n int) error {
	return c.Gather(dst, appendRange(nil, first, n))
}

func (c *pieceCursor) Gather(dst *column.Vector, rows []int64) error {
	for len(rows) > 0 {
		p, end, err := c.find(rows[0])
		if err != nil {
			return err
		}
		if p == nil {
			dst.AppendNull()
			rows = rows[1:]
			continue
		}
		for c.rows = c.rows[:0]; len(rows) > 0 && rows[0] < end && p.holds(rows[0]); rows = rows[1:] {
			c.rows = append(c.rows, rows[0]-p.first)
		}
		if p.blobs != nil {
			err = p.blobs.gather(c.ctx, dst, c.rows, p.file.view.schema.enabled("blob-as-descriptor"))
		} else {
			err = p.values.Gather(dst, c.rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// find returns the piece that has a row's value, if any, and the position at which another may take over.
func (c *pieceCursor) find(row int64) (found *piece, end int64, err error) {
	end = math.MaxInt64
	for _, p := range c.pieces {
		switch {
		case row < p.first:
			end = min(end, p.first)
			continue
		case row >= p.first+p.file.Rows:
			p.close()
			continue
		case p.blobs != nil || p.values != nil:
		case p.file.isBlob():
			p.blobs, err = p.file.openBlobs(c.ctx)
		default:
			p.values, err = p.file.column(c.ctx, c.field)
		}
		if err != nil || p.holds(row) {
			return p, min(end, p.first+p.file.Rows), err
		}
		end = row + 1
	}
	return nil, end, nil
}

func (p *piece) holds(row int64) bool {
	return p.blobs == nil || p.blobs.lengths[row-p.first] != unchangedBlob
}

func (p *piece) close() {
	if p.values != nil {
		p.values.Close()
	}
	p.blobs, p.values = nil, nil
}

func (c *pieceCursor) Close() {
	for _, p := range c.pieces {
		p.close()
	}
}
