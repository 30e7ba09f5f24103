package wire

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// Float64 returns a Float.
func (v Value) Float64() float64 {
	if len(v.Raw) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(v.Raw)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(v.Raw))
}

// Coefficient returns the integer that bytes hold as big-endian two's complement.
func Coefficient(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && int8(data[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// AppendJSON appends the value as JSON: Avro's decimals as numbers, and its other bytes in base64. Only a Packed value
// needs its schema.
func (v Value) AppendJSON(dst []byte, n *schema.Node) []byte {
	const maxScale = 1000
	switch n = n.Resolved(); v.Kind {
	case Null:
		return append(dst, "null"...)
	case Flag:
		return strconv.AppendBool(dst, v.Raw[0] != 0)
	case Varint:
		number, _ := v.Int64()
		return strconv.AppendInt(dst, number, 10)
	case Float:
		f := v.Float64()
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return append(codec.AppendFloat(append(dst, '"'), f, 64), '"')
		}
		return codec.AppendFloat(dst, f, 8*len(v.Raw))
	case Text:
		return jsonb.AppendQuoted(dst, v.Raw)
	case Bytes:
		if n != nil && n.HasScale && n.Scale >= 0 && n.Scale <= maxScale && len(v.Raw) <= maxScale {
			return decimal.NewBig(Coefficient(v.Raw), n.Scale).Append(dst)
		}
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Raw), '"')
	case Packed:
		return v.appendPacked(dst, n)
	}
	return append(dst, v.Raw...)
}

func (v Value) appendPacked(dst []byte, n *schema.Node) []byte {
	switch n.Type {
	case schema.Enum:
		return jsonb.AppendQuoted(dst, []byte(v.Symbol(n)))
	case schema.Union:
		value, i := v.Branch(n)
		return value.AppendJSON(dst, n.Branches[i])
	}
	brackets, start := "{}", len(dst)
	if n.Type == schema.Array {
		brackets = "[]"
	}
	add := func(name []byte, item Token, of *schema.Node) bool {
		if dst = append(dst, ','); n.Type != schema.Array {
			dst = append(jsonb.AppendQuoted(dst, name), ':')
		}
		dst = item.In(v.Raw).AppendJSON(dst, of)
		return true
	}
	if n.Type != schema.Struct {
		avroBlocks(n, v.Raw, 0, 0, func(key, item Token) bool { return add(key.In(v.Raw).Raw, item, n.Items) })
	}
	at := 0
	for _, field := range n.Fields {
		var item Token
		item, at = avroValue(field.Node, v.Raw, at, 0)
		add([]byte(field.Name), item, field.Node)
	}
	if len(dst) == start {
		return append(dst, brackets...)
	}
	dst[start] = brackets[0]
	return append(dst, brackets[1])
}
