package main

import (
	"strings"
	"testing"
)

func TestOnlyMeasurementsWithATargetAreDrawn(t *testing.T) {
	rows, err := read(strings.NewReader(`### topk

| measurement | tarn | DuckDB | speed over best peer | target | met |
| --- | --: | --: | --: | --: | --: |
| k = 10, ms | 1 | 4 | 4.00x | 2.00x | yes |
| k = 100, ms | 8 | 4 | 0.50x | 2.00x | **no** |
| load, s | 3 | 6 | 2.00x |  |  |
| memory, MiB | 3 |  |  | under 5 | yes |
`))
	if err != nil || len(rows) != 1 || len(rows[0].Dots) != 2 {
		t.Fatalf("read gave %+v, %v", rows, err)
	}
	if r := rows[0]; r.Dots[0].Missed || !r.Dots[1].Missed || r.Dots[0].X <= r.Target || r.Dots[1].X >= r.Target {
		t.Errorf("the row is %+v", r)
	}
}
