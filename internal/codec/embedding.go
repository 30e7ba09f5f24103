package codec

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// pgvector's type is written [1,2,3]. Its binary format is a 16-bit count, 16 zero bits, and the elements.

// commonDimensions is how many elements the parsers hold without allocating.
const commonDimensions = 1536

// AddEmbedding appends a value to a column of type vector, unless the type does not allow it.
func AddEmbedding(dst *column.Vector, values []float32) error {
	if err := checkDimensions(dst.Type, len(values)); err != nil {
		return err
	}
	if err := CheckFinite(values); err != nil {
		return err
	}
	dst.AppendFloats(values)
	return nil
}

// CheckFinite returns an error if an element of a vector is NaN or infinite.
func CheckFinite(values []float32) error {
	const exponent = 0xff << 23
	for _, f := range values {
		if math.Float32bits(f)&exponent != exponent {
			continue
		}
		if math.IsNaN(float64(f)) {
			return sqlerr.New(sqlerr.DataException, "NaN not allowed in vector")
		}
		return sqlerr.New(sqlerr.DataException, "infinite value not allowed in vector")
	}
	return nil
}

func checkDimensions(t types.Type, n int) error {
	switch {
	case n < 1:
		return sqlerr.New(sqlerr.DataException, "vector must have at least 1 dimension")
	case n > types.MaxDimensions:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "vector cannot have more than %d dimensions", types.MaxDimensions)
	case t.HasMod && n != int(t.Precision):
		return sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", t.Precision, n)
	}
	return nil
}

func parseEmbedding(dst *column.Vector, text string) error {
	rest, opened := strings.CutPrefix(strings.TrimLeft(text, spaces), "[")
	if !opened {
		return sqlerr.From(syntaxError(types.Vector, text)).WithDetail(`Vector contents must start with "[".`)
	}
	values := make([]float32, 0, commonDimensions)
	for closed := strings.HasPrefix(strings.TrimLeft(rest, spaces), "]"); !closed && len(values) <= types.MaxDimensions; {
		end := 0
		for end < len(rest) && rest[end] != ',' && rest[end] != ']' {
			end++
		}
		word := rest[:end]
		value, err := strconv.ParseFloat(word, 32)
		if err != nil {
			word = strings.Trim(word, spaces)
			value, err = strconv.ParseFloat(word, 32)
		}
		switch {
		case errors.Is(err, strconv.ErrRange):
			return sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type vector`, word)
		case err != nil || end == len(rest) || strings.IndexByte(word, '_') >= 0:
			return syntaxError(types.Vector, text)
		}
		values, closed, rest = append(values, float32(value)), rest[end] == ']', rest[end+1:]
		if closed && strings.TrimLeft(rest, spaces) != "" {
			return sqlerr.From(syntaxError(types.Vector, text)).WithDetail("Junk after closing right brace.")
		}
	}
	return AddEmbedding(dst, values)
}

func parseBinaryEmbedding(dst *column.Vector, data []byte) error {
	if len(data) < wordSize || len(data) != wordSize*(1+int(wire.Uint16(data))) {
		return binaryError("invalid vector data")
	}
	if unused := wire.Uint16(data[2:]); unused != 0 {
		return sqlerr.New(sqlerr.DataException, "expected unused to be 0, not %d", unused)
	}
	values := make([]float32, 0, commonDimensions)
	for at := wordSize; at < len(data); at += wordSize {
		values = append(values, math.Float32frombits(wire.Uint32(data[at:])))
	}
	return AddEmbedding(dst, values)
}

func appendEmbedding(buf []byte, v *column.Vector, row int) []byte {
	buf = append(buf, '[')
	for i, f := range v.Floats(row) {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = AppendFloat(buf, float64(f), 32)
	}
	return append(buf, ']')
}

func appendWireEmbedding(buf []byte, v *column.Vector, row int) []byte {
	values := v.Floats(row)
	buf = wire.AppendUint32(buf, uint32(len(values))<<16)
	for _, f := range values {
		buf = wire.AppendUint32(buf, math.Float32bits(f))
	}
	return buf
}
