package copydata

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"time"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// maxQuoted is the most bytes of a line or value that an error repeats.
const maxQuoted = 100

// Reader turns COPY data into batches. It parses chunks on all cores, and delivers them in order.
type Reader struct {
	Format *Format
	// Table is the name that errors give.
	Table string
	Types []types.Type
	Zone  *time.Location
	// Now is the time that "now" and "today" stand for, as a timestamptz.
	Now    int64
	Notice func(*sqlerr.Error)
	Memory *memory.Budget
	// Defaults flags the columns that have one, and Required says that some column cannot be NULL.
	Defaults []bool
	Required bool

	// place, if not nil, is Where for a file.
	place func(row int) string

	lines   int64 // in the chunks that have been delivered
	skipped int64
	// rowLines gives the line of each row of the batch that is being delivered, counted within its chunk.
	rowLines []int32
}

// Read gives emit the rows of the input, which it reads to its end unless it fails.
func (r *Reader) Read(ctx context.Context, input io.Reader, emit func(*column.Batch) error) error {
	input = interruptible{ctx, input}
	source := &splitter{Format: r.Format, input: input, memory: r.Memory}
	var parsing []*chunk
	defer func() {
		for _, c := range parsing {
			<-c.parsed
		}
	}()
	var spare *chunk
	for ended := false; !ended && (!source.ended || len(parsing) > 0); {
		if !source.ended && len(parsing) <= runtime.GOMAXPROCS(0) {
			c, err := r.start(source, spare)
			if err != nil {
				return err
			}
			parsing, spare = append(parsing, c), nil
			continue
		}
		spare, parsing = parsing[0], parsing[1:]
		<-spare.parsed
		if err := r.deliver(spare, emit); err != nil {
			return err
		}
		ended = spare.ended
	}
	extra, err := io.Copy(io.Discard, input)
	if err == nil && r.Format.binary && (extra > 0 || len(parsing) > 0 && len(parsing[0].data) > 0) {
		return errAfterTrailer
	}
	if r.skipped == 1 {
		r.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "1 row was skipped due to data type incompatibility"))
	} else if r.skipped > 1 {
		r.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%d rows were skipped due to data type incompatibility", r.skipped))
	}
	return err
}

// interruptible is a stream that fails once its context has ended, however slowly data comes.
type interruptible struct {
	ctx   context.Context
	input io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.input.Read(p)
}

// Where names the line of a row of the batch that emit has.
func (r *Reader) Where(row int) string {
	if r.place != nil {
		return r.place(row)
	}
	return r.where(r.rowLines[row])
}

func (r *Reader) where(line int32) string {
	return fmt.Sprintf("COPY %s, line %d", r.Table, r.lines+int64(line))
}

// start reads the next chunk and begins to parse it, with the memory of c if that is not nil.
func (r *Reader) start(source *splitter, c *chunk) (_ *chunk, err error) {
	if c == nil {
		c = &chunk{Format: r.Format, zone: r.Zone, now: r.Now, batch: column.NewBatch(r.Types), parsed: make(chan struct{}, 1)}
	}
	first := !source.begun
	if c.data, err = source.next(c.data); err != nil {
		return nil, err
	}
	go c.parse(first)
	return c, nil
}

// deliver emits the rows of a chunk, and then reports the flaw that stopped its parsing, if any.
func (r *Reader) deliver(c *chunk, emit func(*column.Batch) error) error {
	for lo := 0; lo < c.batch.Rows; lo += column.BatchRows {
		hi := min(lo+column.BatchRows, c.batch.Rows)
		r.rowLines = c.rowLines[lo:hi]
		if err := emit(c.batch.Slice(lo, hi)); err != nil {
			return err
		}
	}
	r.skipped += int64(c.skipped)
	for _, f := range c.skippedFlaws {
		r.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, `skipping row due to data type incompatibility at line %d for column "%s"%s`,
			r.lines+int64(f.line), f.column, f.text))
	}
	if f := c.flaw; f != nil {
		where := r.where(f.line)
		if f.column != "" {
			where += ", column " + f.column
		}
		err := sqlerr.From(f.err).WithWhere("%s%s", where, f.text)
		if r.Format.csv && r.Format.kind == "" && f.column != "" && r.lines > 0 {
			return err.WithHint("FORMAT auto also reads dates with the day first, and decimal commas.")
		}
		return err
	}
	r.lines += int64(c.line)
	return nil
}

// flaw is an error in the data, and its place within a chunk.
type flaw struct {
	err    error
	line   int32
	column string
	// text is empty, or a colon and the line or value in quotes.
	text string
}

func quoted(text []byte) string {
	if len(text) <= maxQuoted {
		return `: "` + string(text) + `"`
	}
	end := maxQuoted
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return `: "` + string(text[:end]) + `..."`
}
