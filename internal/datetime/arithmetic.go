package datetime

import (
	"cmp"
	"math"
	"math/bits"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

var (
	intervalInfinity         = types.IntervalValue{Months: math.MaxInt32, Days: math.MaxInt32, Micros: math.MaxInt64}
	intervalNegativeInfinity = types.IntervalValue{Months: math.MinInt32, Days: math.MinInt32, Micros: math.MinInt64}
)

// IntervalSign returns -1 or 1 for the infinite intervals, and 0 for the rest.
func IntervalSign(v types.IntervalValue) int {
	return infiniteSign(v, intervalNegativeInfinity, intervalInfinity)
}

// InfiniteInterval returns the infinity of the given sign. No sign, as when infinities cancel, is an error.
func InfiniteInterval(sign int) (types.IntervalValue, error) {
	if sign == 0 {
		return types.IntervalValue{}, ErrIntervalRange
	}
	return withSign(sign, intervalNegativeInfinity, intervalInfinity), nil
}

// Direction says whether an interval is shorter than, as long as, or longer than no time.
func Direction(v types.IntervalValue) int {
	days, clock := Split(v.Micros)
	return cmp.Or(cmp.Compare(int64(v.Months)*DaysPerMonth+int64(v.Days)+days, 0), cmp.Compare(clock, 0))
}

// Sum adds up an interval in wide parts, and remembers any overflow.
type Sum struct {
	Months, Days, Micros int64
	overflow             bool
}

// Add adds count * unit to one of the parts of s.
func (s *Sum) Add(part *int64, count, unit int64) {
	high, low := bits.Mul64(uint64(count), uint64(unit))
	product := int64(low)
	sum := *part + product
	signedHigh := int64(high) - count>>63&unit - unit>>63&count
	s.overflow = s.overflow || signedHigh != product>>63 || (sum^*part)&(sum^product) < 0
	*part = sum
}

// AddFloat adds the integer part of count to one of the parts of s.
func (s *Sum) AddFloat(part *int64, count float64) {
	if count >= math.MinInt64 && count < math.MaxInt64 {
		s.Add(part, int64(count), 1)
	} else {
		s.overflow = true
	}
}

// Interval returns the sum, if it is a finite interval.
func (s *Sum) Interval() (types.IntervalValue, error) {
	v := types.IntervalValue{Months: int32(s.Months), Days: int32(s.Days), Micros: s.Micros}
	if s.overflow || int64(v.Months) != s.Months || int64(v.Days) != s.Days || IntervalSign(v) != 0 {
		return types.IntervalValue{}, ErrIntervalRange
	}
	return v, nil
}

// AddIntervals returns a + b.
func AddIntervals(a, b types.IntervalValue) (types.IntervalValue, error) { return combine(a, b, 1) }

// SubtractIntervals returns a - b.
func SubtractIntervals(a, b types.IntervalValue) (types.IntervalValue, error) {
	return combine(a, b, -1)
}

// NegateInterval returns -v.
func NegateInterval(v types.IntervalValue) (types.IntervalValue, error) {
	return combine(types.IntervalValue{}, v, -1)
}

func combine(a, b types.IntervalValue, sign int64) (types.IntervalValue, error) {
	if aSign, bSign := IntervalSign(a), IntervalSign(b); aSign != 0 || bSign != 0 {
		return InfiniteInterval(aSign + int(sign)*bSign)
	}
	s := Sum{Months: int64(a.Months) + sign*int64(b.Months), Days: int64(a.Days) + sign*int64(b.Days), Micros: a.Micros}
	s.Add(&s.Micros, b.Micros, sign)
	return s.Interval()
}

// MultiplyInterval returns v * factor.
func MultiplyInterval(v types.IntervalValue, factor float64) (types.IntervalValue, error) {
	switch {
	case math.IsNaN(factor):
		return v, ErrIntervalRange
	case IntervalSign(v) != 0 || math.IsInf(factor, 0):
		return InfiniteInterval(Direction(v) * cmp.Compare(factor, 0))
	}
	return cascade(float64(v.Months)*factor, float64(v.Days)*factor, float64(v.Micros)*factor)
}

// DivideInterval returns v / divisor.
func DivideInterval(v types.IntervalValue, divisor float64) (types.IntervalValue, error) {
	switch {
	case divisor == 0:
		return v, sqlerr.New(sqlerr.DivisionByZero, "division by zero")
	case IntervalSign(v) != 0:
		return MultiplyInterval(v, 1/divisor)
	}
	return cascade(float64(v.Months)/divisor, float64(v.Days)/divisor, float64(v.Micros)/divisor)
}

// cascade moves the fraction of the months into the days, and that of the days into the time. Rounding
// to six places at each step keeps a third of a month at exactly ten days. The conversions to float64
// forbid fused operations, which would round differently on some processors.
func cascade(months, days, micros float64) (types.IntervalValue, error) {
	const secondsPerDay = float64(Day / Second)
	round := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	fraction := func(f float64) float64 { return f - math.Trunc(f) }
	monthDays := round(fraction(months) * DaysPerMonth)
	seconds := round((fraction(days) + monthDays - math.Trunc(monthDays)) * secondsPerDay)
	wholeDays := math.Trunc(seconds / secondsPerDay)
	var s Sum
	s.AddFloat(&s.Months, months)
	s.AddFloat(&s.Days, math.Trunc(days)+math.Trunc(monthDays)+wholeDays)
	s.AddFloat(&s.Micros, math.RoundToEven(micros+float64((seconds-wholeDays*secondsPerDay)*1e6)))
	return s.Interval()
}

// RoundInterval keeps precision digits of a second.
func RoundInterval(v types.IntervalValue, precision int32) (types.IntervalValue, error) {
	if IntervalSign(v) != 0 {
		return v, nil
	}
	rounded := RoundMicros(v.Micros, precision)
	if rounded != 0 && rounded^v.Micros < 0 {
		return v, ErrIntervalRange
	}
	v.Micros = rounded
	return v, nil
}

// Add returns ts + v. Months and then days move the zone's calendar, and the rest is elapsed time.
func Add(ts int64, v types.IntervalValue, zone *time.Location) (_ int64, err error) {
	if tsSign, sign := TimestampSign(ts), IntervalSign(v); tsSign != 0 || sign != 0 {
		if tsSign+sign == 0 {
			return 0, ErrTimestampRange
		}
		return withSign(tsSign+sign, TimestampNegativeInfinity, TimestampInfinity), nil
	}
	if v.Months != 0 {
		days, clock := Split(Local(ts, zone))
		year, month, day := Civil(days)
		months := int64(year)*12 + int64(month-1) + int64(v.Months)
		year, month = int(FloorDiv(months, 12)), int(FloorMod(months, 12))+1
		if ts, err = Instant(Days(year, month, min(day, DaysInMonth(year, month))), clock, zone); err != nil {
			return 0, err
		}
	}
	if v.Days != 0 {
		days, clock := Split(Local(ts, zone))
		if ts, err = Instant(days+int64(v.Days), clock, zone); err != nil {
			return 0, err
		}
	}
	if sum := ts + v.Micros; (sum^ts)&(sum^v.Micros) >= 0 && ValidTimestamp(sum) {
		return sum, nil
	}
	return 0, ErrTimestampRange
}

// Subtract returns ts - v.
func Subtract(ts int64, v types.IntervalValue, zone *time.Location) (int64, error) {
	v, err := NegateInterval(v)
	if err != nil {
		return 0, err
	}
	return Add(ts, v, zone)
}

// Difference returns a - b, in days of 24 hours and a remainder.
func Difference(a, b int64) (types.IntervalValue, error) {
	if aSign, bSign := TimestampSign(a), TimestampSign(b); aSign != 0 || bSign != 0 {
		return InfiniteInterval(aSign - bSign)
	}
	s := Sum{Micros: a}
	s.Add(&s.Micros, b, -1)
	s.Days, s.Micros = s.Micros/Day, s.Micros%Day
	return s.Interval()
}

// Midnight returns the timestamp at which a date starts in the zone.
func Midnight(date int32, zone *time.Location) (int64, error) {
	if sign := DateSign(date); sign != 0 {
		return withSign(sign, TimestampNegativeInfinity, TimestampInfinity), nil
	}
	ts, err := Instant(int64(date), 0, zone)
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range for timestamp")
	}
	return ts, nil
}

// DateOf returns the date that the zone has at a timestamp.
func DateOf(ts int64, zone *time.Location) int32 {
	if sign := TimestampSign(ts); sign != 0 {
		return withSign(sign, DateNegativeInfinity, DateInfinity)
	}
	return int32(FloorDiv(ts+Offset(ts, zone), Day))
}
