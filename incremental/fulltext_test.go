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
