package incremental

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// The values of auto_refresh_mode. A refresh itself is incremental or full.
const (
	modeAuto        = "auto"
	modeIncremental = "incremental"
	modeFull        = "full"
)

const (
	optionFreshness = "freshness"
	optionMode      = "auto_refresh_mode"
	optionEnable    = "auto_refresh_enable"
	optionRewrite   = "allowed_to_rewrite_query"
	optionResource  = "computing_resource"

	freshnessUpstream = "upstream"
	longestFreshness  = 10 * 366 * 24 * time.Hour
)

// settings is what a dynamic table's options say.
type settings struct {
	freshness time.Duration
	// upstream says to refresh whenever a table that the query names has changed.
	upstream bool
	mode     string
	enabled  bool
}

// immediate reports whether the table is published with its sources' commits.
func (s settings) immediate() bool { return s.enabled && !s.upstream && s.freshness == 0 }

// normalizeOptions checks a dynamic table's options, and rewrites their values in one spelling.
func normalizeOptions(options map[string]string, notice func(*sqlerr.Error)) error {
	known := []string{optionFreshness, optionMode, optionEnable, optionRewrite, optionResource}
	if err := catalog.CheckOptions(options, known, notice); err != nil {
		return err
	}
	for _, name := range []string{optionEnable, optionRewrite} {
		if value, ok := options[name]; ok {
			parsed := column.New(types.Bool.Type())
			if codec.ParseText(parsed, value, time.UTC) != nil {
				return invalidOption(name, value, "It is true or false.")
			}
			options[name] = strconv.FormatBool(column.Values[bool](parsed)[0])
		}
	}
	for name, values := range map[string][]string{optionMode: {modeAuto, modeIncremental, modeFull}, optionResource: {"local", "serverless"}} {
		if value, ok := options[name]; ok {
			if options[name] = strings.ToLower(value); !slices.Contains(values, options[name]) {
				return invalidOption(name, value, "It is one of "+strings.Join(values, ", ")+".")
			}
		}
	}
	if options[optionResource] == "serverless" {
		return sqlerr.Unsupported("computing_resource 'serverless'")
	}
	_, err := settingsOf(&catalog.Table{Options: options})
	return err
}

func settingsOf(t *catalog.Table) (settings, error) {
	s := settings{mode: modeAuto, enabled: t.Flag(optionEnable, true)}
	if mode, ok := t.Options[optionMode]; ok {
		s.mode = mode
	}
	const hint = "It is an interval such as '1 second' or '0 seconds', or 'upstream'."
	text, ok := t.Options[optionFreshness]
	if !ok {
		return s, sqlerr.New(sqlerr.InvalidParameterValue, "a dynamic table needs the option %q", optionFreshness).WithHint(hint)
	}
	if s.upstream = strings.EqualFold(text, freshnessUpstream); s.upstream {
		return s, nil
	}
	interval, err := datetime.ParseInterval(text)
	seconds := (float64(interval.Months)*30+float64(interval.Days))*86400 + float64(interval.Micros)/1e6
	if err != nil || seconds < 0 || seconds > longestFreshness.Seconds() {
		return s, invalidOption(optionFreshness, text, hint)
	}
	s.freshness = time.Duration(seconds * float64(time.Second))
	return s, nil
}

func invalidOption(name, value, hint string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", name, value).WithHint("%s", hint)
}
