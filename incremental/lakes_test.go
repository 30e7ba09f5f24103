package incremental_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// folder is a database with the lake table lake.s.t (id bigint, name text, n bigint), a folder of Parquet files.
type folder struct {
	*database
	path string
}

func openFolder(t *testing.T) folder { return attachFolder(t, open(t)) }

func attachFolder(t *testing.T, db *database) folder {
	warehouse := t.TempDir()
	f := folder{db, filepath.Join(warehouse, "s", "t")}
	f.put(t, "a", "1,ann,10 2,bob,20 3,cy,")
	f.run(t, fmt.Sprintf("CREATE EXTERNAL DATABASE lake WITH catalog_type 'files' warehouse '%s' commit_topic 'commits'", warehouse))
	return f
}

// put writes a file of rows such as "1,ann,10 2,bob,", in which an empty n is NULL.
func (f folder) put(t *testing.T, name, rows string) {
	var ids, numbers []int64
	var names []parquet.ByteArray
	var present []int16
	for row := range strings.FieldsSeq(rows) {
		values := strings.Split(row, ",")
		id, err := strconv.ParseInt(values[0], 10, 64)
		must(t, err)
		ids, names, present = append(ids, id), append(names, []byte(values[1])), append(present, 0)
		if n, err := strconv.ParseInt(values[2], 10, 64); err == nil {
			numbers, present[len(present)-1] = append(numbers, n), 1
		}
	}
	required := parquet.Repetitions.Required
	root := schema.MustGroup(schema.NewGroupNode("row", required, schema.FieldList{
		schema.NewInt64Node("id", required, -1),
		schema.MustPrimitive(schema.NewPrimitiveNodeLogical("name", required, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)),
		schema.NewInt64Node("n", parquet.Repetitions.Optional, -1),
	}, -1))
	var data bytes.Buffer
	writer := file.NewParquetWriter(&data, root)
	group, err := writer.AppendBufferedRowGroupChecked()
	if err != nil {
		t.Fatal(err)
	}
	writeColumn(t, group, 0, ids, nil)
	writeColumn(t, group, 1, names, nil)
	writeColumn(t, group, 2, numbers, present)
	must(t, writer.Close())
	f.place(t, name, data.Bytes())
}

func writeColumn[T any](t *testing.T, group file.BufferedRowGroupWriter, i int, values []T, present []int16) {
	chunk, err := group.Column(i)
	must(t, err)
	_, err = chunk.(interface {
		WriteBatch([]T, []int16, []int16) (int64, error)
	}).WriteBatch(values, present, nil)
	must(t, err)
}

func (f folder) place(t *testing.T, name string, data []byte) {
	temporary := filepath.Join(f.path, "_new")
	must(t, os.MkdirAll(f.path, 0o755))
	must(t, os.WriteFile(temporary, data, 0o644))
	must(t, os.Rename(temporary, filepath.Join(f.path, name+".parquet")))
}

func (f folder) remove(t *testing.T, name string) {
	must(t, os.Remove(filepath.Join(f.path, name+".parquet")))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The cases in lakes.txt are as for TestScripts, start with the file a, and have these steps too:
//
//	put name rows    writes a file
//	spoil name       writes one that is not Parquet
//	remove name      removes one
//	event text       sends a record to the database's commit_topic
func TestLakeScripts(t *testing.T) {
	for text := range strings.SplitSeq(readTestdata(t, "lakes.txt"), "\n\n") {
		lines := strings.Split(text, "\n")
		t.Run(lines[0], func(t *testing.T) {
			t.Parallel()
			f := openFolder(t)
			for _, line := range lines[1:] {
				f.lakeStep(t, line)
			}
		})
	}
}

func (f folder) lakeStep(t *testing.T, line string) {
	t.Helper()
	switch verb, rest, _ := strings.Cut(line, " "); verb {
	case "put":
		name, rows, _ := strings.Cut(rest, " ")
		f.put(t, name, rows)
	case "spoil":
		f.place(t, rest, []byte("this is not a Parquet file"))
	case "remove":
		f.remove(t, rest)
	case "event":
		f.server.Produce(t, "commits", rest)
	default:
		f.step(t, line)
	}
}

func TestCopiesFollowRandomChangesToFiles(t *testing.T) {
	t.Parallel()
	f, random := openFolder(t), rand.New(rand.NewPCG(5, 5))
	f.run(t, `CREATE DYNAMIC TABLE m MIRRORS lake.s.t (id, 600 / n) WHERE id % 3 <> 0 WITH (freshness = '1 hour', on_error = 'dead_letter')`)
	f.createView(t, "sums", "SELECT count(*), coalesce(sum(id), 0), count(DISTINCT name) FROM lake.s.t WHERE n > 2")
	files := map[string][]int{"a": nil}
	f.put(t, "a", "")
	for range 12 {
		for range 2 {
			name, other := string(rune('a'+random.IntN(5))), string(rune('a'+random.IntN(5)))
			ids := slices.Clone(files[other])
			if other != "a" && other != name && ids != nil {
				f.remove(t, other)
				delete(files, other)
			}
			for range []int{1, 50, 6000}[random.IntN(3)] {
				ids = append(ids, random.IntN(1_000_000))
			}
			files[name] = ids[max(len(ids)-9000, 0):]
			var rows strings.Builder
			for _, id := range files[name] {
				fmt.Fprintf(&rows, "%d,n%d,%d ", id, id%50, id%97)
			}
			f.put(t, name, rows.String())
		}
		var kept, total, aside, count, sum int
		names := map[int]bool{}
		for _, ids := range files {
			for _, id := range ids {
				if id%3 != 0 && id%97 == 0 {
					aside++
				} else if id%3 != 0 {
					kept, total = kept+1, total+id+600/(id%97)
				}
				if id%97 > 2 {
					count, sum, names[id%50] = count+1, sum+id, true
				}
			}
		}
		f.run(t, "REFRESH TABLE m; REFRESH TABLE sums")
		f.expect(t, "SELECT count(*), coalesce(sum(a + b), 0), (SELECT count(*) FROM m$dead_letters) FROM m AS m (a, b)", fmt.Sprintf("(%d %d %d)", kept, total, aside))
		f.expect(t, "TABLE sums", fmt.Sprintf("(%d %d %d)", count, sum, len(names)))
	}
}
