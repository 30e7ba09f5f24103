package assign

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
)

// PostgreSQL does not log a large value that an update leaves alone, and Debezium sends this in its place,
// dressed as the column's type.
const (
	unavailable     = "__debezium_unavailable_value"
	unavailableUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
	unavailableMap  = `{"` + unavailable + `":"` + unavailable + `"}`
	// longestPlaceholder leaves room for spaces between the numbers of an array.
	longestPlaceholder = 512
)

// PlaceholderFor returns the JSON that stands for an unchanged value of a type, or nil if none does.
func PlaceholderFor(t types.Type, binary BinaryMode) []byte {
	text := unavailable
	switch t.Kind {
	case types.Text, types.Varchar, types.Char, types.JSON, types.JSONB:
	case types.Bytea:
		if text = base64.StdEncoding.EncodeToString([]byte(unavailable)); binary == BinaryHex {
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

// IsPlaceholder reports whether a value stands for one that an update did not change.
func (c *Converter) IsPlaceholder(v wire.Value) bool {
	return c.placeholder != nil && len(v.Raw) >= len(unavailable) && len(v.Raw) <= longestPlaceholder && c.matchPlaceholder(v)
}

func (c *Converter) matchPlaceholder(v wire.Value) bool {
	switch v.Kind {
	case wire.Bytes:
		return string(v.Raw) == unavailable
	case wire.Packed:
		v = c.asJSON(v)
	}
	if v.Kind != wire.Array {
		content := v.Content()
		return len(content) == len(c.placeholder)-2 && bytes.Equal(content, c.placeholder[1:len(c.placeholder)-1]) ||
			c.placeholder[0] == '"' && string(content) == unavailable ||
			len(v.Raw) >= len(unavailableMap) && isMapPlaceholder(v)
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

// isMapPlaceholder knows that of hstore, which comes as an object or as a string that holds one.
func isMapPlaceholder(v wire.Value) bool {
	text := v.Raw
	if v.IsString() {
		text = v.Content()
	}
	return text[0] == '{' && bytes.Contains(text, []byte(unavailable)) &&
		strings.NewReplacer(`\`, "", " ", "").Replace(string(text)) == unavailableMap
}
