package iceberg

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// decode returns a value of the column from Iceberg's binary form, or nil if it is not one. A value that was written
// before its column was promoted shows that by its length.
func (c *tableColumn) decode(data []byte) *column.Vector {
	t := c.wanted.Type
	switch {
	case data == nil || c.wanted.Shape != datafile.Scalar || c.wanted.Unsupported != "" || c.Type.name == unknownType:
		return nil
	case t.Layout() == types.LayoutBytes:
		return column.FromBytes(t, []uint32{0, uint32(len(data))}, data, nil)
	case t.Kind == types.Bool && len(data) == 1:
		return column.Of(t, data[0] != 0)
	case t.Kind == types.Numeric && len(data) > 0:
		coefficient := new(big.Int).SetBytes(data)
		if data[0] >= 0x80 {
			coefficient.Sub(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		v := column.New(t)
		v.AppendDecimal(decimal.NewBig(coefficient, int32(t.Scale)))
		return v
	case len(data) == 4:
		bits := binary.LittleEndian.Uint32(data)
		if t.Kind == types.Timestamp {
			return c.fromInteger(min(max(int64(int32(bits)), -math.MaxInt64/datetime.Day), math.MaxInt64/datetime.Day) * datetime.Day)
		}
		return c.fromNumber(int64(int32(bits)), float64(math.Float32frombits(bits)))
	case len(data) == 8:
		bits := binary.LittleEndian.Uint64(data)
		if c.Type.inNanos() {
			return c.fromInteger(datetime.FloorDiv(int64(bits), 1000))
		}
		return c.fromNumber(int64(bits), math.Float64frombits(bits))
	}
	return nil
}

func (c *tableColumn) fromNumber(integer int64, float float64) *column.Vector {
	switch t := c.wanted.Type; t.Kind {
	case types.Float4:
		return column.Of(t, float32(float))
	case types.Float8:
		return column.Of(t, float)
	}
	return c.fromInteger(integer)
}

// fromInteger returns a value of a column that is held as an integer, or nil if it has no such value.
func (c *tableColumn) fromInteger(n int64) *column.Vector {
	switch t := c.wanted.Type; {
	case t.Kind == types.Date && !datetime.ValidDate(n), c.isTimestamp() && !datetime.ValidTimestamp(n):
	case t.Layout() == types.LayoutInt64:
		return column.Of(t, n)
	case t.Layout() == types.LayoutInt32 && n == int64(int32(n)):
		return column.Of(t, int32(n))
	}
	return nil
}

func (c *tableColumn) isTimestamp() bool {
	return c.wanted.Type.Is(types.Timestamp) || c.wanted.Type.Is(types.TimestampTZ)
}

// initialValue returns what the column holds in a file that lacks it.
func (c *tableColumn) initialValue() (*column.Vector, error) {
	if !c.hasDefault() {
		return column.Null(c.wanted.Type), nil
	}
	if c.wanted.Shape != datafile.Scalar {
		return nil, sqlerr.Unsupported("the initial default of the nested Iceberg column %q", c.Name)
	}
	text := string(c.Default)
	// iceberg-go writes dates and times as the integers that hold them, where the specification has text.
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && c.wanted.Type.Kind.Info().Category == 'D' {
		if v := c.decode(binary.LittleEndian.AppendUint64(nil, uint64(n))); v != nil {
			return v, nil
		}
	}
	if strings.HasPrefix(text, `"`) {
		if err := json.Unmarshal(c.Default, &text); err != nil {
			return nil, err
		}
	}
	if c.wanted.Type.Kind == types.Bytea {
		text = `\x` + text
	}
	if dot := strings.IndexByte(text, '.'); c.Type.inNanos() && dot >= 0 && len(text) > dot+7 {
		text = text[:dot+7] + strings.TrimLeft(text[dot+1:], "0123456789")
	}
	v := column.New(c.wanted.Type)
	if err := codec.ParseText(v, text, time.UTC); err != nil {
		return nil, sqlerr.Prefix(err, "the initial default of Iceberg column %q", c.Name)
	}
	return v, nil
}
