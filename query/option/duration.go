package option

import (
	"time"

	"github.com/tarndb/tarn/internal/datetime"
)

const longestDuration = 100 * 366 * 24 * time.Hour

// Duration reads an interval that is not negative. A month has 30 days.
func Duration(text string) (time.Duration, bool) {
	interval, err := datetime.ParseInterval(text)
	seconds := (float64(interval.Months)*30+float64(interval.Days))*86400 + float64(interval.Micros)/1e6
	return time.Duration(seconds * float64(time.Second)), err == nil && seconds >= 0 && seconds <= longestDuration.Seconds()
}
