package assign

import (
	"strconv"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

func (c *Converter) isList(v wire.Value) bool {
	return v.Kind == wire.Array || v.Kind == wire.Packed && c.field.Type == schema.Array
}

func (c *Converter) appendArray(dst *column.Vector, v wire.Value) error {
	if !c.isList(v) {
		return c.appendParsed(dst, v)
	}
	for item := range v.Items(c.field) {
		if item.Kind == wire.Null {
			dst.Elems.AppendNull()
		} else if err := c.items.Append(dst.Elems, item); err != nil {
			return err
		}
	}
	dst.EndList()
	return nil
}

func (c *Converter) appendEmbedding(dst *column.Vector, v wire.Value) error {
	if !c.isList(v) {
		if v = c.asJSON(v); v.Kind == wire.Object {
			return c.appendSparse(dst, v)
		}
		return c.appendParsed(dst, v)
	}
	c.floats = c.floats[:0]
	for item := range v.Items(c.field) {
		f, err := element(item)
		if err != nil {
			return err
		}
		c.floats = append(c.floats, f)
	}
	return codec.AddEmbedding(dst, c.floats)
}

func element(v wire.Value) (float32, error) {
	if v.Kind == wire.Float {
		return float32(v.Float64()), nil
	} else if !v.IsNumber() {
		return 0, notNumber(v)
	}
	f, err := strconv.ParseFloat(view(v.Raw), 32)
	if err != nil {
		return 0, outOfRange(v, types.Vector.Type())
	}
	return float32(f), nil
}

// appendSparse reads pgvector's sparsevec: {"dimensions": 5, "vector": [[1, 0.5]]}. Its pairs count from 1, and in
// Avro are records.
func (c *Converter) appendSparse(dst *column.Vector, v wire.Value) error {
	malformed := sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a sparse vector of at most %d dimensions", v, types.MaxDimensions)
	dimensions, ok := v.Member("dimensions").Int64()
	pairs := v.Member("vector")
	if !ok || dimensions < 1 || dimensions > types.MaxDimensions || pairs.Kind != wire.Array {
		return malformed
	}
	c.floats = append(c.floats[:0], make([]float32, dimensions)...)
	for pair := range pairs.Elements() {
		var key, value wire.Value
		switch pair.Kind {
		case wire.Object:
			key, value = pair.Member("key"), pair.Member("value")
		case wire.Array:
			for item := range pair.Elements() {
				key, value = value, item
			}
		}
		at, ok := key.Int64()
		f, err := element(value)
		if !ok || at < 1 || at > dimensions || err != nil {
			return malformed
		}
		c.floats[at-1] = f
	}
	return codec.AddEmbedding(dst, c.floats)
}
