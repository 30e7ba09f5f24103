package changelog

import (
	"context"
	"strconv"
	"time"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
)

// Boundary is a record of a transaction topic: the BEGIN or the END of a source transaction.
type Boundary struct {
	Offset int64
	Stamp
	// Name is the id as the record spells it, and Time that of the commit in Unix milliseconds, or 0.
	Name string
	Time int64
	Ends bool
	// Counts has, in an END, one for each table that the transaction changed.
	Counts []Count
}

// Count is how many events a transaction has for one of the source's tables.
type Count struct {
	Collection string
	Events     int64
}

// ReadBoundaries starts reading the transaction topic of a table. Its chunks have only Boundaries.
func (c *Cluster) ReadBoundaries(table *catalog.Table, from Position) (*Reader, error) {
	// Boundaries in Avro are read as the rows of this table, and then written as JSON.
	stand := &catalog.Table{Name: table.Name, Options: map[string]string{TopicOption: table.Options[format.TransactionTopicOption], FormatOption: "avro"}}
	if address, given := table.Options[format.SchemaRegistryOption]; given {
		stand.Options[format.SchemaRegistryOption] = address
	}
	for i, kind := range []types.Kind{types.Text, types.Text, types.Int8, types.JSONB} {
		stand.AddColumn(catalog.Column{Name: boundaryFields[i].Name, Type: kind.Type()})
	}
	avro, err := c.formatOf(stand)
	if err != nil {
		return nil, err
	}
	return c.start(stand, from, Reading{Transactional: true}, func() (*worker, error) {
		decoder, err := avro.NewDecoder(stand)
		return &worker{c.newUnpacker(), decoder, newBoundaryDecoder()}, err
	})
}

func (r *Reader) decodeBoundary(ctx context.Context, w *worker, record *format.Record, chunk *Chunk) error {
	if isTombstone(record) {
		return nil
	} else if record.Value[0] != 0 && record.Header("__value_schema_id") == nil {
		return w.boundaries.decode(record, chunk)
	}
	defer chunk.Reset()
	if err := r.decodePatiently(ctx, w, record, chunk); err != nil {
		return err
	}
	text := []byte("{")
	for i, v := range chunk.Rows.Columns {
		if v.Len() == 0 || v.IsNull(0) {
			continue
		} else if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(strconv.AppendQuote(text, boundaryFields[i].Name), ':')
		if value := codec.TextEncoder(v.Type, time.UTC)(nil, v, 0); v.Type == types.Text.Type() {
			text = strconv.AppendQuote(text, string(value))
		} else {
			text = append(text, value...)
		}
	}
	return w.boundaries.decode(&format.Record{Offset: record.Offset, Value: append(text, '}')}, chunk)
}

// boundaryDecoder reads boundaries for one goroutine.
type boundaryDecoder struct {
	scanner *wire.Scanner
	names   map[string]string // of collections, so that each is allocated once
	counts  []Count           // whose free part the next boundary takes
	text    []byte
}

var boundaryFields = []wire.Field{{Name: "status"}, {Name: "id"}, {Name: "ts_ms"}, {Name: "data_collections"}}

func newBoundaryDecoder() *boundaryDecoder {
	fields := append([]wire.Field{{Name: "schema", Steady: true}, {Name: "payload", Fields: boundaryFields}}, boundaryFields...)
	return &boundaryDecoder{scanner: wire.New(fields), names: map[string]string{}}
}

func (d *boundaryDecoder) decode(record *format.Record, chunk *Chunk) error {
	found, err := d.scanner.Scan(record.Value)
	if err != nil {
		return err
	}
	tokens := found.Tokens[2:]
	if found.Tokens[1].Kind != wire.Object {
		tokens = tokens[len(boundaryFields):]
	}
	field := func(i int) wire.Value { return tokens[i].In(record.Value) }
	status, id := string(d.textOf(field(0))), d.textOf(field(1))
	if status != "BEGIN" && status != "END" {
		return sqlerr.New(sqlerr.DataException, "the record is not the BEGIN or END of a transaction")
	}
	b := Boundary{Offset: record.Offset, Ends: status == "END"}
	if b.Stamp, err = parseStamp(id); err != nil {
		return err
	}
	if b.Ends {
		b.Name = string(id)
		b.Time, _ = field(2).Int64()
		if b.Counts, err = d.countsOf(field(3)); err != nil {
			return err
		}
	}
	chunk.Boundaries = append(chunk.Boundaries, b)
	return nil
}

// textOf returns nothing for what is not a string.
func (d *boundaryDecoder) textOf(value wire.Value) []byte {
	if !value.IsString() {
		return nil
	}
	text, _ := value.Text(&d.text)
	return text
}

func (d *boundaryDecoder) countsOf(list wire.Value) ([]Count, error) {
	const block, mostNames = 1024, 1 << 16
	if list.Kind != wire.Array {
		return nil, nil
	}
	if d.counts = d.counts[len(d.counts):]; cap(d.counts) < block/16 {
		d.counts = make([]Count, 0, block)
	}
	for element := range list.Elements() {
		var text []byte
		events, ok := int64(0), element.Kind == wire.Object
		if ok {
			text = d.textOf(element.Member("data_collection"))
			events, ok = element.Member("event_count").Int64()
		}
		if !ok || len(text) == 0 {
			return nil, sqlerr.New(sqlerr.DataException, "%s does not give a data_collection and its event_count", element)
		}
		name, known := d.names[string(text)]
		if !known {
			if name = string(text); len(d.names) < mostNames {
				d.names[name] = name
			}
		}
		d.counts = append(d.counts, Count{name, events})
	}
	return d.counts, nil
}
