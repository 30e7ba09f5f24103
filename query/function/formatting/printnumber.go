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
	text, err := p.digits(buffer[:0], r)
	switch {
	case err != nil:
		return err
	case p.scientific:
		out.Data = p.appendScientific(out.Data, text)
	default:
		out.Data = p.layOut(out.Data, text)
	}
	out.EndValue()
	return nil
}

// digits appends the argument, shifted and rounded as the picture asks.
func (p *picture) digits(dst []byte, r *function.Row) ([]byte, error) {
	switch r.Args[0].Type.Kind {
	case types.Float4:
		return p.floatDigits(dst, float64(function.Arg[float32](r, 0)), 6), nil
	case types.Float8:
		return p.floatDigits(dst, function.Arg[float64](r, 0), 15), nil
	case types.Int4:
		if p.scientific {
			return p.floatDigits(dst, float64(r.Int(0)), 15), nil
		}
		return p.decimalDigits(dst, decimal.New(int64(r.Int(0)), 0))
	case types.Int8:
		return p.decimalDigits(dst, decimal.New(function.Arg[int64](r, 0), 0))
	}
	return p.decimalDigits(dst, r.Decimal(0))
}

// floatDigits shows no more fraction digits than are significant.
func (p *picture) floatDigits(dst []byte, f float64, significant int) []byte {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return codec.AppendFloat(dst, f, 64)
	case p.scientific:
		return strconv.AppendFloat(dst, f, 'e', p.fraction, 64)
	case p.roman:
		return strconv.AppendFloat(dst, f, 'f', 0, 64)
	}
	f *= math.Pow10(p.shift)
	whole := len(strconv.AppendFloat(dst, math.Abs(f), 'f', 0, 64))
	return strconv.AppendFloat(dst, f, 'f', min(p.fraction, max(significant-whole, 0)), 64)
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

func (p *picture) layOut(dst, text []byte) []byte {
	l := newLayout(p, dst, text)
	for i := range p.nodes {
		switch n := &p.nodes[i]; n.pattern {
		case "":
			l.out = append(l.out, n.written...)
		case "9", "0", ".", "D":
			if !p.roman && !l.place(n.pattern == "0") {
				return l.out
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
			if !p.roman && !p.point && !l.negative && isDigit(l.digits[len(l.digits)-1]) {
				l.out = appendOrdinal(l.out, l.digits, n.written)
			}
		case "RN":
			l.writeRoman(string(text), n.written)
		}
	}
	return l.out
}

func newLayout(p *picture, dst, text []byte) layout {
	l := layout{picture: p, out: dst, last: math.MaxInt}
	l.digits, l.negative = bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(l.digits, []byte("."))
	shown := p.fraction
	if isDigit(whole[0]) {
		shown = len(fraction)
	}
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
