package paimon

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/lake"
)

// published returns the folder of the tables from the tests of Paimon C++ (Alibaba Inc., Apache-2.0).
func published(t *testing.T) string {
	folder := must(filepath.Abs("../../../../shared/paimon"))
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the published tables are absent")
	}
	return folder
}

func publishedTable(t *testing.T, name string) lake.Table {
	warehouse := t.TempDir()
	check(os.Symlink(published(t), filepath.Join(warehouse, "d.db")))
	return openTable(warehouse, name)
}

// publishedRows restates what those tests say of each table, by snapshot. Timestamps are read to the microsecond.
func publishedRows() map[string]map[int64][]string {
	const roads = "Two roads diverged in a wood, and I took the one less traveled by, And that has made all the difference."
	const hero = "Whether I shall turn out to be the hero of my own life."
	rows := func(text string) []string { return strings.Split(text, ";") }
	day := func(n int64) string { return time.Unix(n*86400, 0).UTC().Format(time.DateOnly) }
	typed := []string{
		"10|1|" + day(1234) + `|2033-05-18 03:33:20|123456789987654321.45678|\x616464`,
		"20|1|" + day(-1234) + `|1899-01-01 00:59:20.001001|-123456789987654321.45678|\x626164`,
		"10|1|" + day(19909) + `|2033-05-18 03:33:20.000001|12.30000|\x636174`,
		"10|1|" + day(0) + `|2008-12-28 00:00:00.000123|null|\x646164`,
		"10|1|" + day(100) + `|2008-12-28 00:00:00.000123|-123.45000|\x656174`,
		`10|1|null|1899-01-01 00:59:20.001001|0.00000|\x666174`,
		"20|0|" + day(-100) + `|null|0.00000|\x676574`,
		"10|1|" + day(20006) + "|2024-10-10 10:10:10.1001|1728551410100.10010|null",
	}
	old := rows("Alice|10|1|11.1;Bob|10|0|12.1;Emily|10|0|13.1;Tony|10|0|14.1;Lucy|20|1|14.1;Emily|10|0|15.1;Bob|10|0|12.1;" +
		"Alex|10|0|16.1;Paul|20|1|null;David|10|0|17.1;Lily|10|0|17.1")
	indexed := rows("Alice|10|1|11.1;Bob|10|1|12.1;Emily|10|0|13.1;Tony|10|0|14.1;Lucy|20|1|15.1;Bob|10|1|16.1;Tony|20|0|17.1;Alice|20|null|18.1")
	tracked := rows("Lily|2|12|2.1|0|1;Alice|3|13|3.1|1|1;Bob|4|14|4.1|2|2;David|5|15|5.1|3|2")
	altered := []string{
		"1970-01-05 00:00:00|0|1|100|2024-11-26 06:38:56.001000001|0.020|t|null|0|1",
		"1969-11-18 00:00:00|0|1|110|2024-11-26 06:38:56.011000011|11.120|t|null|1|1",
		"1971-03-21 00:00:00|0|1|120|2024-11-26 06:38:56.021000021|22.220|f|null|2|1",
		"1957-11-01 00:00:00|0|1|130|2024-11-26 06:38:56.031000031|333.320|f|null|3|1",
		"2091-09-07 00:00:00|0|1|140|2024-11-26 06:38:56.041000041|444.420|t|null|4|1",
		"2024-11-26 06:38:56.054|0|1|150|2024-11-26 15:28:31|55.002|t|56|5|3",
		"2024-11-26 06:38:56.064|0|1|160|2024-11-26 15:28:41|666.012|f|66|6|3",
		"2024-11-26 06:38:56.074|0|1|170|2024-11-26 15:28:51|-77.022|t|76|7|3",
		"2024-11-26 06:38:56.084|0|1|180|2024-11-26 15:29:01|8.032|t|-86|8|3",
		"2024-11-26 06:38:56.094|0|1|190|I'm strange|-999.420|f|96|9|3",
	}
	var blobs []string
	for i, name := range strings.Fields("Lily Alice Bob Cindy Dave Apple Banana Cherry Durian Elderberry") {
		blobs = append(blobs, strings.Join(slices.Insert(strings.Split(altered[i], "|")[:8], 6, fmt.Sprintf(`\x%x`, name)), "|"))
	}
	kept := roads + "|10|1|11;Bob|10|0|12.1;Emily|10|0|13.1;David|10|0|17.1;Lucy|20|1|14.1;Paul|20|1|18.1;"
	first, second := rows(kept+"Alice|10|1|11.1;Tony|10|0|14.1;Alex|10|0|16.1"), rows(kept+"Alice|10|1|19.1;Alex|10|0|16.1")
	kept += "Alice|10|1|19.1;Skye|10|0|21;Marco|10|0|21.1;"
	renamed := "1|Bob|22|24|null|26|1|null;1|Emily|32|34|null|36|1|null;1|David|62|64|null|66|1|null;1|" + hero +
		"|72|74|null|76|1|null;1|" + roads + "|2|4|null|6|0|null;1|Alice|12|94|null|96|0|null;"
	return map[string]map[int64][]string{
		"append_types": {1: typed[:3], 2: typed[:7], 3: typed, 4: typed},
		"append_nested": {1: {
			`{"0": 0}|{0.1,0.2}|{"f0": true, "f1": 2}|1970-01-01 00:02:03.123123|` + day(2456) + "|0.22",
			`{"127": 32767, "-128": -32768}|{1.1,1.2}|{"f0": false, "f1": 2222}|1970-01-01 00:02:03.123123|` + day(245) + "|0.12",
			`{"1": 64, "2": 32}|{2.2,3.2}|{"f0": true, "f1": 2}|1970-01-01 00:00:00|` + day(24) + "|null",
		}},
		"append_orc_v09":                       {1: old[:5], 2: old[:9], 3: old[:10], 4: old, 5: old},
		"append_global_index":                  {1: indexed, 2: indexed, 3: indexed, 4: indexed},
		"rowtracking_compacted$row_tracking":   {1: tracked[:2], 4: tracked},
		"evolution_overwrite_col$row_tracking": {1: rows("Lily|2|12|null|0|1;Alice|4|14|null|1|1"), 2: rows("Lily|2|102|2.1|0|2;Alice|4|104|3.1|1|2")},
		"evolution_altered$row_tracking":       {3: altered},
		"evolution_blob_orc":                   {3: blobs},
		"pk_mor":                               {1: first, 2: second, 3: second, 4: rows(kept + "Alex|10|0|21.2"), 5: rows(kept + "Skye2|10|0|31;Marco2|10|0|31.1")},
		"pk_dv":                                {2: first, 3: first, 4: second, 5: second, 6: second},
		"pk_partial_update":                    {2: rows("0|1|100|t|new_apple;1|0|2|f|null;1|1|133.3|f|banana;2|1|144.4|t|orange")},
		"pk_dv_altered": {
			5: rows(renamed + "1|Alex|52|54|null|56|1|null"),
			6: rows(renamed + "1|Alex|52|514|518|516|1|519;1|Paul|502|504|508|506|0|509"),
		},
	}
}

func TestPublishedTablesHaveTheirRows(t *testing.T) {
	for name, want := range publishedRows() {
		t.Run(name, func(t *testing.T) {
			checkHistory(t, publishedTable(t, name), func(id int64) ([]string, bool) {
				rows, ok := want[id]
				delete(want, id)
				return rows, ok
			})
			if len(want) > 0 {
				t.Errorf("snapshots are missing: %v", want)
			}
		})
	}
}

func TestMergeOnReadShowsLevelZero(t *testing.T) {
	warehouse := t.TempDir()
	check(os.CopyFS(warehouse+"/d.db/t", os.DirFS(published(t)+"/pk_dv")))
	path := warehouse + "/d.db/t/schema/schema-0"
	editJSON(path, path, func(s map[string]any) { s["options"].(map[string]any)["deletion-vectors.merge-on-read"] = "true" })
	merged := publishedRows()["pk_mor"]
	checkHistory(t, openTable(warehouse, "t"), func(id int64) ([]string, bool) { return merged[[]int64{0, 1, 1, 2, 2, 4, 5}[id]], true })
}

func TestIndexesAndHistoryAreListed(t *testing.T) {
	table := publishedTable(t, "append_global_index")
	var got []string
	for _, f := range must(must(table.Latest(t.Context())).Indexes(t.Context())) {
		got = append(got, fmt.Sprint(f.Type, " ", f.FieldName, " ", *f.FirstRowID, *f.LastRowID, f.Rows))
	}
	sameRows(t, "the indexes", 4, []string{"bitmap f0 0 7 8", "bitmap f1 0 7 8", "bitmap f2 0 7 8"}, got)
	history := must(publishedTable(t, "append_types").History(t.Context()))
	if len(history) != 4 || history[3].Kind != "COMPACT" || *history[1].TotalRecords != 7 {
		t.Errorf("the history is %+v", history)
	}
}
