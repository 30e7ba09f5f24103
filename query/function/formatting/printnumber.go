package formatting

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, kind := range []string{"int4", "int8", "float4", "float8", "numeric"} {
		function.Register("to_char("+kind+", text) text", templated(compilePicture, printNumber))
	}
}

func printNumber(out *column.Vector, r *function.Row, p *picture) error {
	var buffer [64]byte
	text, shown, err := p.digits(buffer[:0], r)
	switch {
	case err != nil:
		return err
	case p.scientific:
		out.Data = p.appendScientific(out.Data, text)
	default:
		out.Data, err = p.layOut(out.Data, text, shown)
	}
	out.EndValue()
	return err
}

// digits appends the argument, shifted and rounded as the picture asks, and says how many fraction digits
// it shows.
func (p *picture) digits(dst []byte, r *function.Row) (text []byte, shown int, err error) {
	var d decimal.Decimal
	switch r.Args[0].Type.Kind {
	case types.Float4:
		return p.floatDigits(dst, float64(function.Arg[float32](r, 0)*float32(p.factor())), 6)
	case types.Float8:
		return p.floatDigits(dst, function.Arg[float64](r, 0)*p.factor(), 15)
	case types.Int4:
		if d = decimal.New(int64(r.Int(0)), 0); p.scientific {
			return p.floatDigits(dst, d.Float64(), 15)
		}
	case types.Int8:
		d = decimal.New(function.Arg[int64](r, 0), 0)
	default:
		d = r.Decimal(0)
	}
	text, err = p.decimalDigits(dst, d)
	return text, p.fraction, err
}

func (p *picture) factor() float64 {
	if p.roman {
		return 1
	}
	return math.Pow10(p.shift)
}

// floatDigits shows no more fraction digits than are significant.
func (p *picture) floatDigits(dst []byte, f float64, significant int) (text []byte, shown int, _ error) {
	format := func(f float64, notation byte, digits int) []byte {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return codec.AppendFloat(dst, f, 64)
		}
		return strconv.AppendFloat(dst, f, notation, digits, 64)
	}
	if p.scientific {
		return format(f, 'e', p.fraction), p.fraction, nil
	}
	if !p.roman {
		shown = min(p.fraction, max(significant-len(format(math.Abs(f), 'f', 0)), 0))
	}
	return format(f, 'f', shown), shown, nil
}

func (p *picture) decimalDigits(dst []byte, d decimal.Decimal) (_ []byte, err error) {
	exponent, scale := -p.shift, int32(p.fraction)
	switch {
	case d.Class() != decimal.Finite:
		return d.Append(dst), nil
	case p.roman:
		exponent, scale = 0, 0
	case p.scientific && d.Sign() != 0:
		exponent = int(d.Digits()) - 1
	}
	unit := decimal.New(1, 0)
	if exponent != 0 {
		if unit, err = decimal.Parse("1e" + strconv.Itoa(exponent)); err != nil {
			return nil, err
		}
	}
	d, err = d.DivAt(unit, min(scale, decimal.MaxScale))
	if dst = d.Append(dst); p.scientific {
		dst = fmt.Appendf(dst, "e%+03d", exponent)
	}
	return dst, err
}

func (p *picture) appendScientific(dst, text []byte) []byte {
	switch {
	case !isDigit(text[len(text)-1]):
		return appendOverflow(append(dst, ' '), p.whole, p.fraction+len("e+00"))
	case text[0] != '-':
		dst = append(dst, ' ')
	}
	return append(dst, text...)
}

func appendOverflow(dst []byte, whole, fraction int) []byte {
	return append(dst, strings.Repeat("#", whole)+"."+strings.Repeat("#", fraction)...)
}

// layout fills the positions of a picture from left to right.
type layout struct {
	*picture
	out      []byte
	digits   []byte // with a point, and no sign
	negative bool
	padding  int // positions before the first digit
	position int
	next     int // in digits
	last     int // under FM, the last of digits that is worth showing; otherwise beyond them all
	end      int // the number of positions before a closing sign

	signPending, afterDigit bool
}

func (p *picture) layOut(dst, text []byte, shown int) ([]byte, error) {
	l := newLayout(p, dst, text, shown)
	for i := range p.nodes {
		switch n := &p.nodes[i]; n.pattern {
		case "":
			l.out = append(l.out, n.written...)
		case "9", "0", ".", "D":
			if !p.roman && !l.place(n.pattern == "0") {
				return l.out, nil
			}
		case ",", "G":
			l.writeOrPad(l.afterDigit, ',')
		case "L":
			l.out = append(l.out, ' ')
		case "MI":
			l.writeOrPad(l.negative, '-')
		case "PL":
			l.writeOrPad(!l.negative, '+')
		case "SG":
			l.writeSign('-', '+')
		case "TH":
			if err := l.writeOrdinal(n.written); err != nil {
				return dst, err
			}
		case "RN":
			l.writeRoman(string(text), n.written)
		}
	}
	return l.out, nil
}

func newLayout(p *picture, dst, text []byte, shown int) layout {
	l := layout{picture: p, out: dst, last: math.MaxInt}
	l.digits, l.negative = bytes.CutPrefix(text, []byte("-"))
	whole, _, _ := bytes.Cut(l.digits, []byte("."))
	if l.padding = p.whole + p.shift - len(whole); l.padding < 0 {
		l.digits, l.padding = appendOverflow(nil, p.whole+p.shift, shown), 0
	}
	l.signPending = !p.minus && (l.negative || !p.fill || p.anchoredSign || p.plus)
	if p.fill && p.point && bytes.IndexByte(l.digits, '.') >= 0 {
		l.last = max(len(bytes.TrimRight(l.digits, "0"))-1, min(len(l.digits)-1, p.zerosEnd-l.padding))
	}
	if l.end = p.whole + p.shift + shown; p.point {
		l.end++
	}
	if !l.signPending && l.padding == 0 {
		l.end--
	}
	return l
}

func (l *layout) writeOrPad(write bool, c byte) {
	if write {
		l.out = append(l.out, c)
	} else if !l.fill {
		l.out = append(l.out, ' ')
	}
}

func (l *layout) writeSign(negative, positive byte) {
	if l.out = append(l.out, positive); l.negative {
		l.out[len(l.out)-1] = negative
	}
}

// place fills one position, and reports whether there was anything left to put there.
func (l *layout) place(forced bool) bool {
	bareZero := !l.zeros && l.next == 0 && l.digits[0] == '0' && l.fraction != 0 // the 0 of 0.5 is not shown
	noFraction := l.last < len(l.digits) && l.digits[l.last] == '.'
	leadingZero := l.zeros && l.position >= l.firstZero
	if l.signPending && (l.position >= l.padding || leadingZero) && (!bareZero || noFraction) {
		l.openSign()
	}
	switch l.afterDigit = false; {
	case l.position < l.padding:
		l.afterDigit = leadingZero
		l.writeOrPad(leadingZero, '0')
	case l.next > l.last && !forced:
	case l.next >= len(l.digits):
		return false
	case bareZero:
		l.writeOrPad(noFraction, '0')
	default:
		l.out, l.afterDigit = append(l.out, l.digits[l.next]), l.digits[l.next] != '.'
	}
	if l.position++; l.position > l.padding {
		l.next++
	}
	if l.position == l.end && l.next != l.last {
		l.closeSign()
	}
	return true
}

func (l *layout) openSign() {
	switch l.signPending = false; {
	case l.anchoredSign && l.signAfter:
	case l.anchoredSign:
		l.writeSign('-', '+')
	case l.brackets:
		l.writeOrPad(l.negative, '<')
	default:
		l.writeOrPad(l.negative, '-')
	}
}

func (l *layout) closeSign() {
	if l.brackets {
		l.writeOrPad(l.negative, '>')
	} else if l.anchoredSign && l.signAfter {
		l.writeSign('-', '+')
	}
}

func (l *layout) writeOrdinal(written string) error {
	switch {
	case l.roman || l.point || l.negative || l.digits[0] == '#':
	case !isDigit(l.digits[len(l.digits)-1]):
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `"%s" is not a number`, l.digits)
	default:
		l.out = appendOrdinal(l.out, l.digits, written)
	}
	return nil
}

func (l *layout) writeRoman(number, written string) {
	const width, greatest = 15, 3999
	numeral := strings.Repeat("#", width)
	if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= greatest {
		numeral = roman(n)
	}
	if !l.fill {
		l.out = appendSpaces(l.out, width-len(numeral))
	}
	l.out = appendCased(l.out, numeral, written)
}
