package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestResultsAgreeOnlyInValue(t *testing.T) {
	for _, c := range []struct {
		a, b           string
		inexact, agree bool
	}{
		{"1.50,t,2020-01-01 10:00:00.120", `1.5,true,"2020-01-01 10:00:00.12"`, false, true},
		{"100.00", "100", false, true},
		{"100", "1", false, false},
		{"end.", "end", false, false},
		{"55909065222.827692", "55909065222.827693", false, false},
		{"25.5220058532573370", "25.522005853257337", true, true},
		{"25.52200585", "25.52200586", true, false},
		{"1\n2", "2\n1", false, false},
		{"1\n2", "1", false, false},
		{"", "1", false, false},
		{"1,2", "1", false, false},
	} {
		err := result{csv: []byte(c.a)}.compare(result{csv: []byte(c.b), inexact: []bool{c.inexact}})
		if (err == nil) != c.agree {
			t.Errorf("%q against %q: %v", c.a, c.b, err)
		}
	}
}

func TestRefereeRejectsErrorsAndOtherAnswers(t *testing.T) {
	r := newReferee()
	one, two := result{csv: []byte("1")}, result{csv: []byte("2")}
	if !r.accept("Q1", duckDB, one, nil) || !r.accept("Q1", clickHouse, one, nil) || r.failures != nil {
		t.Fatalf("equal answers were rejected: %v", r.failures)
	}
	if r.accept("Q1", tarnDB, two, nil) || r.accept("Q2", tarnDB, one, errors.New("broken")) {
		t.Fatal("a wrong answer or an error was accepted")
	}
	const want = "Q1 on tarn: differs from DuckDB: row 1, column 1 is \"2\", not \"1\"\nQ2 on tarn: broken"
	if r.failures.Error() != want {
		t.Errorf("failures are %q", r.failures)
	}
}

func TestTarnIsHeldToTheBestPeer(t *testing.T) {
	got := table([]measurement{
		{name: "rate", values: map[system]float64{tarnDB: 3000, duckDB: 1000, postgreSQL: 2000}, rate: true, speedUp: 2},
		{name: "time", values: map[system]float64{tarnDB: 1.5, duckDB: 3, postgreSQL: 30}, speedUp: 2},
		own("memory", 1100, 1024),
	})
	const want = `| measurement | tarn | DuckDB | PostgreSQL | speed over best peer | target | met |
| --- | --: | --: | --: | --: | --: | --: |
| rate | 3,000 | 1,000 | 2,000 | 1.50x | 2.00x | **no** |
| time | 1.5 | 3 | 30 | 2.00x | 2.00x | yes |
| memory | 1,100 |  |  |  | under 1024 | **no** |
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAFailedQueryLeavesNoMean(t *testing.T) {
	times := []measurement{
		{name: "Q1", values: map[system]float64{tarnDB: 1, duckDB: 2}},
		{name: "Q2", values: map[system]float64{tarnDB: 100, duckDB: 8}},
	}
	if got := table(summarise(times)); !strings.Contains(got, "| 10 | 4 | 0.40x") || !strings.Contains(got, "worst: Q2") {
		t.Errorf("got:\n%s", got)
	}
	delete(times[1].values, tarnDB)
	if got := table(summarise(times)); strings.Contains(got, "tarn") {
		t.Errorf("got:\n%s", got)
	}
}

func TestExpectedSummaryFollowsTheEvents(t *testing.T) {
	const events = 1001
	quantities := map[int]int{}
	for event := range events {
		var envelope struct{ After struct{ ID, Quantity int } }
		if err := json.Unmarshal(orderRecord("", event).Value, &envelope); err != nil {
			t.Fatal(err)
		}
		quantities[envelope.After.ID] = envelope.After.Quantity
	}
	total := 0
	for _, quantity := range quantities {
		total += quantity
	}
	summary := strings.Split(string(expectedSummary(events).csv), ",")
	if summary[0] != fmt.Sprint(len(quantities)) || summary[3] != fmt.Sprint(total) {
		t.Errorf("summary %v does not have %d rows and quantity %d", summary, len(quantities), total)
	}
}
