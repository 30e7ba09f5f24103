package pgwire

import (
	"bytes"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/copydata"
)

// CopyIn asks the client for COPY data, and returns it as a stream.
func (c *conn) CopyIn(binary bool, columns int) (io.ReadCloser, error) {
	format, formats := copyFormats(binary, columns)
	c.send(&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: formats})
	return &copyReader{conn: c}, c.flush()
}

// CopyOut sends the rows that produce gives to Rows as COPY data.
func (c *conn) CopyOut(encoder *copydata.Encoder, produce func() error) error {
	format, formats := copyFormats(encoder.Binary(), encoder.Columns())
	c.send(&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: formats})
	// Clients read binary data a message at a time, and expect its header in the message of the first row.
	if c.rows.copying, c.rows.header = encoder, encoder.Header(); !encoder.Binary() {
		c.sendCopyData(nil)
	}
	if err := produce(); err != nil {
		return err
	}
	c.sendCopyData(encoder.Trailer())
	c.sendEmpty('c')
	return nil
}

// sendCopyData sends data after the header, if that has not yet gone.
func (c *conn) sendCopyData(data []byte) {
	if data, c.rows.header = append(c.rows.header, data...), nil; len(data) > 0 {
		c.send(&pgproto3.CopyData{Data: data})
	}
}

func copyFormats(binary bool, columns int) (overall byte, each []uint16) {
	if binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}

// maxCopyMessage is the protocol's own limit, since CopyData is streamed and never held whole.
const maxCopyMessage = 1 << 30

// copyReader joins the bodies of CopyData messages, and ends at CopyDone.
type copyReader struct {
	conn *conn
	left int // the bytes of the present message that are yet to be read
	end  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	r.conn.wait(0)
	defer r.conn.resume()
	for r.left == 0 && r.end == nil {
		r.end = r.nextMessage()
	}
	if r.end != nil {
		return 0, r.end
	}
	n, err := r.conn.in.Read(p[:min(len(p), r.left)])
	if r.left -= n; err != nil {
		r.end = r.lose(err)
	}
	return n, r.end
}

// Close drops what is left of the present message, so that the next one can be read.
func (r *copyReader) Close() error {
	r.conn.wait(0)
	defer r.conn.resume()
	_, err := r.conn.in.Discard(r.left)
	r.conn.lose(err)
	return nil
}

func (r *copyReader) nextMessage() error {
	in := r.conn.in
	kind, err := in.ReadByte()
	var body []byte
	switch {
	case err != nil:
	case kind == 'd':
		r.left, err = in.length(maxCopyMessage)
	default:
		body, err = in.packet(maxErrorText)
	}
	switch {
	case err != nil:
		return r.lose(err)
	case kind == 'd', kind == 'H', kind == 'S':
		return nil
	case kind == 'c':
		return io.EOF
	case kind == 'f':
		return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", bytes.TrimSuffix(body, []byte{0}))
	}
	return r.lose(violation("unexpected message type 0x%02X during COPY from stdin", kind))
}

// lose ends the connection, and returns an error that cannot be taken for the end of the data.
func (r *copyReader) lose(err error) error {
	r.conn.lose(err)
	return sqlerr.New(sqlerr.ConnectionFailure, "lost the client during COPY: %v", err)
}
