package formatting

import (
	"cmp"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

var numberPatterns = strings.Fields(", . 0 9 B C D EEEE FM G L MI PL PR RN SG SP S TH V")

// picture is the template of a number.
type picture struct {
	nodes           []node
	whole, fraction int // digit positions on either side of the point
	shift           int // digit positions after V
	// Positions from firstZero on show leading zeros, and those before zerosEnd trailing ones.
	firstZero, zerosEnd int
	signAfter           bool // S follows the digits of the whole part

	point, zeros, fill, anchoredSign, minus, plus, brackets, scaled, roman, scientific bool
}

func compilePicture(template string) (*picture, error) {
	p := new(picture)
	for template != "" {
		p.nodes, template = cutNodes(p.nodes, template, numberPatterns)
	}
	for _, n := range p.nodes {
		if conflict := cmp.Or(p.conflict(n.pattern), p.conflictAfter(n.pattern)); conflict != "" {
			return nil, sqlerr.New(sqlerr.SyntaxError, "%s", conflict)
		}
	}
	return p, nil
}

// conflict says why the pattern cannot come next, if it cannot.
func (p *picture) conflict(pattern string) string {
	switch {
	case pattern != "" && p.scientific:
		return `"EEEE" must be the last pattern used`
	case (pattern == "9" || pattern == "0") && p.brackets:
		return `"` + pattern + `" must be ahead of "PR"`
	case (pattern == "." || pattern == "D") && p.point:
		return "multiple decimal points"
	case pattern == "S" && p.anchoredSign:
		return `cannot use "S" twice`
	case pattern == "PR" && (p.minus || p.plus):
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	}
	return ""
}

// conflictAfter adds the pattern, and says which patterns now clash, if any do.
func (p *picture) conflictAfter(pattern string) string {
	p.add(pattern)
	switch {
	case p.point && p.scaled:
		return `cannot use "V" and decimal point together`
	case p.anchoredSign && (p.minus || p.plus || p.brackets):
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case p.scientific && (p.fill || p.anchoredSign || p.minus || p.plus || p.brackets || p.scaled || p.roman):
		return `"EEEE" is incompatible with other formats`
	}
	return ""
}

func (p *picture) add(pattern string) {
	switch pattern {
	case "9", "0":
		p.addDigit(pattern == "0")
	case ".", "D":
		p.point = true
	case "FM":
		p.fill = true
	case "S":
		p.anchoredSign, p.signAfter = true, p.shift == 0
	case "MI":
		p.minus = true
	case "PL":
		p.plus = true
	case "SG":
		p.minus, p.plus = true, true
	case "PR":
		p.brackets = true
	case "V":
		p.scaled = true
	case "RN":
		p.roman = true
	case "EEEE":
		p.scientific = true
	}
}

func (p *picture) addDigit(zero bool) {
	if zero && !p.zeros && !p.point {
		p.zeros, p.firstZero = true, p.whole
	}
	switch {
	case p.scaled && !zero:
		p.shift, p.signAfter = p.shift+1, false
	case p.point:
		p.fraction++
	default:
		p.whole, p.signAfter = p.whole+1, false
	}
	if zero {
		p.zerosEnd = p.whole + p.fraction
	}
}
