package datetime

import (
	"strconv"
	"time"

	"github.com/tarndb/tarn/internal/types"
)

// The functions here print under DateStyle ISO and IntervalStyle postgres.

// AppendDate appends a date.
func AppendDate(dst []byte, date int32) []byte {
	if sign := DateSign(date); sign != 0 {
		return appendInfinity(dst, sign)
	}
	return appendEra(appendDay(dst, int64(date)))
}

// AppendTime appends a time of day.
func AppendTime(dst []byte, clock int64) []byte { return appendClock(dst, uint64(clock)) }

// AppendTimestamp appends a timestamp, as the zone's clocks show it and with their offset unless it is nil.
func AppendTimestamp(dst []byte, ts int64, zone *time.Location) []byte {
	return appendTimestamp(dst, ts, zone, ' ')
}

// AppendISOTimestamp is AppendTimestamp as JSON has it: with a T, and minutes in the offset.
func AppendISOTimestamp(dst []byte, ts int64, zone *time.Location) []byte {
	return appendTimestamp(dst, ts, zone, 'T')
}

func appendTimestamp(dst []byte, ts int64, zone *time.Location, separator byte) []byte {
	if sign := TimestampSign(ts); sign != 0 {
		return appendInfinity(dst, sign)
	}
	offset := Offset(ts, zone)
	days, clock := Split(ts + offset)
	dst, bc := appendDay(dst, days)
	dst = AppendTime(append(dst, separator), clock)
	if zone != nil {
		if dst = appendOffset(dst, offset); separator == 'T' && offset%Hour == 0 {
			dst = append(dst, ":00"...)
		}
	}
	return appendEra(dst, bc)
}

// appendOffset appends an offset from UTC, with minutes and seconds only if it has them.
func appendOffset(dst []byte, offset int64) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	hour, minute, micros := SplitClock(offset)
	dst = appendPadded(append(dst, sign), uint64(hour))
	if minute != 0 || micros != 0 {
		dst = appendPair(append(dst, ':'), uint64(minute))
	}
	if micros != 0 {
		dst = appendPair(append(dst, ':'), uint64(micros/Second))
	}
	return dst
}

// AppendInterval appends an interval.
func AppendInterval(dst []byte, v types.IntervalValue) []byte {
	if sign := IntervalSign(v); sign != 0 {
		return appendInfinity(dst, sign)
	}
	start, afterNegative := len(dst), false
	for i, count := range [...]int32{v.Months / 12, v.Months % 12, v.Days} {
		if count == 0 {
			continue
		}
		if afterNegative && count > 0 {
			dst = append(dst, '+')
		}
		dst = append(strconv.AppendInt(dst, int64(count), 10), [...]string{" year", " mon", " day"}[i]...)
		if count != 1 {
			dst = append(dst, 's')
		}
		dst, afterNegative = append(dst, ' '), count < 0
	}
	switch {
	case v.Micros == 0 && len(dst) > start:
		return dst[:len(dst)-1]
	case v.Micros < 0:
		return appendClock(append(dst, '-'), -uint64(v.Micros))
	case afterNegative:
		dst = append(dst, '+')
	}
	return appendClock(dst, uint64(v.Micros))
}

func appendInfinity(dst []byte, sign int) []byte {
	return append(dst, withSign(sign, "-infinity", "infinity")...)
}

func appendDay(dst []byte, days int64) (_ []byte, bc bool) {
	year, month, day := Civil(days)
	if bc = year <= 0; bc {
		year = 1 - year
	}
	dst = appendPair(appendPadded(dst, uint64(year)/100), uint64(year)%100)
	return appendPair(append(appendPair(append(dst, '-'), uint64(month)), '-'), uint64(day)), bc
}

func appendEra(dst []byte, bc bool) []byte {
	if bc {
		return append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/1e6, micros%1e6
	dst = appendPair(append(appendPadded(dst, seconds/3600), ':'), seconds/60%60)
	dst = appendPair(append(dst, ':'), seconds%60)
	if fraction == 0 {
		return dst
	}
	dst = appendPair(appendPair(appendPair(append(dst, '.'), fraction/1e4), fraction/100%100), fraction%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// appendPadded appends at least two digits.
func appendPadded(dst []byte, n uint64) []byte {
	if n >= 100 {
		return strconv.AppendUint(dst, n, 10)
	}
	return appendPair(dst, n)
}

func appendPair(dst []byte, n uint64) []byte { return append(dst, '0'+byte(n)/10, '0'+byte(n)%10) }
