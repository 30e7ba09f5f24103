package paths

import "testing"

func TestALakeTableIsIndexedThroughItsMirror(t *testing.T) {
	const create = "CALL sys.create_global_index(table => 'lake.media.doc', index_column => 'shop', index_type => 'bitmap')"
	l := newLake(t)
	l.write(1, 5000, "word")
	l.fails(create, "55000", "has no mirror")
	l.mirror("m", "(id, shop, body)")
	l.fails("CREATE INDEX ON lake.media.doc (shop)", "0A000", "another database")
	l.run(create)
	l.run("CALL sys.create_global_index('lake.media.doc', 'body', 'full-text')")
	l.run("VACUUM m")
	l.gives(`SELECT index_type FROM lake.media."doc$table_indexes" ORDER BY 1`, "bitmap", "full-text")
	l.gives("SELECT progress FROM hg_show_build_index_progress('lake.media.doc')", "100.00%", "100.00%")

	const query = "SELECT id FROM lake.media.doc WHERE shop = 7"
	l.plans("(ANALYZE) "+query, "Index Scan using m_shop_idx on m", "Rows Removed by Index")
	l.agrees(query)

	const drop = "CALL sys.drop_global_index('lake.media.doc', 'shop', 'bitmap')"
	l.run("CREATE ROLE reader; GRANT ALL ON DATABASE lake TO reader; SET ROLE reader")
	l.fails(drop, "42501", "owner")
	l.gives("SELECT count(*) FROM hg_show_build_index_progress('m')", "0")
	l.run("RESET ROLE; " + drop)
	l.plans(query, "Seq Scan on m")
}
