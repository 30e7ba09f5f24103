package types

// PostgreSQL packs a type's modifiers into one int32. Lengths count a 4-byte header, a numeric's scale
// is 11 signed bits under its precision, and an interval's upper half is a mask of its fields.
const (
	lengthHeader   = 4
	scaleMask      = 0x7ff
	scaleSign      = 0x400
	intervalFields = 0x7fff << 16
)

// Typmod returns the modifiers as PostgreSQL sends them, -1 for none.
func (t Type) Typmod() int32 {
	if !t.HasMod {
		return -1
	}
	switch t.Kind {
	case Numeric:
		return (t.Precision<<16 | int32(t.Scale)&scaleMask) + lengthHeader
	case Varchar, Char:
		return t.Precision + lengthHeader
	case Interval:
		return intervalFields | t.Precision
	default:
		return t.Precision
	}
}

// WithTypmod is the inverse of Typmod.
func (t Type) WithTypmod(typmod int32) Type {
	if typmod < 0 {
		return t.Base()
	}
	switch t.Kind {
	case Numeric:
		packed := int(typmod - lengthHeader)
		return t.WithMod(packed>>16, packed&scaleMask^scaleSign-scaleSign)
	case Varchar, Char:
		return t.WithMod(int(typmod-lengthHeader), 0)
	case Time, Timestamp, TimestampTZ, Interval, Vector:
		return t.WithMod(int(typmod&0xffff), 0)
	default:
		return t.Base()
	}
}
