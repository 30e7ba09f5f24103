package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// measurement is one line of a report.
type measurement struct {
	// name ends in the unit.
	name   string
	values map[system]float64
	// rate is set when a higher value is better.
	rate bool
	// speedUp is the least that tarn's speed may be as a multiple of the best peer's; ceiling is the bound that its own
	// value must stay under, and floor one that it must reach. Zero means no such target.
	speedUp, ceiling, floor float64
}

// sheet collects measurements in the order in which they are first made.
type sheet []measurement

// set gives a system's value for the measurement of m's name.
func (all *sheet) set(m measurement, s system, value float64) {
	at := slices.IndexFunc(*all, func(known measurement) bool { return known.name == m.name })
	if at < 0 {
		m.values = map[system]float64{}
		at, *all = len(*all), append(*all, m)
	}
	(*all)[at].values[s] = value
}

// ratio returns tarn's speed as a multiple of the best peer's, if both were measured.
func (m measurement) ratio() (float64, bool) {
	own, measured := m.values[tarnDB]
	ratio := math.Inf(1)
	for s, value := range m.values {
		if s != tarnDB && m.rate {
			ratio = min(ratio, own/value)
		} else if s != tarnDB {
			ratio = min(ratio, value/own)
		}
	}
	return ratio, measured && len(m.values) > 1
}

// verdict returns the cells that give the ratio, the target, and whether the target is met.
func (m measurement) verdict() []string {
	cells := make([]string, 3)
	met := map[bool]string{true: "yes", false: "**no**"}
	ratio, compared := m.ratio()
	if compared {
		cells[0] = fmt.Sprintf("%.2fx", ratio)
	}
	if own, measured := m.values[tarnDB]; m.ceiling > 0 && measured {
		cells[1], cells[2] = fmt.Sprintf("under %g", m.ceiling), met[own < m.ceiling]
	} else if m.floor > 0 && measured {
		cells[1], cells[2] = fmt.Sprintf("at least %g", m.floor), met[own >= m.floor]
	} else if m.speedUp > 0 && compared {
		cells[1], cells[2] = fmt.Sprintf("%.2fx", m.speedUp), met[ratio >= m.speedUp]
	}
	return cells
}

// table renders measurements as Markdown, with a column for each system that has a value.
func table(measurements []measurement) string {
	present := slices.DeleteFunc(slices.Clone(systems), func(s system) bool {
		return !slices.ContainsFunc(measurements, func(m measurement) bool { _, ok := m.values[s]; return ok })
	})
	var text strings.Builder
	line := func(cells []string) { text.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	header := []string{"measurement"}
	for _, s := range present {
		header = append(header, string(s))
	}
	header = append(header, "speed over best peer", "target", "met")
	line(header)
	line(append([]string{"---"}, slices.Repeat([]string{"--:"}, len(header)-1)...))
	for _, m := range measurements {
		cells := []string{m.name}
		for _, s := range present {
			cell := ""
			if value, ok := m.values[s]; ok {
				cell = number(value)
			}
			cells = append(cells, cell)
		}
		line(append(cells, m.verdict()...))
	}
	return text.String()
}

// number formats a positive value whole, with thousands marked, or to three digits if it is small.
func number(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func count(n int) string { return number(float64(n)) }

// own returns a measurement of tarn alone.
func own(name string, value, ceiling float64) measurement {
	return measurement{name: name, values: map[system]float64{tarnDB: value}, ceiling: ceiling}
}

// geometricMeans returns the mean of each system that has a value in every measurement.
func geometricMeans(measurements []measurement) map[system]float64 {
	means := map[system]float64{}
	for _, s := range systems {
		logs := 0.0
		for _, m := range measurements {
			logs += math.Log(m.values[s])
		}
		if len(measurements) > 0 && !math.IsInf(logs, 0) {
			means[s] = math.Exp(logs / float64(len(measurements)))
		}
	}
	return means
}
