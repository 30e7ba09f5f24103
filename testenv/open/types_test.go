//go:build integration

package open

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/testenv/tarn"
)

// sample is a column: its type, an expression of the row's number i, and what a reader must make of that.
type sample struct {
	of, expression string
	want           func(i int) string
	// only lists the formats that the sample is for, if not all. notSpark says that Spark has no such type in a bare file.
	only     string
	notSpark bool
}

// cycle returns a sample whose rows take some values in turn. They come in pairs: as SQL spells one, and as a reader does.
func cycle(of string, pairs ...string) sample {
	s := sample{of: of, expression: fmt.Sprintf("CASE i %% %d", len(pairs)/2)}
	for i := 0; i < len(pairs); i += 2 {
		s.expression += fmt.Sprintf(" WHEN %d THEN '%s'::%s", i/2, pairs[i], of)
	}
	s.expression += " END"
	s.want = func(i int) string { return pairs[2*(i%(len(pairs)/2))+1] }
	return s
}

// verbatim is cycle for values that a reader spells as SQL does.
func verbatim(of string, values ...string) sample {
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, value)
	}
	return cycle(of, pairs...)
}

func (s sample) in(formats string) sample {
	s.only = formats
	return s
}

func (s sample) beyondSpark() sample {
	s.notSpark = true
	return s
}

const (
	anyUUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	digits  = "9999999999999999999999999999999999999.9"
)

var samples = []sample{
	cycle("bool", "t", "true", "f", "false", "f", "false"),
	verbatim("int2", "-32768", "32767"),
	verbatim("int8", "-9223372036854775808", "9223372036854775807", "0"),
	{of: "int8", expression: "i::int8 * i * 7919 % 1000003 - 5000000", want: func(i int) string { return strconv.Itoa(i*i*7919%1000003 - 5000000) }},
	{of: "int8", expression: "i::int8 * i * i", want: func(i int) string { return strconv.Itoa(i * i * i) }},
	{of: "int4", expression: "1000000 + i * 31 % 97", want: func(i int) string { return strconv.Itoa(1000000 + i*31%97) }},
	verbatim("float4", "1.5", "-0.0", "NaN"),
	verbatim("float8", "0.1", "-Infinity", "0.0"),
	verbatim("numeric(9,2)", "-9999999.99", "0.50"),
	{of: "numeric(18,1)", expression: "i + 0.5", want: func(i int) string { return fmt.Sprint(i, ".5") }},
	verbatim("numeric(38,1)", digits, "-"+digits, "-0.1"),
	verbatim("numeric(5,1)", "NaN", "1.0").in("parquet orc"),
	verbatim("numeric", "1.5", "1.50", "NaN", "-Infinity"),
	verbatim("numeric", "1.25", "-7.00"),
	verbatim("text", "", "é😀", strings.Repeat("é", 50)),
	{of: "text", expression: "repeat('x', i % 90) || i", want: func(i int) string { return fmt.Sprint(strings.Repeat("x", i%90), i) }},
	verbatim("varchar(3)", "a ", "b"),
	cycle("char(3)", "a  ", "a"),
	cycle("bytea", `\x`, "", `\x00ff`, "00ff"),
	cycle("date", "1970-01-02", "1", "0001-01-01", "-719162", "9999-12-31", "2932896"),
	cycle("date", "infinity", "2147483647", "1970-01-01", "0").in("parquet").beyondSpark(),
	verbatim("date", "infinity", "1970-01-01").in("orc"),
	cycle("time", "00:00:01.5", "1500000").in("parquet orc").beyondSpark(),
	verbatim("time", "24:00:00", "00:00:01.5"),
	cycle("timestamp", "1970-01-01 00:00:01.000001", "1000001", "1969-12-31 23:59:58.25", "-1750000", "2015-01-01 00:00:00.1", "1420070400100000"),
	cycle("timestamp", "1969-12-31 23:59:59.5", "-500000").in("parquet iceberg"),
	verbatim("timestamp", "1969-12-31 23:59:59.5").in("orc"),
	cycle("timestamptz", "1970-01-01 02:00:01+02", "1000000").in("parquet iceberg"),
	cycle("timestamptz", "1970-01-01 02:00:01+02", "1000000").in("orc").beyondSpark(),
	verbatim("interval", "1 mon -2 days +00:00:00.000003", "00:00:00"),
	cycle("uuid", anyUUID, strings.ReplaceAll(anyUUID, "-", "")).in("parquet orc").beyondSpark(),
	verbatim("uuid", anyUUID).in("iceberg"),
	verbatim("oid", "0", "4294967295"),
	cycle(`"char"`, "a", "61"),
	verbatim("json", `{"b": 1,  "b": 2}`),
	cycle("jsonb", `{"b":1.50,"a":[]}`, `{"a": [], "b": 1.50}`),
	cycle("vector(2)", "[1.5,-2]", "[1.5,-2.0]"),
	cycle("int4[]", "{}", "[]", "{NULL}", "[null]", "{1,NULL,3}", "[1,null,3]"),
	cycle("bool[]", "{t,NULL,f}", "[true,null,false]", "{t}", "[true]"),
	cycle("text[]", `{"",a,NULL}`, "[,a,null]", "{}", "[]"),
	cycle("numeric(4,1)[]", "{1.5,NULL}", "[1.5,null]"),
	cycle("date[]", "{1970-01-03,NULL}", "[2,null]"),
	cycle("bytea[]", `{"\\x01",NULL}`, "[01,null]"),
	cycle("interval[]", `{"1 day"}`, "[1 day]"),
}

// sampleRows fills more than one granule, and several pages and strides.
const sampleRows = 5000

// createSamples makes a table of the samples that are for a format, and returns what a reader must find. Some values are NULL.
func createSamples(t *testing.T, conn *pgx.Conn, name, options, format string, forSpark bool) answer {
	chosen := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool {
		return s.only != "" && !strings.Contains(s.only, format) || forSpark && s.notSpark
	})
	want, columns, values := answer{Columns: []string{"id"}}, "id int", "i"
	for c, s := range chosen {
		want.Columns = append(want.Columns, fmt.Sprintf("%d: %s", c, strings.Trim(s.of, `"`)))
		columns += fmt.Sprintf(", %q %s", want.Columns[c+1], s.of)
		values += fmt.Sprintf(", CASE WHEN i < 2000 OR (i + %d) %% 11 > 0 THEN %s END", c, s.expression)
	}
	for i := 1; i <= sampleRows; i++ {
		row := []string{strconv.Itoa(i)}
		for c, s := range chosen {
			if i < 2000 || (i+c)%11 > 0 {
				row = append(row, s.want(i))
			} else {
				row = append(row, "null")
			}
		}
		want.Rows = append(want.Rows, row)
	}
	run(t, conn, fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s)", name, columns, options),
		fmt.Sprintf("INSERT INTO %s SELECT %s FROM generate_series(1, %d) i", name, values, sampleRows), "VACUUM "+name)
	return want
}

func TestOtherProgramsReadEveryTypeInEveryFormatAndCompression(t *testing.T) {
	t.Parallel()
	eachReader(t, func(t *testing.T, r reader, isSpark bool) {
		server, warehouse := tarn.New(t), t.TempDir()
		conn := server.Connect(t)
		var requests []request
		var wanted []answer
		add := func(q request, want answer) {
			for _, q.Least = range []int{0, 4500} {
				requests, wanted = append(requests, q), append(wanted, want.from(q.Least))
			}
		}
		for _, model := range []catalog.Model{catalog.Parquet, catalog.ORC} {
			for _, compression := range model.Compressions() {
				name := fmt.Sprint(model, "_", compression.String())
				want := createSamples(t, conn, name, fmt.Sprintf("orientation = %s, compresstype = '%s'", model, compression), string(model), isSpark)
				files := ask(t, conn, fmt.Sprintf("SELECT file FROM tarn.segments WHERE table_name = '%s'", name)).Rows
				if len(files) != 1 || filepath.Ext(files[0][0]) != "."+string(model) {
					t.Fatalf("%s has the segments %v", name, files)
				}
				add(request{Format: string(model), Path: filepath.Join(server.DataDir(), "store", "segments", files[0][0])}, want)
			}
		}
		location := filepath.Join(warehouse, "samples")
		want := createSamples(t, conn, "samples", publishedAt(location)+", compresstype = zstd", "iceberg", false)
		add(request{Format: "iceberg", Path: location, Snapshot: refresh(t, conn, "samples")}, want)
		for i, got := range r.ask(t, requests) {
			got.check(t, fmt.Sprintf("%+v", requests[i]), wanted[i])
		}
	})
}
