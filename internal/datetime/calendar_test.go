package datetime

import (
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

func TestCalendarAgreesWithGo(t *testing.T) {
	for days := int64(JulianEpoch); days < endDate; days += 1 + days*days>>32 + (days&1)*96 {
		want := time.Unix(days*(Day/Second), 0).UTC()
		wantYear, wantWeek := want.ISOWeek()
		year, month, day := Civil(days)
		isoYear, week := ISOWeek(days)
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || Days(year, month, day) != days ||
			isoYear != wantYear || week != wantWeek || Weekday(days) != int(want.Weekday()) {
			t.Fatalf("day %d is %d-%d-%d in week %d of %d, want %s", days, year, month, day, week, isoYear, want)
		}
	}
}

func TestZonesLoadInAnyCaseAndAgainByTheirNames(t *testing.T) {
	const winter = 1_704_067_200 * Second
	for name, minutesEast := range map[string]int64{
		"utc": 0, "AMERICA/NEW_YORK": -300, "america/port-au-prince": -300, "africa/dar_es_salaam": 180, "est5edt": -300, "Etc/GMT+2": -120,
		"GMT-05:30": 330, "+03": 180, "-7": -420, "5.5": 330, "0": 0,
	} {
		for range 2 {
			zone, err := LoadZone(name)
			if err != nil || Offset(winter, zone) != minutesEast*Minute {
				t.Fatalf("%q gives %v, %v; want %d minutes east", name, zone, err, minutesEast)
			}
			name = zone.String()
		}
	}
	for _, name := range []string{"", "Local", "America", "../UTC", "Mars/Base", "NaN", "200"} {
		if _, err := LoadZone(name); !sqlerr.Is(err, sqlerr.InvalidParameterValue) {
			t.Errorf("%q gives %v, want 22023", name, err)
		}
	}
}
