package files

import (
	"testing"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/types"
)

// The days are Julian day numbers less 2,440,588, which is that of 1 January 1970.
func TestJulianDaysKeepTheirDates(t *testing.T) {
	for day, want := range map[int32]string{
		1721424 - 2440588: "0001-01-01", 2086308 - 2440588: "1000-01-01", 2299160 - 2440588: "1582-10-04", 2299161 - 2440588: "1582-10-15", 0: "1970-01-01",
	} {
		date, noon := types.Date.Type(), types.Timestamp.Type()
		for given, text := range map[*column.Vector]string{column.Of(date, day): want, column.Of(noon, int64(day)*datetime.Day+datetime.Day/2): want + " 12:00:00"} {
			read := column.New(given.Type)
			err := appendGregorian(read, given)
			if got := string(codec.TextEncoder(read.Type, nil)(nil, read, 0)); err != nil || got != text {
				t.Errorf("day %d: got %s, %v, want %s", day, got, err, text)
			}
		}
	}
}
