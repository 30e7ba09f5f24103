package incremental

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/incremental/deadletter"
	"github.com/tarndb/tarn/incremental/sink"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/option"
	sessionsettings "github.com/tarndb/tarn/query/settings"
)

// The values of auto_refresh_mode. A refresh itself is incremental or full.
const (
	modeAuto        = "auto"
	modeIncremental = "incremental"
	modeFull        = "full"
)

const (
	optionFreshness  = "freshness"
	optionMode       = "auto_refresh_mode"
	optionEnable     = "auto_refresh_enable"
	optionRewrite    = "allowed_to_rewrite_query"
	optionResource   = "computing_resource"
	optionOnStale    = "on_stale"
	optionActiveTime = "auto_refresh_partition_active_time"
	optionFormat     = "partition_key_time_format"
	optionTimeout    = "refresh_guc_statement_timeout"
	optionZone       = "refresh_guc_timezone"
	// These two belong to REFRESH alone.
	optionRefreshMode = "refresh_mode"
	optionCascading   = "cascading"
	// tuningPrefix begins the options that set Hologres's own settings for a refresh, which tune its engine.
	tuningPrefix = "refresh_guc_hg_"

	freshnessUpstream = "upstream"
)

var (
	tableOptions = []string{
		optionFreshness, optionMode, optionEnable, optionRewrite, optionResource, optionActiveTime, optionFormat, optionTimeout, optionZone,
		optionCores, optionMemory, optionJobRows, optionOnStale, deadletter.Option, sink.TopicOption, sink.KeyOption, sink.PausedOption,
	}
	defaultOptions = map[string]string{optionMode: modeAuto, optionEnable: "true", optionRewrite: "true", optionResource: resourceLocal}
	optionWords    = map[string][]string{
		optionMode: {modeAuto, modeIncremental, modeFull}, optionRefreshMode: {modeIncremental, modeFull}, optionResource: {resourceLocal, resourceServerless},
		optionOnStale: {"source", "serve", "error"}, deadletter.Option: {deadletter.Stop, deadletter.Keep},
	}
)

// settings is what a dynamic table's options say.
type settings struct {
	freshness time.Duration
	// upstream says to refresh whenever a table that the query names has changed.
	upstream bool
	mode     string
	enabled  bool
	// timeout bounds each refresh, unless it is 0.
	timeout time.Duration
	partitioning
	resources resources
}

// Freshness returns the age that a dynamic table's data is kept within, or false if no clock has it refreshed.
func Freshness(t *catalog.Table) (time.Duration, bool) {
	s, err := settingsOf(t)
	return s.freshness, err == nil && s.enabled && !s.upstream
}

// immediate reports whether the table is published with its sources' commits.
func (s settings) immediate() bool { return s.enabled && !s.upstream && s.freshness == 0 }

// normalizeOptions checks the options of a table or of a REFRESH, and rewrites their values in one spelling.
func normalizeOptions(options map[string]string, known []string, notice func(*sqlerr.Error)) error {
	checked := maps.Clone(options)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if strings.HasPrefix(name, tuningPrefix) && name != optionCores {
			delete(checked, name)
			notice(sqlerr.New(sqlerr.SuccessfulCompletion, "option %q has no effect in tarn", name))
		}
	}
	if err := catalog.CheckOptions(checked, known, notice); err != nil {
		return err
	}
	for name, value := range checked {
		switch words := optionWords[name]; {
		case name == optionEnable || name == optionRewrite || name == optionCascading || name == sink.PausedOption:
			flag, ok := sessionsettings.ParseBool(value)
			if !ok {
				return invalidOption(name, value, "It is true or false.")
			}
			options[name] = strconv.FormatBool(flag)
		case words != nil:
			if options[name] = strings.ToLower(value); !slices.Contains(words, options[name]) {
				return invalidOption(name, value, "It is one of "+strings.Join(words, ", ")+".")
			}
		}
	}
	return nil
}

func settingsOf(t *catalog.Table) (s settings, err error) {
	s = settings{mode: cmp.Or(t.Options[optionMode], modeAuto), enabled: t.Flag(optionEnable, true)}
	const hint = "It is an interval such as '1 second' or '0 seconds', or 'upstream'."
	text, ok := t.Options[optionFreshness]
	if !ok {
		return s, sqlerr.New(sqlerr.InvalidParameterValue, "a dynamic table needs the option %q", optionFreshness).WithHint(hint)
	}
	if s.upstream = strings.EqualFold(text, freshnessUpstream); !s.upstream {
		if s.freshness, ok = option.Duration(text); !ok {
			return s, invalidOption(optionFreshness, text, hint)
		}
	}
	if s.timeout, err = timeoutOf(t.Options); err != nil {
		return s, err
	}
	if s.resources, err = defaultResources.with(t.Options); err != nil {
		return s, err
	}
	s.partitioning, err = partitioningOf(t)
	return s, err
}

// checkMirrorOptions refuses what only mirrors take, what only those of lake tables take, and what those do not.
func (v *view) checkMirrorOptions() error {
	options := v.table.Options
	for _, name := range []string{optionOnStale, deadletter.Option} {
		if _, given := options[name]; given && v.table.Mirrors == 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "option %q is only for mirrors", name)
		}
	}
	const exact = "Such a mirror never changes an answer, so a query reads the source whenever the mirror is behind."
	switch policy := cmp.Or(options[optionOnStale], "source"); {
	case v.mirrorsLake && v.expires():
		return sqlerr.Unsupported("a time-to-live on a mirror of a lake table")
	case v.mirrorsLake && v.freezes():
		return sqlerr.Unsupported("%s on a mirror of a lake table", optionActiveTime)
	case v.mirrorsLake:
	case policy != "source":
		return sqlerr.Unsupported("%s '%s' on a mirror of a tarn table", optionOnStale, policy).WithHint(exact)
	case deadletter.Wanted(v.table):
		return sqlerr.Unsupported("%s '%s' on a mirror of a tarn table", deadletter.Option, deadletter.Keep).WithHint(exact)
	}
	return nil
}

// timeoutOf reads refresh_guc_statement_timeout, in which a bare number counts milliseconds.
func timeoutOf(options map[string]string) (time.Duration, error) {
	text, given := options[optionTimeout]
	if !given {
		return 0, nil
	}
	if _, err := strconv.Atoi(text); err == nil {
		text += " ms"
	}
	timeout, ok := option.Duration(text)
	if !ok {
		return 0, invalidOption(optionTimeout, options[optionTimeout], "It is an interval such as '30 minutes'.")
	}
	return timeout, nil
}

func invalidOption(name, value, hint string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", name, value).WithHint("%s", hint)
}
