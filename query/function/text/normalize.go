package text

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("normalize(text, text = NFC) text", function.Append2(func(dst []byte, s, name string) ([]byte, error) {
		form, err := normalForm(name)
		return append(dst, form.String(s)...), err
	}))
	function.Register("is_normalized(text, text = NFC) bool", function.Map2(func(s, name string) (bool, error) {
		form, err := normalForm(name)
		return form.IsNormalString(s), err
	}))
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func normalForm(name string) (norm.Form, error) {
	form, ok := normalForms[strings.ToUpper(name)]
	if !ok {
		return form, sqlerr.New(sqlerr.InvalidParameterValue, "invalid normalization form: %s", name)
	}
	return form, nil
}
