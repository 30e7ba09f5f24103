package codec

import (
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/bitmap"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// parseBitmap reads a roaringbitmap that is written as a bytea or as an array of integers.
func parseBitmap(dst *column.Vector, text string) error {
	if strings.HasPrefix(text, `\x`) {
		data := column.New(types.Bytea.Type())
		if err := parseBytea(data, text); err != nil {
			return err
		}
		return addBitmap(dst, data.Bytes(0))
	}
	list := column.New(types.Int4.Array())
	if err := ParseText(list, text, time.UTC); err != nil {
		return err
	}
	set := roaring.New()
	for i, member := range column.Values[int32](list.Elems) {
		if list.Elems.IsNull(i) {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "a roaring bitmap cannot hold NULL")
		}
		set.Add(uint32(member))
	}
	return bitmap.Append(dst, set)
}

func addBitmap(dst *column.Vector, data []byte) error {
	set, err := bitmap.Check(data)
	if err != nil {
		return err
	}
	return bitmap.Append(dst, set)
}
