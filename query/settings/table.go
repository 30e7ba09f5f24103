package settings

import (
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
)

// Setting describes one setting.
type Setting struct {
	Name, Default, Description string
	// OfTransaction says that the setting lasts for one transaction, and starts as the one named default_<Name>.
	OfTransaction bool
	// QuotedList says that SET joins several values, each quoted as a name; List says that it joins them as they are.
	QuotedList, List bool

	// parse checks a value and returns it as SHOW prints it. It is nil if the setting cannot be changed.
	parse func(s *Setting, value string) (string, error)
	// alias is another setting that always has the same value.
	alias string
	// reported says that clients are told of every change.
	reported bool
}

// Settable reports whether SET takes any value for the setting.
func (s *Setting) Settable() bool { return s.parse != nil || IsIdentity(s.Name) }

const (
	on  = "on"
	off = "off"
)

var isolation = oneOf([]string{"read uncommitted", "read committed", "repeatable read"}, "serializable")

var table = []Setting{
	{Name: "application_name", parse: anyText, reported: true, Description: "The name that the client goes by."},
	{Name: "array_nulls", Default: on, parse: fixedBool, Description: "NULL in an array literal is a null element."},
	{Name: "bytea_output", Default: "hex", parse: oneOf([]string{"hex"}, "escape"), Description: "How bytea is printed."},
	{Name: "check_function_bodies", Default: on, parse: boolean, Description: "No effect: there are no user functions."},
	{Name: "client_encoding", Default: "UTF8", parse: encoding, reported: true, Description: "The client's character set."},
	{
		Name: "client_min_messages", Default: "notice", Description: "The least severe messages that the client is sent.",
		parse: oneOf([]string{"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"}),
	},
	{Name: "DateStyle", Default: "ISO, MDY", List: true, parse: dateStyle, reported: true, Description: "How dates are read and printed."},
	{
		Name: "default_hash_table_bucket_number", Default: "8", parse: integerIn(1, catalog.MaxBuckets), alias: "default_magma_hash_table_nvseg_per_node",
		Description: "The buckets of a distributed table that gives no bucketnum.",
	},
	{
		Name: "default_magma_hash_table_nvseg_per_node", Default: "8", parse: integerIn(1, catalog.MaxBuckets), alias: "default_hash_table_bucket_number",
		Description: "The same as default_hash_table_bucket_number.",
	},
	{Name: "default_table_access_method", Default: "heap", parse: fixed, Description: "No effect: default_table_format chooses how tables are stored."},
	{
		Name: "default_table_format", Default: "column", Description: "The FORMAT of a new table that chooses no storage model.",
		parse: oneOf([]string{"column", "magmaap", "row", "appendonly", "ao", "parquet", "orc", "s3"}),
	},
	{Name: "default_tablespace", parse: anyText, Description: "The tablespace of new tables. If it is empty, they go to the database's."},
	{Name: "default_transaction_deferrable", Default: off, parse: boolean, Description: "No effect below the serializable level."},
	{Name: "default_transaction_isolation", Default: "repeatable read", parse: isolation, Description: "The isolation level of new transactions."},
	{Name: "default_transaction_read_only", Default: off, parse: boolean, reported: true, Description: "New transactions are read-only."},
	{Name: "default_with_oids", Default: off, parse: fixedBool, Description: "Tables have no OID column."},
	{Name: "escape_string_warning", Default: on, parse: boolean, Description: "No effect: strings always conform to the standard."},
	{Name: "extra_float_digits", Default: "1", parse: floatDigits, Description: "Floats are printed with the fewest digits that are exact."},
	{
		Name: "hg_enable_external_table_visible_snapshot_consistent", Default: off, parse: boolean,
		Description: "A query that scans a lake table sees the snapshot that its mirror has.",
	},
	{Name: "hg_enable_mirror_table_rewrite", Default: on, parse: boolean, Description: "Queries may be answered from mirrors."},
	{Name: "hg_enable_query_rewrite", Default: on, parse: boolean, Description: "Queries may be answered from dynamic tables."},
	{Name: "hg_vector_ef_search", Default: "0", parse: integerIn(0, 100_000), alias: "hnsw.ef_search", Description: "The width of a search in a vector graph. With 0 the index chooses."},
	{Name: "hnsw.ef_search", Default: "0", parse: integerIn(0, 100_000), alias: "hg_vector_ef_search", Description: "The same as hg_vector_ef_search."},
	{Name: "idle_in_transaction_session_timeout", Default: "0", parse: timeout, Description: "How long a session may wait inside a transaction."},
	{Name: "idle_session_timeout", Default: "0", parse: timeout, Description: "How long a session may wait outside a transaction."},
	{Name: "in_hot_standby", Default: off, reported: true, Description: "Whether the server is a standby."},
	{Name: "integer_datetimes", Default: on, reported: true, Description: "Times are kept as integers."},
	{
		Name: "IntervalStyle", Default: "postgres", reported: true, Description: "How intervals are printed.",
		parse: oneOf([]string{"postgres"}, "postgres_verbose", "sql_standard", "iso_8601"),
	},
	{Name: "is_superuser", Default: on, reported: true, Description: "Whether the user is a superuser."},
	{Name: "ivf.nprobe", Default: "0", parse: integerIn(0, 32768), alias: "ivfflat.probes", Description: "How many lists a search of an ivfpq index reads. With 0 the index chooses."},
	{Name: "ivfflat.probes", Default: "0", parse: integerIn(0, 32768), alias: "ivf.nprobe", Description: "The same as ivf.nprobe."},
	{Name: "jit", Default: off, parse: fixedBool, Description: "Queries are not compiled to machine code."},
	{Name: "lc_collate", Default: "C", Description: "Text compares bytewise."},
	{Name: "lc_ctype", Default: "C", Description: "The locale that classifies characters."},
	{Name: "lc_messages", Default: "C", parse: fixed, Description: "The language of messages."},
	{Name: "lc_monetary", Default: "C", parse: fixed, Description: "The locale of amounts of money."},
	{Name: "lc_numeric", Default: "C", parse: fixed, Description: "The locale of numbers."},
	{Name: "lc_time", Default: "C", parse: fixed, Description: "The locale of dates and times."},
	{Name: "lock_timeout", Default: "0", parse: timeout, Description: "No effect: there are no locks to wait for."},
	{Name: "max_identifier_length", Default: "63", Description: "The longest name, in bytes."},
	{Name: "max_index_keys", Default: "32", Description: "The most columns in a key."},
	{Name: "role", Default: "none", Description: "The current role."},
	{Name: "row_security", Default: on, parse: boolean, Description: "No effect: there are no row policies."},
	{Name: "scram_iterations", Default: "4096", reported: true, Description: "The iterations of a SCRAM secret."},
	{Name: "search_path", Default: `"$user", public`, QuotedList: true, parse: nameList, Description: "The schemas in which names are looked up."},
	{Name: "server_encoding", Default: "UTF8", reported: true, Description: "The database's character set."},
	{Name: "server_version", Default: "17.0", reported: true, Description: "The version of PostgreSQL that tarn behaves as."},
	{Name: "server_version_num", Default: "170000", Description: "server_version as a number."},
	{Name: "session_authorization", Default: User, reported: true, Description: "The session's user."},
	{Name: "standard_conforming_strings", Default: on, parse: fixedBool, reported: true, Description: "A backslash in a string is a backslash."},
	{Name: "statement_timeout", Default: "0", parse: timeout, Description: "How long a statement may run."},
	{Name: "synchronize_seqscans", Default: off, parse: fixedBool, Description: "Scans do not join others that are under way."},
	{
		Name: "synchronous_commit", Default: on, Description: "No effect: a commit always waits for the disk.",
		parse: boolOr("local", "remote_write", "remote_apply"),
	},
	{Name: "tarn.max_staleness", Default: "0", parse: staleness, Description: "The age beyond which reading a source or dynamic table is an error."},
	{Name: "tarn.mirror_fetch_back", Default: on, parse: boolean, Description: "Columns that a mirror lacks may be fetched from the lake."},
	{Name: "tarn.mirror_read_latest", Default: off, parse: boolean, Description: "A mirror's answer includes the lake's unapplied changes."},
	{Name: "tarn.search_batch_size", Default: "256", parse: integerIn(1, 4096), Description: "How many outer rows a LATERAL search takes at a time."},
	{Name: "tarn.search_parallelism", Default: "16", parse: integerIn(1, 1024), Description: "The most cores that share a batch of a LATERAL search."},
	{Name: "TimeZone", Default: "UTC", parse: timeZone, reported: true, Description: "The zone in which times are read and printed."},
	{Name: "transaction_deferrable", OfTransaction: true, parse: boolean, Description: "No effect below the serializable level."},
	{Name: "transaction_isolation", OfTransaction: true, parse: isolation, Description: "The isolation level. Each runs as repeatable read."},
	{Name: "transaction_read_only", OfTransaction: true, parse: boolean, Description: "The transaction is read-only."},
	{Name: "transaction_timeout", Default: "0", parse: fixed, Description: "Transactions have no time limit."},
	{Name: "xmloption", Default: "content", parse: oneOf([]string{"content", "document"}), Description: "No effect: there is no xml type."},
}

var byName = func() map[string]*Setting {
	index := map[string]*Setting{}
	for i := range table {
		index[strings.ToLower(table[i].Name)] = &table[i]
	}
	return index
}()
