// Package settings holds what SET changes and SHOW shows. Every setting is a row of one table, and a value
// that tarn cannot honour is an error.
package settings

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The superuser and the one database.
const (
	User     = "tarn"
	Database = "tarn"
)

// Values is a value for every setting. It never changes: With returns a new one.
type Values struct {
	// User is Role, or SessionUser if the session has become no other.
	User, SessionUser, Role Identity

	Zone *time.Location
	// SearchPath lists the schemas as they were given. They need not exist. It leaves out $user, since the schema of
	// that name holds system tables, which would hide the user's own.
	SearchPath []string
	// A timeout of zero is no timeout.
	StatementTimeout, IdleTimeout, IdleInTransactionTimeout time.Duration
	MirrorRewrite, QueryRewrite                             bool
	// FetchBack lets a mirror's answer be completed from the lake. ReadLatest adds the lake's unapplied changes to it,
	// and VisibleSnapshot makes other reads of its source see what it does.
	FetchBack, ReadLatest, VisibleSnapshot bool
	// MaxStaleness is the greatest age of the data that a statement may read, or zero for any.
	MaxStaleness time.Duration
	// SearchWidth and SearchProbes are for vector indexes, and SearchBatch and SearchParallelism for LATERAL searches.
	SearchWidth, SearchProbes, SearchBatch, SearchParallelism int
	// TableFormat, Tablespace and Buckets are for new tables that do not choose their own.
	TableFormat, Tablespace string
	Buckets                 int
	// ReadOnly is whether the present transaction is, and Standby whether the server is a read replica.
	ReadOnly, Standby bool
	// PlanKey is equal for two Values under which every statement has the same plan.
	PlanKey string

	changed map[string]string // by lower-case name
}

var defaults = (&Values{}).derive()

const maxChanged, maxBytes = 1000, 256 << 10

// Defaults returns the values of a new session.
func Defaults() *Values { return defaults }

// Get returns a setting as SHOW prints it.
func (v *Values) Get(name string) (string, error) {
	key := strings.ToLower(name)
	if _, custom := v.changed[key]; !custom && byName[key] == nil {
		return "", unrecognized(name)
	}
	return v.text(key), nil
}

// With returns the values with one setting changed. A name with a dot that is not tarn's own takes any value.
func (v *Values) With(name, value string) (*Values, error) {
	key := strings.ToLower(name)
	s, err := settable(name)
	if err != nil {
		return nil, err
	}
	size := len(key) + len(value)
	for other, text := range v.changed {
		size += len(other) + len(text)
	}
	if size > maxBytes || len(v.changed) >= maxChanged && v.changed[key] == "" {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can change at most %d settings, of %d bytes in all", maxChanged, maxBytes)
	}
	if key, value = strings.Clone(key), strings.Clone(value); s != nil {
		if value, err = s.parse(s, value); err != nil {
			return nil, err
		}
	}
	if key == "transaction_read_only" && value == off && v.Standby {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot set transaction read-write mode during recovery")
	}
	next := v.clone()
	if next.changed[key] = value; s != nil && s.alias != "" {
		next.changed[s.alias] = value
	}
	return next.derive(), nil
}

// OnStandby returns the values on a read replica, where every transaction is read-only.
func (v *Values) OnStandby() *Values {
	next := v.clone()
	next.changed["in_hot_standby"] = on
	return next.derive()
}

// Reset returns the values with one setting as it is in initial.
func (v *Values) Reset(name string, initial *Values) (*Values, error) {
	key := strings.ToLower(name)
	s, err := settable(name)
	if err != nil {
		return nil, err
	}
	next := v.clone()
	if value, changed := initial.changed[key]; changed || s == nil {
		next.changed[key] = value
	} else {
		delete(next.changed, key)
	}
	if s != nil && s.alias != "" {
		next.changed[s.alias] = next.text(key)
	}
	return next.derive(), nil
}

// Reported yields the settings that clients track and that differ from those of previous, which may be nil.
func (v *Values) Reported(previous *Values) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for i := range table {
			s := &table[i]
			if !s.reported {
				continue
			}
			key := strings.ToLower(s.Name)
			if value := v.text(key); (previous == nil || previous.text(key) != value) && !yield(s.Name, value) {
				return
			}
		}
	}
}

// Shows reports whether the client wants messages of a severity, such as NOTICE.
func (v *Values) Shows(severity string) bool {
	switch v.text("client_min_messages") {
	case "error":
		return false
	case "warning":
		return severity == "WARNING"
	}
	return true
}

// All yields every setting in order of name.
func All() iter.Seq[*Setting] {
	return func(yield func(*Setting) bool) {
		for i := range table {
			if !yield(&table[i]) {
				return
			}
		}
	}
}

// Find returns the setting with the name, in any case, or nil.
func Find(name string) *Setting { return byName[strings.ToLower(name)] }

// settable returns the setting with the name, or nil for one of the user's own.
func settable(name string) (*Setting, error) {
	s := Find(name)
	prefix, _, dotted := strings.Cut(strings.ToLower(name), ".")
	switch {
	case s == nil && (!dotted || prefix == "tarn"):
		return nil, unrecognized(name)
	case s != nil && s.parse == nil:
		return nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", s.Name)
	}
	return s, nil
}

func unrecognized(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name)
}

func (v *Values) clone() *Values {
	next := &Values{SessionUser: v.SessionUser, Role: v.Role, changed: make(map[string]string, len(v.changed)+1)}
	maps.Copy(next.changed, v.changed)
	return next
}

func (v *Values) text(key string) string {
	if key == "transaction_read_only" && v.changed["in_hot_standby"] == on {
		return on
	}
	if value, changed := v.changed[key]; changed {
		return value
	}
	s := byName[key]
	if s.OfTransaction {
		return v.text("default_" + key)
	}
	return s.Default
}

// derive fills the exported fields from text that parse has already accepted.
func (v *Values) derive() *Values {
	v.User = cmp.Or(v.Role, v.SessionUser)
	v.Zone, _, _ = loadZone(v.text("timezone"))
	v.SearchPath, _ = SplitNames(v.text("search_path"), ",")
	v.SearchPath = slices.DeleteFunc(v.SearchPath, func(schema string) bool { return schema == "$user" })
	v.StatementTimeout, _ = parseMilliseconds(v.text("statement_timeout"))
	v.IdleTimeout, _ = parseMilliseconds(v.text("idle_session_timeout"))
	v.IdleInTransactionTimeout, _ = parseMilliseconds(v.text("idle_in_transaction_session_timeout"))
	v.MaxStaleness, _ = parseMilliseconds(v.text("tarn.max_staleness"))
	v.MirrorRewrite = v.text("hg_enable_mirror_table_rewrite") == on
	v.QueryRewrite = v.text("hg_enable_query_rewrite") == on
	v.FetchBack, v.ReadLatest = v.text("tarn.mirror_fetch_back") == on, v.text("tarn.mirror_read_latest") == on
	v.VisibleSnapshot = v.text("hg_enable_external_table_visible_snapshot_consistent") == on
	v.SearchWidth, _ = strconv.Atoi(v.text("hg_vector_ef_search"))
	v.SearchProbes, _ = strconv.Atoi(v.text("ivf.nprobe"))
	v.SearchBatch, _ = strconv.Atoi(v.text("tarn.search_batch_size"))
	v.SearchParallelism, _ = strconv.Atoi(v.text("tarn.search_parallelism"))
	v.TableFormat, v.Tablespace = v.text("default_table_format"), v.text("default_tablespace")
	v.Buckets, _ = strconv.Atoi(v.text("default_hash_table_bucket_number"))
	v.ReadOnly, v.Standby = v.text("transaction_read_only") == on, v.text("in_hot_standby") == on
	v.PlanKey = strings.Join([]string{
		v.text("timezone"), v.text("search_path"), strconv.FormatBool(v.MirrorRewrite), strconv.FormatBool(v.QueryRewrite),
		strconv.FormatBool(v.FetchBack), strconv.FormatUint(uint64(v.User.ID), 10),
	}, "\x00")
	return v
}
