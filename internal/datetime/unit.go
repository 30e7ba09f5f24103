package datetime

import "strings"

// Unit is a length of time that has a name.
type Unit uint8

// The units, from the shortest.
const (
	NoUnit Unit = iota
	Microseconds
	Milliseconds
	Seconds
	Minutes
	Hours
	CalendarDays
	Weeks
	Months
	Quarters
	Years
	Decades
	Centuries
	Millennia
)

// units gives each unit's length in the one part of an interval that it belongs to, and its spellings.
var units = [...]struct {
	micros, days, months int64
	spellings            string
}{
	Microseconds: {micros: 1, spellings: "microsecon us usec usecs usecond useconds"},
	Milliseconds: {micros: Millisecond, spellings: "millisecon ms msec msecs msecond mseconds"},
	Seconds:      {micros: Second, spellings: "second seconds s sec secs"},
	Minutes:      {micros: Minute, spellings: "minute minutes m min mins"},
	Hours:        {micros: Hour, spellings: "hour hours h hr hrs"},
	CalendarDays: {days: 1, spellings: "day days d"},
	Weeks:        {days: 7, spellings: "week weeks w"},
	Months:       {months: 1, spellings: "month months mon mons"},
	Quarters:     {months: 3, spellings: "quarter qtr"},
	Years:        {months: 12, spellings: "year years y yr yrs"},
	Decades:      {months: 120, spellings: "decade decades dec decs"},
	Centuries:    {months: 1200, spellings: "century centuries c cent"},
	Millennia:    {months: 12000, spellings: "millennium millennia mil mils"},
}

var unitsBySpelling = func() map[string]Unit {
	bySpelling := map[string]Unit{}
	for unit := range units {
		for spelling := range strings.FieldsSeq(units[unit].spellings) {
			bySpelling[spelling] = Unit(unit)
		}
	}
	return bySpelling
}()

// FindUnit returns the unit that a lower-case word names, or NoUnit. As in PostgreSQL, only the first
// ten letters count.
func FindUnit(word string) Unit { return unitsBySpelling[word[:min(len(word), 10)]] }

// Micros returns the length of a unit that is shorter than a day, and otherwise 0.
func (u Unit) Micros() int64 { return units[u].micros }

// Months returns the length of a unit that is a month or longer, and otherwise 0.
func (u Unit) Months() int64 { return units[u].months }
