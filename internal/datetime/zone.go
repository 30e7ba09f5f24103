package datetime

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones work on machines that have no zone files

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Offset returns how many microseconds the zone is ahead of UTC at a finite timestamp.
func Offset(ts int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return 0
	}
	return lookUpOffset(ts, zone)
}

func lookUpOffset(ts int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(ts).In(zone).Zone()
	return int64(seconds) * Second
}

// Local returns what the zone's clocks show at a timestamp.
func Local(ts int64, zone *time.Location) int64 {
	if TimestampSign(ts) != 0 {
		return ts
	}
	return ts + Offset(ts, zone)
}

// Instant returns the timestamp at which the zone's clocks show the given day and time. As in PostgreSQL,
// a time that the clocks skip is read with the offset before the change, and one that they repeat with
// the offset after it.
func Instant(days, clock int64, zone *time.Location) (int64, error) {
	if days < JulianEpoch-1 || days > endTimestamp/Day {
		return 0, ErrTimestampRange
	}
	local := days*Day + clock
	offset := Offset(local+Day, zone)
	if before := Offset(local-Day, zone); before != offset && Offset(local-offset, zone) != offset {
		offset = before
	}
	if !ValidTimestamp(local - offset) {
		return 0, ErrTimestampRange
	}
	return local - offset, nil
}

// FromLocal is the inverse of Local.
func FromLocal(local int64, zone *time.Location) (int64, error) {
	if TimestampSign(local) != 0 {
		return local, nil
	}
	days, clock := Split(local)
	return Instant(days, clock, zone)
}

// LoadZone returns the zone that a TimeZone setting names: a name of the IANA database in any case, a
// POSIX offset such as UTC+3, which is west of Greenwich, or a number of hours east. LoadZone accepts the
// String of every zone that it returns.
func LoadZone(name string) (*time.Location, error) {
	if hours, err := strconv.ParseFloat(name, 64); err == nil && hours > -maxZoneHours && hours < maxZoneHours {
		return FixedZone(int64(hours*3600) * Second), nil
	}
	return namedZone(name)
}

// FindZone returns the zone that a function's argument names: an abbreviation such as PST, an IANA name
// or a POSIX offset.
func FindZone(name string) (*time.Location, error) {
	if zone := Abbreviation(name); zone != nil {
		return zone, nil
	}
	return namedZone(name)
}

// ParseZone is FindZone, except that a signed number is an offset east of Greenwich, as in a timestamp.
func ParseZone(name string) (*time.Location, error) {
	if span(name, 0, "+-"+digits) == 0 {
		return FindZone(name)
	}
	offset, err := parseOffset(name)
	if err != nil || isDigit(name[0]) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid numeric time zone: "%s"`, name).
			WithHint(`A numeric time zone starts with "+" or "-", and is less than 16 hours.`)
	}
	return FixedZone(offset), nil
}

// FixedZone returns a zone that is always the given microseconds ahead of UTC.
func FixedZone(offset int64) *time.Location {
	east, west := appendOffset(nil, offset), appendOffset(nil, -offset)
	if offset == 0 {
		west[0] = '-'
	}
	return time.FixedZone(fmt.Sprintf("<%s>%s", east, west), int(offset/Second))
}

const maxZoneHours = 168

var (
	posixZone = regexp.MustCompile(`^(?:[A-Za-z]*|<[^>]*>)([+-]?)(\d{1,3})(?::([0-5]?\d)(?::([0-5]?\d))?)?$`)
	zoneWord  = regexp.MustCompile(`[a-z]+`)
	zoneCache sync.Map // lower-case IANA name → *time.Location
)

func namedZone(name string) (*time.Location, error) {
	if zone := ianaZone(strings.ToLower(name)); zone != nil {
		return zone, nil
	}
	if match := posixZone.FindStringSubmatch(name); match != nil {
		seconds := 0
		for _, part := range match[2:] {
			n, _ := strconv.Atoi(part) // a missing part is 0
			seconds = seconds*60 + n
		}
		if seconds < maxZoneHours*3600 {
			if match[1] != "-" {
				seconds = -seconds
			}
			return time.FixedZone(strings.ToUpper(name), seconds), nil
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

func ianaZone(lower string) *time.Location {
	if zone, ok := zoneCache.Load(lower); ok {
		return zone.(*time.Location)
	}
	if lower == "" || lower == "local" || strings.Contains(lower, ".") || strings.Contains(lower, "//") {
		return nil
	}
	for _, spelling := range []string{zoneWord.ReplaceAllStringFunc(lower, spellZoneWord), strings.ToUpper(lower), "GB-Eire"} {
		if zone, err := time.LoadLocation(spelling); err == nil && strings.EqualFold(spelling, lower) {
			zoneCache.Store(lower, zone)
			return zone
		}
	}
	return nil
}

// irregularZoneWords are the words of IANA names that are not simply capitalised.
var irregularZoneWords = strings.Fields(`ACT au BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville
	EasterIsland es GMT IN LHI McMurdo NSW of UCT US UTC`)

func spellZoneWord(word string) string {
	for _, irregular := range irregularZoneWords {
		if strings.EqualFold(word, irregular) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// Abbreviation returns the zone that a word such as EST stands for, or nil.
func Abbreviation(word string) *time.Location { return abbreviations()[strings.ToLower(word)] }

// abbreviations gives the words in common use the meanings that PostgreSQL gives them by default.
var abbreviations = sync.OnceValue(func() map[string]*time.Location {
	byMinutesEast := map[int]string{
		-600: "hst", -540: "akst", -480: "akdt pst", -420: "mst pdt", -360: "cst mdt", -300: "act cdt cot est pet",
		-240: "ast bot edt", -210: "nst", -180: "adt brt uyt", -150: "ndt", -120: "brst",
		0:  "gmt uct ut utc wet z zulu",
		60: "bst cet met mez wat wetdst", 120: "cest eet ist mest mesz sast", 180: "eat eest idt",
		240: "mut", 270: "aft", 300: "mvt pkt uzt", 345: "npt", 360: "bdt btt", 390: "mmt", 420: "ict",
		480: "awst hkt myt pht", 540: "jst kst", 570: "acst", 600: "aest chut pgt", 630: "acdt", 660: "aedt",
		720: "fjt nzst nzt", 780: "nzdt",
	}
	zones := map[string]*time.Location{
		"art": ianaZone("america/argentina/buenos_aires"), "sgt": ianaZone("asia/singapore"),
	}
	for minutes, words := range byMinutesEast {
		for word := range strings.FieldsSeq(words) {
			zones[word] = time.FixedZone(strings.ToUpper(word), minutes*60)
		}
	}
	zones["utc"] = time.UTC
	return zones
})
