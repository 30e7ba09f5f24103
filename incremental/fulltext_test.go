package incremental_test

import (
	"fmt"
	"strings"
	"testing"
)

const documents = `CREATE TABLE docs (id int PRIMARY KEY, title varchar(40), body text);
	INSERT INTO docs VALUES (1, 'fox', 'red fox'), (2, 'dog', 'red red dog runs'), (3, 'fox tale', 'blue fox'), (4, '', NULL),
		(5, 'bird', 'green bird sings a song');`

const bodyIndex = "CREATE INDEX ON docs USING fulltext (body)"

// The cases are written as for TestScripts. Their scores were worked out from the formula in docs/full-text.md.
func TestTextSearchAnswersAlikeWithAnIndexAndWithout(t *testing.T) {
	for text := range strings.SplitSeq(readTestdata(t, "fulltext.txt"), "\n\n") {
		lines := strings.Split(text, "\n")
		for name, index := range map[string]string{"indexed": bodyIndex, "plain": ""} {
			t.Run(name+"/"+lines[0], func(t *testing.T) {
				t.Parallel()
				db := open(t)
				db.run(t, documents+index)
				for _, line := range lines[1:] {
					db.step(t, line)
				}
			})
		}
	}
}

func TestRowsBeingRewrittenAreAlwaysCountedOnce(t *testing.T) {
	db := open(t)
	db.run(t, documents+bodyIndex+"; UPDATE docs SET body = 'word' WHERE id < 5")
	db.repeat(t, "SELECT count(*) FROM docs WHERE text_search(body, 'word') > 0", "(4)")
	for i := range 200 {
		db.run(t, fmt.Sprintf("UPDATE docs SET body = 'word %d' WHERE id = %d", i, 1+i%4))
		if i%50 == 0 {
			db.run(t, "VACUUM docs")
		}
	}
}

func TestTextThatAnUpdateLeavesOutIsStillFound(t *testing.T) {
	const (
		created = `{"op": "c", "after": {"id": %d, "n": 1, "body": "long"}}`
		updated = `{"op": "u", "after": {"id": %d, "n": 2, "body": "__debezium_unavailable_value"}}`
	)
	db := open(t)
	db.server.Produce(t, "docs", fmt.Sprintf(created, 1))
	db.run(t, "CREATE TABLE docs (id int PRIMARY KEY, n int, body text) WITH (topic = 'docs', format = 'debezium'); "+bodyIndex)
	db.run(t, "REFRESH TABLE docs")
	db.server.Produce(t, "docs", fmt.Sprintf(updated, 1), fmt.Sprintf(created, 2), fmt.Sprintf(updated, 2))
	db.run(t, "REFRESH TABLE docs")
	db.expect(t, "SELECT * FROM docs WHERE text_search(body, 'long') > 0", "(1 2 long) (2 2 long)")
}

func TestLakeTextsScoreAlikeFromTheSourceAndItsMirrors(t *testing.T) {
	const (
		best  = "SELECT id, n, round(text_search(name, 'red fox')::numeric, 4) FROM lake.s.t ORDER BY text_search(name, 'red fox') DESC LIMIT 2"
		late  = "SELECT round(text_search(name, 'red fox')::numeric, 4) FROM (SELECT name FROM lake.s.t ORDER BY id LIMIT 1) first"
		words = "SELECT id FROM full_text_search('lake.s.t', 'name', 'blue', 5)"
	)
	f := openFolder(t)
	f.put(t, "a", "1,red-fox,10 2,red-red-dog-runs,20 3,blue-fox,")
	f.put(t, "b", "4,,40 5,green-bird-sings-a-song,50")
	for _, change := range []string{
		"SELECT",
		"CREATE DYNAMIC TABLE ids MIRRORS lake.s.t (id) WITH (freshness = '1 hour')",
		"CREATE DYNAMIC TABLE names MIRRORS lake.s.t (id, name) WITH (freshness = '1 hour')",
		"CREATE INDEX ON names USING fulltext (name)",
	} {
		f.run(t, change)
		f.expect(t, best, "(1 10 1.9335) (2 20 1.0454)")
		f.expect(t, late, "(1.9335)")
		f.expect(t, words, "(3)")
	}
	f.step(t, "EXPLAIN "+best+" ?> Fulltext Filter")
	f.step(t, "EXPLAIN "+best+" ?> Delayed Columns: n")
}
