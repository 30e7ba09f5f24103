package jsonrow

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/types"
)

// PostgreSQL does not log a large value that an update leaves alone, and Debezium sends this in its place,
// dressed as the column's type.
const (
	unavailable     = "__debezium_unavailable_value"
	unavailableUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
)

// PlaceholderFor returns the JSON that stands for an unchanged value of a type, or nil if none does.
func PlaceholderFor(t types.Type, binary format.BinaryMode) []byte {
	text := unavailable
	switch t.Kind {
	case types.Text, types.Varchar, types.Char, types.JSON, types.JSONB:
	case types.Bytea:
		if text = base64.StdEncoding.EncodeToString([]byte(unavailable)); binary == format.BinaryHex {
			text = hex.EncodeToString([]byte(unavailable))
		}
	case types.UUID:
		if text = unavailableUUID; !t.IsArray {
			return nil
		}
	case types.Int2, types.Int4, types.Int8, types.Date:
		if !t.IsArray {
			return nil
		}
		return []byte(strings.ReplaceAll(fmt.Sprintf("%d", []byte(unavailable)), " ", ","))
	default:
		return nil
	}
	if t.IsArray {
		return []byte("[" + strconv.Quote(text) + "]")
	}
	return []byte(strconv.Quote(text))
}

func (c *converter) isPlaceholder(v jsonscan.Value) bool {
	if v.Kind != jsonscan.Array {
		return bytes.Equal(v.Raw, c.placeholder)
	}
	rest := c.placeholder
	for _, b := range v.Raw {
		if len(rest) > 0 && b == rest[0] {
			rest = rest[1:]
		} else if b > ' ' {
			return false
		}
	}
	return true
}
