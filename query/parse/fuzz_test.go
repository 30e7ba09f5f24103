package parse

import (
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// A text with a part of it repeated, which is how depth comes about, parses or gets an error with a place in the text.
// Either way the parser is unharmed.
func FuzzStatements(f *testing.F) {
	for _, sql := range []string{
		"CREATE DYNAMIC TABLE IF NOT EXISTS s.d (a, b) LOGICAL PARTITION BY LIST (a) WITH (freshness = '1 minute') AS SELECT |1 + |2 DISTRIBUTED BY (a)",
		"CREATE DYNAMIC TABLE m MIRRORS lake.s.t (a, b) WITH (freshness = '1 minute', orientation = row) WHERE |NOT |a",
		"ALTER DYNAMIC TABLE d SET (auto_refresh_enable = false); ALTER DYNAMIC TABLE d AS |SELECT 1 UNION |SELECT 2; DROP DYNAMIC TABLE IF EXISTS d CASCADE",
		"CREATE EXTERNAL DATABASE l WITH catalog_type 'paimon' |warehouse 'w' |; ALTER EXTERNAL DATABASE l WITH (comment = 'x'); DROP EXTERNAL DATABASE l",
		"REFRESH OVERWRITE DYNAMIC TABLE d PARTITION (a = 1) WITH (refresh_mode = 'full'); EXPLAIN ANALYZE REFRESH TABLE |a.|t",
		"SUBSCRIBE (SELECT a|[1]| FROM t) WITH (snapshot = false); DECLARE c CURSOR FOR SUBSCRIBE t; CALL tarn.backup('a', b => 'c')",
		"ALTER TABLE t RESYNC WITH (start = 'latest'); ALTER TABLE t SKIP TRANSACTION 'x'; ALTER TABLE t SET FORMAT 'orc'|, SET DISTRIBUTED RANDOMLY|",
		"SELECT * FROM a |JOIN b FOR SYSTEM_TIME AS OF PROCTIME() ON true |", "INSERT INTO t VALUES (1, 'a')|, (-2.5, $1)| RETURNING *",
		"SELECT 1|::int COLLATE \"C\" IS NULL|", "SELECT |CASE WHEN a BETWEEN 1 AND 2 THEN |E'\\'' /* /* */ */, $x$ ) $x$, U&'a'", "COPY t FROM STDIN (|FORMAT json, |HEADER)",
		"SELECT |(SELECT |1", "SELECT |- |1", "SELECT a |AT TIME ZONE b |FROM t",
	} {
		before, rest, _ := strings.Cut(sql, "|")
		repeated, after, _ := strings.Cut(rest, "|")
		f.Add(before, repeated, after, "", uint16(1))
		f.Add(before, repeated, after, ")", uint16(3000))
	}
	// The first call compiles the parser, which can take longer than the fuzzer allows an input.
	if _, err := Parse("SELECT a"); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, before, opening, inner, closing string, times uint16) {
		n := min(int(times), 40_000/(1+len(opening)+len(closing)))
		sql := before + strings.Repeat(opening, n) + inner + strings.Repeat(closing, n)
		if _, err := Parse(sql); err != nil && (sqlerr.Is(err, sqlerr.InternalError) || sqlerr.From(err).Offset < 0 || sqlerr.From(err).Offset > len(sql)+1) {
			t.Fatalf("%v, at %d of %d", err, sqlerr.From(err).Offset, len(sql))
		}
		Shape(sql, nil, nil)
		if query, err := Query("SELECT a"); err != nil || len(query.TargetList) != 1 {
			t.Fatalf("afterwards the parser gives %v, %v", query, err)
		}
	})
}
