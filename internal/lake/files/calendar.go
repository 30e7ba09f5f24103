package files

// Hive, and Spark before 3.0 or in its legacy mode, count the days before 15 October 1582 in the Julian calendar, and
// their files say so. Such a day is read as the one that has the same date in SQL's calendar, which is Gregorian
// throughout. Paimon and Iceberg always count Gregorian days, whatever their files say.

import (
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

// firstGregorianDay is 15 October 1582, in days from 1970.
const firstGregorianDay = -141427

func countsJulianDays(file datafile.File, t types.Type) bool {
	return file.IsJulian() && (t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.TimestampTZ)
}

// julianShift returns the days to add to one that was counted in the Julian calendar.
func julianShift(day int64) int64 {
	if day >= firstGregorianDay {
		return 0
	}
	// Days are counted from 1 March 4801 BC, so that a leap day ends its year.
	const fromMarch, firstYear = 2440588 + 32082, -4800
	days := max(day+fromMarch, 0)
	year := (4*days + 3) / 1461
	date := time.Date(int(firstYear+year), time.March, 1+int(days-1461*year/4), 0, 0, 0, 0, time.UTC)
	return date.Unix()/(datetime.Day/datetime.Second) - (days - fromMarch)
}

// appendGregorian appends dates or timestamps, or arrays of them.
func appendGregorian(dst, src *column.Vector) error {
	values := dst
	if dst.Type.IsArray {
		values = dst.Elems
	}
	first := values.Len()
	dst.AppendRange(src, 0, src.Len())
	if values.Type.Kind == types.Date {
		for i, day := range column.Values[int32](values)[first:] {
			column.Values[int32](values)[first+i] += int32(julianShift(int64(day)))
		}
		return nil
	}
	for i, micros := range column.Values[int64](values)[first:] {
		if micros < 0 {
			column.Values[int64](values)[first+i] += julianShift((micros+1)/datetime.Day-1) * datetime.Day
		}
	}
	return nil
}

// gregorianZones returns nil if a zone may hold a day that appendGregorian moves.
func gregorianZones(zones *datafile.Zones) *datafile.Zones {
	if zones == nil || zones.Bounds.Min.Type.IsArray {
		return nil
	}
	least := zones.Bounds.Min
	if least.HasNulls() || least.Type.Kind == types.Date && slices.Min(column.Values[int32](least)) < firstGregorianDay ||
		least.Type.Kind != types.Date && slices.Min(column.Values[int64](least)) < firstGregorianDay*datetime.Day {
		return nil
	}
	return zones
}
