package flight_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	_ "github.com/apache/arrow-go/v18/arrow/extensions" // lets the client read arrow.uuid
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

const endless = `SELECT i, repeat('x', 100) FROM generate_series(1, 1000000000) i`

type client struct {
	*flightsql.Client
	t   *testing.T
	ctx context.Context
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, adjust ...func(*daemon.Config)) *embedded.Server {
	return embedded.New(t, append(adjust, func(c *daemon.Config) { c.Flight, c.EmbeddedKafka, c.SlowStatement = "127.0.0.1:0", "", 0 })...)
}

func dial(t *testing.T, server *embedded.Server) *client {
	c, err := flightsql.NewClient(server.FlightAddress(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return &client{c, t, t.Context()}
}

func (c *client) logIn(password string) error {
	ctx, err := c.Client.Client.AuthenticateBasicToken(c.t.Context(), "tarn", password)
	if err == nil {
		c.ctx = ctx
	}
	return err
}

func connect(t *testing.T, server *embedded.Server) *client {
	c := dial(t, server)
	check(t, c.logIn(server.Password()))
	return c
}

func (c *client) exec(statements ...string) {
	c.t.Helper()
	for _, sql := range statements {
		_, err := c.ExecuteUpdate(c.ctx, sql)
		check(c.t, err)
	}
}

func (c *client) fetch(info *flight.FlightInfo, err error) (batches []arrow.RecordBatch, _ error) {
	if err != nil {
		return nil, err
	}
	reader, err := c.DoGet(c.ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return nil, err
	}
	for reader.Next() {
		reader.RecordBatch().Retain()
		batches = append(batches, reader.RecordBatch())
	}
	return batches, reader.Err()
}

// text spells a result with spaces between values and commas between rows.
func (c *client) text(info *flight.FlightInfo, err error) string {
	c.t.Helper()
	batches, err := c.fetch(info, err)
	check(c.t, err)
	var rows []string
	for _, batch := range batches {
		for row := range int(batch.NumRows()) {
			var values []string
			for _, column := range batch.Columns() {
				values = append(values, column.ValueStr(row))
			}
			rows = append(rows, strings.Join(values, " "))
		}
	}
	return strings.Join(rows, ", ")
}

func (c *client) expect(sql, want string) {
	c.t.Helper()
	if got := c.text(c.Execute(c.ctx, sql)); got != want {
		c.t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func (c *client) await(sql string) {
	c.t.Helper()
	for tick, deadline := time.Tick(5*time.Millisecond), time.Now().Add(time.Minute); c.text(c.Execute(c.ctx, sql)) != "true"; <-tick {
		if time.Now().After(deadline) {
			c.t.Fatal("still false:", sql)
		}
	}
}

func fails(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

func TestEveryTypeHasItsArrowForm(t *testing.T) {
	c := connect(t, serve(t))
	const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	for _, test := range []struct{ sqlType, value, arrowType, want string }{
		{"bool", "t", "bool", "true"},
		{"int2", "-7", "int16", "-7"},
		{"int4", "-70000", "int32", "-70000"},
		{"int8", "9007199254740993", "int64", "9007199254740993"},
		{"float4", "1.5", "float32", "1.5"},
		{"float8", "-0.1", "float64", "-0.1"},
		{"numeric(10,2)", "-12.34", "decimal(10, 2)", "-12.34"},
		{"numeric(38,2)", "-123456789012345678901234567890.12", "decimal(38, 2)", "-123456789012345678901234567890.12"},
		{"numeric", "1.500", "utf8", "1.500"},
		{"numeric(50,1)", "NaN", "utf8", "NaN"},
		{"text", "é", "utf8", "é"},
		{"varchar(40)", "longer than one word of bytes", "utf8", "longer than one word of bytes"},
		{"char(3)", "a", "utf8", "a  "},
		{"bytea", `\x00ff`, "binary", "AP8="},
		{"date", "1969-12-31", "date32", "1969-12-31"},
		{"time", "01:02:03.000004", "time64[us]", "01:02:03.000004"},
		{"timestamp", "2020-01-02 03:04:05.000006", "timestamp[us]", "2020-01-02T03:04:05.000006"},
		{"timestamptz", "2020-01-02 03:04:05+02", "timestamp[us, tz=UTC]", "2020-01-02T01:04:05Z"},
		{"interval", "1 month 2 days 3 seconds", "month_day_nano_interval", `{"months":1,"days":2,"nanoseconds":3000000000}`},
		{"uuid", id, "extension<arrow.uuid>", id},
		{"json", `{"b": 1,"a":2}`, "utf8", `{"b": 1,"a":2}`},
		{"jsonb", `{"b": 1,"a":2}`, "utf8", `{"a": 2, "b": 1}`},
		{"oid", "4000000000", "uint32", "4000000000"},
		{"vector(2)", "[1,2.5]", "fixed_size_list<item: float32, nullable>[2]", "[1,2.5]"},
		{"vector", "[1,2,3]", "list<item: float32, nullable>", "[1,2,3]"},
		{"int2[]", "{1,NULL,3}", "list<item: int16, nullable>", "[1,null,3]"},
		{"text[]", `{a,NULL,""}`, "list<item: utf8, nullable>", `["a",null,""]`},
	} {
		// The rows fill several batches, with NULLs only in the first. The padding keeps the full ones from being joined.
		const rows = 9000
		c.exec(fmt.Sprintf("CREATE TABLE t (i int, v %s)", test.sqlType),
			fmt.Sprintf("INSERT INTO t SELECT i, CASE WHEN i > 99 OR i %% 3 > 0 THEN '%s'::%s END FROM generate_series(1, %d) i", test.value, test.sqlType, rows))
		batches, err := c.fetch(c.Execute(c.ctx, "SELECT i, v, repeat('x', 50) FROM t"))
		check(t, err)
		seen := 0
		for _, batch := range batches {
			for row, i := range batch.Column(0).(*array.Int32).Values() {
				want, v := test.want, batch.Column(1)
				if seen++; i <= 99 && i%3 == 0 {
					want = array.NullValueStr
				}
				if (i < 120 || i%500 == 0) && (v.ValueStr(row) != want || v.DataType().String() != test.arrowType) {
					t.Errorf("%s: row %d is %s %s, want %s %s", test.sqlType, i, v.DataType(), v.ValueStr(row), test.arrowType, want)
					break
				}
			}
		}
		if c.exec("DROP TABLE t"); seen != rows && !t.Failed() {
			t.Errorf("%s: got %d rows", test.sqlType, seen)
		}
	}
	c.expect(`SELECT 'pg_class'::regclass, NULL, 'x'::"char", '{}'::int[], ''`, "pg_class (null) x [] ")
	_, err := c.fetch(c.Execute(c.ctx, "SELECT 'NaN'::numeric(5,2)"))
	fails(t, err, codes.InvalidArgument, "22003")
}

func TestNothingIsSentUnderANull(t *testing.T) {
	c := connect(t, serve(t))
	c.exec(`CREATE TABLE t AS SELECT 'secret' AS s, 77::int8 AS n, true AS b`)
	batches, err := c.fetch(c.Execute(c.ctx, `SELECT nullif(s, 'secret'), nullif(n, 77), nullif(b, true), n + NULL::int8 FROM t`))
	check(t, err)
	for i, column := range batches[0].Columns() {
		for _, buffer := range column.Data().Buffers()[1:] {
			if buffer != nil && slices.ContainsFunc(buffer.Bytes(), func(b byte) bool { return b != 0 }) {
				t.Errorf("column %d has %q", i, buffer.Bytes())
			}
		}
	}
}

func TestWideRowsFitTheDefaultMessageSize(t *testing.T) {
	c := connect(t, serve(t))
	c.exec(`CREATE TABLE t AS SELECT repeat((i % 2)::text, 3000) AS s FROM generate_series(1, 8192) i`)
	batches, err := c.fetch(c.Execute(c.ctx, `SELECT s FROM t`))
	check(t, err)
	ones := 0
	for _, batch := range batches {
		ones += strings.Count(string(batch.Column(0).(*array.String).ValueBytes()), "1")
	}
	if ones != 4096*3000 {
		t.Errorf("got %d ones", ones)
	}
}

func arguments(t *testing.T, rows string, types ...arrow.DataType) arrow.RecordBatch {
	var fields []arrow.Field
	for i, dataType := range types {
		fields = append(fields, arrow.Field{Name: string(rune('a' + i)), Type: dataType, Nullable: true})
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	check(t, err)
	return batch
}

func TestSmallBatchesAreJoinedInOrder(t *testing.T) {
	c := connect(t, serve(t))
	batches, err := c.fetch(c.Execute(c.ctx, `SELECT i, repeat('x', CASE WHEN i BETWEEN 50000 AND 60000 THEN 100 END) FROM generate_series(1, 400000) i ORDER BY i`))
	check(t, err)
	var got []int32
	for _, batch := range batches {
		got = append(got, batch.Column(0).(*array.Int32).Values()...)
	}
	if len(got) != 400000 || !slices.IsSorted(got) || len(batches) > 20 {
		t.Errorf("got %d rows in %d batches, sorted: %t", len(got), len(batches), slices.IsSorted(got))
	}
}

func TestParametersAreBoundRowByRowInOneTransaction(t *testing.T) {
	c := connect(t, serve(t))
	integer, float, text := arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64, arrow.BinaryTypes.String
	prepare := func(sql string, values arrow.RecordBatch) *flightsql.PreparedStatement {
		statement, err := c.Prepare(c.ctx, sql)
		check(t, err)
		statement.SetParameters(values)
		return statement
	}
	c.exec(`CREATE TABLE t (id int PRIMARY KEY, day date)`)
	const insert = `INSERT INTO t VALUES ($1, $2)`
	n, err := prepare(insert, arguments(t, `[{"a":1,"b":"2020-01-02"},{"a":2},{"a":3}]`, integer, text)).ExecuteUpdate(c.ctx)
	if n != 3 || err != nil {
		t.Errorf("inserted %d rows: %v", n, err)
	}
	_, err = prepare(insert, arguments(t, `[{"a":4},{"a":1}]`, integer, text)).ExecuteUpdate(c.ctx)
	fails(t, err, codes.InvalidArgument, "23505")
	_, err = prepare(insert, arguments(t, `[{"a":5}]`, integer)).ExecuteUpdate(c.ctx)
	fails(t, err, codes.InvalidArgument, "2 parameters, but 1")
	c.expect(`SELECT * FROM t ORDER BY id`, "1 2020-01-02, 2 (null), 3 (null)")

	for _, test := range []struct {
		sql    string
		values arrow.RecordBatch
		want   string
	}{
		{`SELECT count(*) FROM t WHERE id >= $1`, arguments(t, `[{"a":2.4},{"a":0.5}]`, float), "1, 3"},
		{`SELECT $1, repeat('x', $2)`, arguments(t, `[{"a":7,"b":2}]`, integer, integer), "7 xx"},
		{`SELECT count(*) FROM t WHERE id = ANY($1)`, arguments(t, `[{"a":[1,3,9]}]`, arrow.ListOf(integer)), "2"},
		{`SELECT '[0,0]'::vector <-> $1`, arguments(t, `[{"a":[3,4]}]`, arrow.ListOf(float)), "5"},
	} {
		if got := c.text(prepare(test.sql, test.values).Execute(c.ctx)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.sql, got, test.want)
		}
	}
}

func TestAWriteNeedsNoReader(t *testing.T) {
	c := connect(t, serve(t))
	c.exec(`CREATE TABLE t (s text)`)
	for _, sql := range []string{`INSERT INTO t VALUES ('a')`, `INSERT INTO t SELECT repeat('x', 1000) FROM generate_series(1, 9000) RETURNING s`} {
		_, err := c.Execute(c.ctx, sql)
		check(t, err)
	}
	c.expect(`SELECT count(*) FROM t`, "9001")
}

func TestStatementsCanBeGivenUp(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c, other := connect(t, server), connect(t, server)
	c.exec(`CREATE TABLE t (n int)`)
	transaction, err := c.BeginTransaction(c.ctx)
	check(t, err)
	_, err = transaction.ExecuteUpdate(c.ctx, `INSERT INTO t VALUES (1)`)
	check(t, err)

	info, err := c.Execute(c.ctx, endless)
	check(t, err)
	if outcome, err := c.CancelFlightInfo(c.ctx, &flight.CancelFlightInfoRequest{Info: info}); err != nil || outcome.Status != flight.CancelStatusCancelled {
		t.Errorf("cancelling gave %v, %v", outcome.Status, err)
	}
	_, err = c.fetch(info, nil)
	fails(t, err, codes.InvalidArgument, "no such result")

	soon, stop := context.WithTimeout(c.ctx, 50*time.Millisecond)
	defer stop()
	_, err = c.Execute(soon, `SELECT pg_sleep(600)`)
	if err == nil {
		t.Error("the sleep outlasted its deadline")
	}

	info, err = c.Execute(c.ctx, endless)
	check(t, err)
	reading, stop := context.WithCancel(c.ctx)
	_, err = c.DoGet(reading, info.Endpoint[0].Ticket)
	check(t, err)
	_, err = c.Execute(c.ctx, `SELECT 1`)
	fails(t, err, codes.FailedPrecondition, "busy")
	stop()

	other.expect(`SELECT count(*) FROM t`, "0")
	check(t, transaction.Commit(c.ctx))
	other.expect(`SELECT count(*) FROM t`, "1")

	_, err = c.Execute(c.ctx, endless)
	check(t, err)
	check(t, c.Close())
	other.await(`SELECT count(*) = 1 FROM pg_stat_activity`)
}

func TestAResultThatIsNeverAskedForGivesWay(t *testing.T) {
	t.Parallel()
	c := connect(t, serve(t))
	info, err := c.Execute(c.ctx, endless)
	check(t, err)
	c.expect(`SELECT 1`, "1")
	_, err = c.fetch(info, nil)
	fails(t, err, codes.Canceled, "was dropped")
}

func TestASubscriptionStreams(t *testing.T) {
	server := serve(t)
	c, writer := connect(t, server), connect(t, server)
	c.exec(`CREATE TABLE t AS SELECT 'first' AS s`)
	info, err := c.Execute(c.ctx, `SUBSCRIBE t`)
	check(t, err)
	reader, err := c.DoGet(c.ctx, info.Endpoint[0].Ticket)
	check(t, err)
	writer.exec(`INSERT INTO t VALUES ('second')`)
	for reader.Next() {
		if strings.Contains(fmt.Sprint(reader.RecordBatch()), "second") {
			return
		}
	}
	t.Error("the subscription ended:", reader.Err())
}

func TestCallsNeedALoginAndPrivileges(t *testing.T) {
	server := serve(t, func(c *daemon.Config) { c.MaxConnections = 3 })
	owner := connect(t, server)
	owner.exec(`CREATE TABLE t (a int, b int, PRIMARY KEY (b, a))`, `CREATE VIEW v AS SELECT 1`, `CREATE USER nobody PASSWORD 'a:b'`)

	stranger := dial(t, server)
	fails(t, stranger.logIn("wrong"), codes.Unauthenticated, "28P01")
	for _, ctx := range []context.Context{t.Context(), owner.ctx} { // A token is good only on its own connection.
		_, err := stranger.Execute(ctx, `SELECT 1`)
		fails(t, err, codes.Unauthenticated, "no login")
		_, err = stranger.GetSqlInfo(ctx, nil)
		fails(t, err, codes.Unauthenticated, "no login")
		_, err = stranger.Prepare(ctx, `SELECT 1`)
		fails(t, err, codes.Unauthenticated, "no login")
	}

	nobody := dial(t, server)
	nobody.ctx = metadata.AppendToOutgoingContext(t.Context(), "authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("nobody:a:b")))
	nobody.expect(`SELECT current_user`, "nobody")
	for _, sql := range []string{`SELECT * FROM t`, `INSERT INTO t VALUES (1, 1)`, `DROP TABLE t`, `EXPLAIN SELECT * FROM t`} {
		_, err := nobody.Execute(nobody.ctx, sql)
		fails(t, err, codes.PermissionDenied, "42501")
	}
	public := &flightsql.GetTablesOpts{DbSchemaFilterPattern: new("pub%")}
	for c, want := range map[*client]string{nobody: "", owner: "tarn public t TABLE, tarn public v VIEW"} {
		if got := c.text(c.GetTables(c.ctx, public)); got != want {
			t.Errorf("the tables are %q, want %q", got, want)
		}
	}
	if got := owner.text(owner.GetPrimaryKeys(owner.ctx, flightsql.TableRef{Table: "t"})); got != "tarn public t b 1 t_pkey, tarn public t a 2 t_pkey" {
		t.Errorf("the key is %q", got)
	}

	third := connect(t, server)
	fails(t, stranger.logIn(server.Password()), codes.ResourceExhausted, "53300")
	_, err := third.CloseSession(third.ctx, &flight.CloseSessionRequest{})
	check(t, err)
	check(t, stranger.logIn(server.Password()))
}

func TestAConnectionWithNoLoginIsClosed(t *testing.T) {
	server := serve(t, func(c *daemon.Config) { c.LoginTimeout = 100 * time.Millisecond })
	socket, err := net.Dial("tcp", server.FlightAddress())
	check(t, err)
	defer socket.Close()
	const prefaceAndSettings = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	_, err = io.WriteString(socket, prefaceAndSettings)
	check(t, err)
	check(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(socket)
	check(t, err)
}

func TestDamagedParametersFailOnlyTheirCall(t *testing.T) {
	c := connect(t, serve(t))
	stream, err := c.Client.Client.DoPut(c.ctx)
	check(t, err)
	check(t, stream.Send(&flight.FlightData{FlightDescriptor: &flight.FlightDescriptor{}, DataHeader: []byte("not a flatbuffer")}))
	_, err = stream.Recv()
	fails(t, err, codes.InvalidArgument, "damaged")
	c.expect(`SELECT 1`, "1")
}

func TestNoticesComeWithTheAnswer(t *testing.T) {
	const want = `NOTICE: 00000: table "absent" does not exist, skipping`
	c := connect(t, serve(t))
	info, err := c.Execute(c.ctx, `DROP TABLE IF EXISTS absent`)
	if check(t, err); string(info.AppMetadata) != want {
		t.Errorf("the metadata is %q", info.AppMetadata)
	}
	var trailer metadata.MD
	_, err = c.Execute(c.ctx, `DROP TABLE IF EXISTS absent`, grpc.Trailer(&trailer))
	if check(t, err); strings.Join(trailer.Get("tarn-notice-bin"), "|") != want {
		t.Errorf("the trailer is %q", trailer)
	}
}
