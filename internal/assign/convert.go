package assign

import (
	"cmp"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// Converter appends the values of one field, in JSON or Avro, to one column. It is for one goroutine.
type Converter struct {
	append appender
	Options
	// field is the resolved schema, or nil.
	field *schema.Node
	// scale is that of decimals that come as coefficients, if hasScale.
	scale    int32
	hasScale bool
	items    *Converter
	// placeholder is the JSON that stands for a value that an update did not change.
	placeholder  []byte
	text, nested []byte
	floats       []float32
}

type appender func(c *Converter, dst *column.Vector, v wire.Value) error

// NewConverter returns a converter to a type. The field's schema, which may be nil, overrides the options.
func NewConverter(t types.Type, options Options, field *schema.Node) *Converter {
	c := &Converter{append: appenderFor(t), Options: options, field: field.Resolved()}
	c.scale, c.hasScale = int32(t.Scale), t.HasMod || t.Kind != types.Numeric && !IsFloat(t)
	c.Zone = cmp.Or(c.Zone, time.UTC)
	if !c.Connect && c.Decimal == 0 {
		c.Decimal = DecimalDigits
	}
	switch {
	case c.field != nil && c.field.Type == schema.Union:
		c.append = branchAppender(t, options, c.field)
	case t.IsArray:
		var items *schema.Node
		if c.field != nil {
			items = c.field.Items
		}
		c.items = NewConverter(t.Elem(), options, items)
		c.Binary = c.items.Binary
	case c.field != nil:
		c.follow(t)
	case c.Binary == 0:
		c.Binary = BinaryBase64
	}
	c.placeholder = PlaceholderFor(t, c.Binary)
	return c
}

// Append appends a value that is neither null nor absent.
func (c *Converter) Append(dst *column.Vector, v wire.Value) error { return c.append(c, dst, v) }

func appenderFor(t types.Type) appender {
	switch {
	case t.IsArray:
		return (*Converter).appendArray
	case IsNumber(t):
		return (*Converter).appendNumber
	case IsString(t):
		return (*Converter).appendString
	case isTime(t):
		return (*Converter).appendTime
	}
	switch t.Kind {
	case types.Bool:
		return (*Converter).appendBool
	case types.Date:
		return (*Converter).appendDate
	case types.Bytea:
		return (*Converter).appendBytes
	case types.JSON, types.JSONB:
		return (*Converter).appendJSON
	case types.Vector:
		return (*Converter).appendEmbedding
	case types.UUID:
		return (*Converter).appendUUID
	}
	return (*Converter).appendParsed
}

func isTime(t types.Type) bool { return IsTimestamp(t) || t.Is(types.Time) || t.Is(types.Interval) }

// follow takes what a schema says of a scalar, and refuses a column that would get the wrong meaning.
func (c *Converter) follow(t types.Type) {
	field := c.field
	c.Connect = c.Connect || field.Meaning == schema.Document || field.Meaning == schema.Day
	c.Decimal, c.TimeUnit = DecimalDigits, cmp.Or(field.Unit, c.TimeUnit)
	if field.Type == schema.Bytes || field.Type == schema.Fixed {
		c.Binary = BinaryBase64
	}
	suits := IsNumber(t)
	switch field.Meaning {
	case schema.Itself, schema.Document:
		suits = true
	case schema.Coefficient:
		c.append, c.Decimal, c.scale, c.hasScale = (*Converter).appendNumber, DecimalBase64, field.Scale, field.HasScale
		suits = suits || IsString(t)
	case schema.Day:
		if suits = suits || t.Kind == types.Date; IsTimestamp(t) {
			c.TimeUnit, suits = 24*time.Hour, true
		}
	case schema.Instant:
		suits = suits || IsTimestamp(t)
	case schema.Clock, schema.Duration:
		suits = suits || t.Kind == types.Time || t.Kind == types.Interval
	case schema.Period:
		c.append, suits = (*Converter).appendPeriod, t.Kind == types.Interval
	case schema.Bits:
		if suits = suits || IsString(t) || t.Kind == types.Bytea; t.Kind != types.Bytea {
			c.append = (*Converter).appendBits
		}
	case schema.Choice, schema.Choices:
		if IsString(t) {
			c.append, suits = (*Converter).appendChoice, true
		}
	}
	switch {
	case !suits:
		c.append = func(*Converter, *column.Vector, wire.Value) error {
			return sqlerr.New(sqlerr.DatatypeMismatch, "the field is a %s, which type %s cannot hold", field.ShortName(), t)
		}
	case mayRound(field, t):
		c.append = exactly(c.append, t)
	}
}

// mayRound reports whether a field can have more digits after the point than a column keeps.
func mayRound(field *schema.Node, t types.Type) bool {
	switch {
	case !t.HasMod || field.Type == schema.Float || field.Type == schema.Double || types.Widens(field.ColumnType(), t):
		return false
	case t.Kind == types.Numeric:
		return !field.HasScale || field.Scale > int32(t.Scale)
	}
	return isTime(t)
}

// exactly returns an appender that fails where the column's scale or precision would change a value.
func exactly(appendValue appender, t types.Type) appender {
	exact := column.New(t.Base())
	return func(c *Converter, dst *column.Vector, v wire.Value) error {
		exact.Reset()
		if err := cmp.Or(appendValue(c, dst, v), appendValue(c, exact, v)); err != nil {
			return err
		} else if exact.IsNull(0) || column.Compare(exact, 0, dst, dst.Len()-1) == 0 {
			return nil
		}
		return sqlerr.New(sqlerr.DatatypeMismatch, "the value has more digits than type %s keeps", t).
			WithHint("ALTER TABLE ... ALTER COLUMN ... TYPE widens the column.")
	}
}

// branchAppender converts each type of an Avro union in its own way.
func branchAppender(t types.Type, options Options, union *schema.Node) appender {
	var branches []*Converter
	for _, branch := range union.Branches {
		branches = append(branches, NewConverter(t, options, branch))
	}
	return func(_ *Converter, dst *column.Vector, v wire.Value) error {
		i := 0
		if v.Kind == wire.Packed {
			v, i = v.Branch(union)
		}
		return branches[i].Append(dst, v)
	}
}

// asJSON returns any value as JSON. It is valid until the next call.
func (c *Converter) asJSON(v wire.Value) wire.Value {
	if v.Kind <= wire.Object {
		return v
	}
	c.nested = v.AppendJSON(c.nested[:0], c.field)
	v, _ = wire.Parse(c.nested)
	return v
}
