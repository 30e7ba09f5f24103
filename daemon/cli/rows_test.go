package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embedded"
)

const (
	salesColumns = "order_id int PRIMARY KEY, city text, total numeric(8,2), day date, source text DEFAULT 'file'"
	salesQuery   = "SELECT string_agg(concat_ws('|', order_id, city, total, day, source), ' ' ORDER BY order_id) FROM "
	sales        = "1|Zürich, CH|1234.50|2024-02-13|file 2|0.25|2024-03-04|file"
	cleanSales   = "order_id,city,total,day\n1,\"Zürich, CH\",1234.5,2024-02-13\n2,,0.25,2024-03-04\n"
	salesInJSON  = `{"Order_ID":1,"city":"Zürich, CH","total":1234.5,"day":"2024-02-13"}` + "%s" + `{"order_id":2,"total":0.25,"day":"2024-03-04"}`
)

func salesInParquet(t *testing.T) string {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "Order_ID", Type: arrow.PrimitiveTypes.Int64}, {Name: "city", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "total", Type: arrow.PrimitiveTypes.Float64}, {Name: "day", Type: arrow.FixedWidthTypes.Date32},
	}, nil)
	table, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{"[" + strings.Replace(fmt.Sprintf(salesInJSON, ","), "order_id", "Order_ID", 1) + "]"})
	testenv.Require(t, err)
	defer table.Release()
	var file bytes.Buffer
	testenv.Require(t, pqarrow.WriteTable(table, &file, 1, nil, pqarrow.DefaultWriterProps()))
	return file.String()
}

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	t.Setenv("TARN_PASSWORD", "")
	var dataDir string
	broker := embedded.New(t, func(c *daemon.Config) { dataDir = c.DataDir }).Brokers()[0]
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(
		"order_id;city;total;day\r\n1;Zürich, CH;1234.5;13-Feb-2024\r\n2;;0.25;4-Mar-2024\r\n", ";", "\t"))
	for i, c := range []struct {
		name, file string
		// refusal is part of the error, if there is to be one.
		refusal string
	}{
		{"clean", cleanSales, ""},
		{"mark and empty rows", "\ufeff" + strings.ReplaceAll(cleanSales, "\n", "\r\n\r\n") + ",,,\r\n", ""},
		{"German", "Umsatz 2024;;;\n;;;\nORDER ID;City;Total;Day\n1;Zürich, CH;1.234,50;13.02.2024\n2;;0,25;04.03.2024\n", ""},
		{"American", "Sales report\nDay,Order ID,City,Total,\n2/13/24,1,\"Zürich, CH\",\"1,234.50\",\n3/4/24,2,,0.25,\n", ""},
		{"British", "sep=|\norder_id|city|total|day\n1|Zürich, CH|1234.5|13/02/2024\n2||.25|04/03/2024\n", ""},
		{"UTF-16", wide, ""},
		{"JSON Lines", "\ufeff" + fmt.Sprintf(salesInJSON, "\r\n\r\n"), ""},
		{"JSON array", "[\n" + fmt.Sprintf(salesInJSON, ",\n") + "\n]\n", ""},
		{"Parquet", salesInParquet(t), ""},
		{"either order", "order_id;day\n1;03/04/2024\n", `"03/04/2024" could have the day first or the month first`},
		{"both orders", "order_id,day\n1,13/04/2024\n2,04/13/2024\n", "some values with the day first, and some with the month first"},
		{"either mark", "order_id;total\n1;1,234\n", `"1,234" could have a decimal comma or a decimal point`},
		{"Latin-1", "order_id;city\n1;Z\xfcrich\n", "Save the file as UTF-8"},
		{"short row", "order_id;city;total\n1;a;2\n2;b\n3;c;4\n", "line 3"},
		{"cut JSON", `{"order_id":1}` + "\n" + `{"order_id":`, "row 2 is not JSON"},
		{"workbook", "PK\x03\x04\x14\x00\x06\x00", "save it as CSV"},
	} {
		path := filepath.Join(t.TempDir(), "sales")
		testenv.Require(t, os.WriteFile(path, []byte(c.file), 0o600))
		sql := func(statements ...string) (string, error) {
			args := []string{"sql", "--data-dir", dataDir}
			for _, statement := range statements {
				args = append(args, "-c", statement)
			}
			return run(t.Context(), "", args...)
		}
		check := func(way, output string, err error) {
			if c.refusal == "" && (err != nil || !strings.Contains(output, sales)) || c.refusal != "" && !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("%s, by %s: %v\n%s", c.name, way, err, output)
			}
		}
		name := fmt.Sprint("sales", i)
		output, err := sql("CREATE TABLE "+name+" ("+salesColumns+")", `\copy `+name+" FROM '"+path+"'", salesQuery+name)
		check("FORMAT auto", output, err)
		if !strings.Contains(c.name, "JSON") && c.name != "Parquet" {
			output, err = sql("TRUNCATE "+name, `\copy `+name+" (order_id, city, total, day) FROM '"+path+"' CSV HEADER", salesQuery+name)
			check("FORMAT csv", output, err)
		}
		if output, err = run(t.Context(), "", "publish", "--brokers", broker, "--topic", name, "--key", "order_id", path); err == nil {
			output, err = sql(fmt.Sprintf("CREATE TABLE %s_sent (%s) WITH (topic = '%[1]s', format = 'json')", name, salesColumns),
				"REFRESH TABLE "+name+"_sent", salesQuery+name+"_sent")
		}
		check("publish", output, err)
	}

	// What PostgreSQL takes means what it does there: the month first, columns by place, and an empty row of NULLs.
	output, err := run(t.Context(), "b,a\n03/04/2024,x;y\n,\n", "sql", "--data-dir", dataDir, "-c", "CREATE TABLE strict (a date, b text)",
		"-c", "COPY strict FROM STDIN CSV HEADER", "-c", "SELECT concat_ws('|', count(*), min(a), min(b)) FROM strict")
	if err != nil || !strings.Contains(output, "2|2024-03-04|x;y") {
		t.Errorf("%v\n%s", err, output)
	}
}
