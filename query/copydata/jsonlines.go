package copydata

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
)

// recordReader ends a stream at a record that is too long, or that there is no memory for.
type recordReader struct {
	input   io.Reader
	size    int // of the present record so far
	gauge   memory.Gauge
	refusal error
}

func (r *recordReader) Read(p []byte) (int, error) {
	if r.size >= maxRecord {
		r.refusal = errLongRecord
	} else {
		r.refusal = r.gauge.Reach(2*r.size, "a row of COPY data")
	}
	if r.refusal != nil {
		return 0, r.refusal
	}
	n, err := r.input.Read(p[:min(len(p), chunkSize)])
	r.size += n
	return n, err
}

// eachObject visits the objects of a file, which may be one to a line, spread over lines, or in one array. They count from 1.
func (f *rowFile) eachObject(ctx context.Context, visit func(number int64, object []byte) error) error {
	input := bufio.NewReaderSize(interruptible{ctx, f.text()}, chunkSize)
	start, _ := input.Peek(4096) // The decoder meets any error again.
	limited := &recordReader{input: input}
	decoder, inArray := json.NewDecoder(limited), bytes.HasPrefix(bytes.TrimSpace(start), []byte("["))
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return err
		}
	}
	var object json.RawMessage
	for number := int64(1); ; number++ {
		limited.size = 0
		var err error
		if inArray && !decoder.More() {
			if _, err = decoder.Token(); errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			inArray = false
		}
		if err == nil {
			err = decoder.Decode(&object)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case limited.refusal != nil:
			return sqlerr.Prefix(limited.refusal, "row %d", number)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return badFormat("row %d is not JSON: %v", number, err)
		case object[0] != '{':
			return badFormat("row %d is not a JSON object%s", number, quoted(object))
		}
		if err := visit(number, object); err != nil {
			return err
		}
	}
}

// fieldsOf returns the names that the objects of a file have among them, as far as a table could have columns.
func (f *rowFile) fieldsOf(ctx context.Context) (names []string, err error) {
	const most = 10_000
	seen := map[string]bool{}
	err = f.eachObject(ctx, func(_ int64, object []byte) error {
		for name := range (wire.Value{Kind: wire.Object, Raw: object}).Members() {
			if !seen[string(name.Raw)] && len(seen) < most {
				text, err := name.Text(new([]byte))
				if err != nil {
					return err
				}
				seen[string(name.Raw)], names = true, append(names, string(text))
			}
		}
		return nil
	})
	return names, err
}

func (r *Reader) converters() (converters []*assign.Converter) {
	for _, t := range r.Types {
		converters = append(converters, assign.NewConverter(t, assign.Options{Zone: r.Zone, TimeUnit: r.Format.timeUnit}, nil))
	}
	return converters
}

// loadJSON ends a batch wherever the columns that take their defaults change.
func (r *Reader) loadJSON(ctx context.Context, f *rowFile, emit Rows) error {
	names, err := f.fieldsOf(ctx)
	if err != nil {
		return err
	}
	// Rows may spell a name in different cases.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(r.Format.names, func(c string) bool { return findField([]string{name}, c) == 0 && names[findField(names, c)] != name })
	})
	sources, _, err := r.bindFields(f, names)
	if err != nil {
		return err
	}
	fields := make([]wire.Field, len(sources))
	for i, source := range sources {
		if fields[i].Name = r.Format.names[i]; source >= 0 {
			fields[i].Name = names[source]
		}
	}
	scanner, converters, rows := wire.New(fields), r.converters(), column.NewBatch(r.Types)
	absent, first := make([]bool, len(fields)), int64(1)
	r.place = func(row int) string { return fmt.Sprintf("COPY %s, row %d", r.Table, first+int64(row)) }
	flush := func() (err error) {
		if rows.Rows > 0 {
			err = emit(rows, absent)
		}
		first += int64(rows.Rows)
		rows.Reset()
		return err
	}
	err = f.eachObject(ctx, func(_ int64, object []byte) error {
		found, err := scanner.Scan(object)
		if err != nil {
			return sqlerr.From(err).WithWhere("%s", r.Where(rows.Rows))
		}
		for i, token := range found.Tokens {
			if lacks := token.Kind == wire.Absent && r.Defaults[i]; lacks != absent[i] {
				if err := flush(); err != nil {
					return err
				}
				absent[i] = lacks
			}
		}
		for i, token := range found.Tokens {
			if token.Kind <= wire.Null {
				rows.Columns[i].AppendNull()
			} else if err := converters[i].Append(rows.Columns[i], token.In(object)); err != nil {
				return r.inValue(err, rows.Rows, i)
			}
		}
		if rows.Rows++; rows.Rows == column.BatchRows || rows.Size() > 16*chunkSize {
			return flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}
