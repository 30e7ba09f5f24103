package temporal

import (
	"cmp"
	"time"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	registerTimestamps("age($T, $T) interval", func(zone zoneOf) function.Impl {
		return function.Map2(func(a, b int64) (interval, error) { return age(a, b, zone()) })
	})
	function.Register("age(timestamp) interval stable", ageToday(false))
	function.Register("age(timestamptz) interval stable", ageToday(true))
	function.Register("justify_hours(interval) interval", justifying(carryHours, borrowDay))
	function.Register("justify_days(interval) interval", justifying(carryDays, func(s *datetime.Sum) { borrowMonth(s, s.Days) }))
	function.Register("justify_interval(interval) interval", justifying(carryHours, carryDays,
		func(s *datetime.Sum) { borrowMonth(s, cmp.Or(s.Days, s.Micros)) }, borrowDay))
}

// age subtracts field by field. Days are borrowed from the month of the earlier timestamp.
func age(a, b int64, zone *time.Location) (interval, error) {
	if aSign, bSign := datetime.TimestampSign(a), datetime.TimestampSign(b); aSign != 0 || bSign != 0 {
		return datetime.InfiniteInterval(aSign - bSign)
	}
	lateDays, lateClock := datetime.Split(datetime.Local(max(a, b), zone))
	earlyDays, earlyClock := datetime.Split(datetime.Local(min(a, b), zone))
	lateYear, lateMonth, lateDay := datetime.Civil(lateDays)
	year, month, day := datetime.Civil(earlyDays)
	v := interval{Months: int32((lateYear-year)*12 + lateMonth - month), Days: int32(lateDay - day), Micros: lateClock - earlyClock}
	if v.Micros < 0 {
		v.Days, v.Micros = v.Days-1, v.Micros+datetime.Day
	}
	if v.Days < 0 {
		v.Months, v.Days = v.Months-1, v.Days+int32(datetime.DaysInMonth(year, month))
	}
	if a < b {
		return datetime.NegateInterval(v)
	}
	return v, nil
}

func ageToday(zoned bool) function.Impl {
	return function.WithEnv(func(env *function.Env) function.Impl {
		return function.Map1(func(ts int64) (interval, error) {
			var zone *time.Location
			if zoned {
				zone = env.Zone
			}
			today, err := datetime.Midnight(datetime.DateOf(env.TransactionTime, env.Zone), zone)
			if err != nil {
				return interval{}, err
			}
			return age(today, ts, zone)
		})
	})
}

func justifying(steps ...func(*datetime.Sum)) function.Impl {
	return function.WithEnv(func(*function.Env) function.Impl {
		s := new(datetime.Sum)
		return function.Map1(func(v interval) (interval, error) {
			if datetime.IntervalSign(v) != 0 {
				return v, nil
			}
			*s = datetime.Sum{Months: int64(v.Months), Days: int64(v.Days), Micros: v.Micros}
			for _, step := range steps {
				step(s)
			}
			return s.Interval()
		})
	})
}

func carryHours(s *datetime.Sum) {
	s.Days, s.Micros = s.Days+s.Micros/datetime.Day, s.Micros%datetime.Day
}

func carryDays(s *datetime.Sum) {
	s.Months, s.Days = s.Months+s.Days/datetime.DaysPerMonth, s.Days%datetime.DaysPerMonth
}

// The borrow functions make the signs of two parts agree.

func borrowDay(s *datetime.Sum) {
	sign := opposed(s.Days, s.Micros)
	s.Days, s.Micros = s.Days-sign, s.Micros+sign*datetime.Day
}

func borrowMonth(s *datetime.Sum, rest int64) {
	sign := opposed(s.Months, rest)
	s.Months, s.Days = s.Months-sign, s.Days+sign*datetime.DaysPerMonth
}

// opposed returns the sign of a if b has the other, and otherwise 0.
func opposed(a, b int64) int64 {
	if sign := cmp.Compare(a, 0); sign == -cmp.Compare(b, 0) {
		return int64(sign)
	}
	return 0
}
