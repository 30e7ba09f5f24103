package flight

// The catalog is read by queries of information_schema, so that a role sees what it sees there.

import (
	"context"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/settings"
)

const (
	schemasQuery = `SELECT catalog_name::text, schema_name::text FROM information_schema.schemata
		WHERE catalog_name = coalesce($1, catalog_name) AND schema_name LIKE coalesce($2, '%') ORDER BY 2`
	tablesQuery = `SELECT table_catalog::text, table_schema::text, table_name::text,
			CASE WHEN table_schema IN ('pg_catalog', 'information_schema', 'hologres', 'tarn') THEN 'SYSTEM TABLE' WHEN table_type = 'VIEW' THEN 'VIEW' ELSE 'TABLE' END
		FROM information_schema.tables
		WHERE table_catalog = coalesce($1, table_catalog) AND table_schema LIKE coalesce($2, '%') AND table_name LIKE coalesce($3, '%')
			AND has_schema_privilege(table_schema::text, 'USAGE')
		ORDER BY 2, 3`
	keysQuery = `SELECT table_catalog::text, table_schema::text, table_name::text, column_name::text, ordinal_position::text, constraint_name::text
		FROM information_schema.key_column_usage JOIN information_schema.table_constraints USING (table_catalog, table_schema, table_name, constraint_name)
		WHERE constraint_type = 'PRIMARY KEY' AND table_catalog = coalesce($1, table_catalog) AND table_schema = coalesce($2, table_schema) AND table_name = $3
		ORDER BY 2, ordinal_position`
)

type chunks = <-chan arrowflight.StreamChunk

func newCommands() *commands {
	c := &commands{flightsql.BaseServer{Alloc: memory.DefaultAllocator}}
	for id, value := range facts() {
		_ = c.RegisterSqlInfo(id, value) // It fails only on a value of some other type.
	}
	return c
}

func facts() map[flightsql.SqlInfo]any {
	version := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		version = build.Main.Version
	}
	return map[flightsql.SqlInfo]any{
		flightsql.SqlInfoFlightSqlServerName:          "tarn",
		flightsql.SqlInfoFlightSqlServerVersion:       version,
		flightsql.SqlInfoFlightSqlServerArrowVersion:  arrow.PkgVersion,
		flightsql.SqlInfoFlightSqlServerReadOnly:      false,
		flightsql.SqlInfoFlightSqlServerSql:           true,
		flightsql.SqlInfoFlightSqlServerSubstrait:     false,
		flightsql.SqlInfoFlightSqlServerTransaction:   int32(flightsql.SqlTransactionTransaction),
		flightsql.SqlInfoFlightSqlServerCancel:        true,
		flightsql.SqlInfoFlightSqlServerBulkIngestion: false,
		flightsql.SqlInfoDDLCatalog:                   false,
		flightsql.SqlInfoDDLSchema:                    true,
		flightsql.SqlInfoDDLTable:                     true,
		flightsql.SqlInfoIdentifierQuoteChar:          `"`,
	}
}

type factList []uint32

func (l factList) GetInfo() []uint32 { return l }

// DoGetSqlInfo leaves out what is asked for and not known, where the library would fail.
//
//nolint:revive // The library's interface fixes the name.
func (c *commands) DoGetSqlInfo(ctx context.Context, command flightsql.GetSqlInfo) (*arrow.Schema, chunks, error) {
	known := facts()
	wanted := slices.DeleteFunc(slices.Clone(command.GetInfo()), func(id uint32) bool { return known[flightsql.SqlInfo(id)] == nil })
	if len(wanted) == 0 && len(command.GetInfo()) > 0 {
		return answer(schema_ref.SqlInfo, nil, nil)
	}
	return c.BaseServer.DoGetSqlInfo(ctx, factList(wanted))
}

// texts runs a query whose parameters and columns are text. A nil argument is NULL.
func (s *session) texts(ctx context.Context, sql string, arguments ...*string) (rows [][]string, err error) {
	declared, params := make([]types.Type, len(arguments)), make([]*column.Vector, len(arguments))
	for i, argument := range arguments {
		if declared[i], params[i] = types.Text.Type(), column.Null(types.Text.Type()); argument != nil {
			params[i] = column.OfStrings(types.Text.Type(), *argument)
		}
	}
	err = s.do(ctx, func() error {
		s.rows = func(_ context.Context, batch *column.Batch) error {
			for i := range batch.Rows {
				row := make([]string, len(batch.Columns))
				for j, v := range batch.Columns {
					row[j] = strings.Clone(v.Str(i))
				}
				rows = append(rows, row)
			}
			return nil
		}
		prepared, err := s.prepareAs(sql, declared)
		if err == nil {
			_, err = s.execute(ctx, prepared, params, true)
		}
		return err
	})
	return rows, err
}

// offer answers a command with a ticket that is the command itself.
func offer(d *descriptor, schema *arrow.Schema) (*flightInfo, error) {
	return &flightInfo{
		FlightDescriptor: d, Schema: serialize(schema), TotalRecords: -1, TotalBytes: -1,
		Endpoint: []*arrowflight.FlightEndpoint{{Ticket: &arrowflight.Ticket{Ticket: d.Cmd}}},
	}, nil
}

// answer returns rows, unless there was an error in getting them.
func answer(schema *arrow.Schema, rows [][]string, err error) (*arrow.Schema, chunks, error) {
	if err != nil {
		return nil, nil, err
	}
	const batchRows = 256
	builder, out := array.NewRecordBuilder(memory.DefaultAllocator, schema), make(chan arrowflight.StreamChunk, len(rows)/batchRows+1)
	defer close(out)
	for batch := range slices.Chunk(rows, batchRows) {
		for _, row := range batch {
			for i, value := range row {
				if text, isText := builder.Field(i).(interface{ AppendString(string) }); isText {
					text.AppendString(value)
				} else if err := builder.Field(i).AppendValueFromString(value); err != nil {
					return nil, nil, err
				}
			}
		}
		out <- arrowflight.StreamChunk{Data: builder.NewRecordBatch()}
	}
	return schema, out, nil
}

func (*commands) GetFlightInfoCatalogs(_ context.Context, d *descriptor) (*flightInfo, error) {
	return offer(d, schema_ref.Catalogs)
}

func (*commands) DoGetCatalogs(context.Context) (*arrow.Schema, chunks, error) {
	return answer(schema_ref.Catalogs, [][]string{{settings.Database}}, nil)
}

func (*commands) GetFlightInfoSchemas(_ context.Context, _ flightsql.GetDBSchemas, d *descriptor) (*flightInfo, error) {
	return offer(d, schema_ref.DBSchemas)
}

func (*commands) DoGetDBSchemas(ctx context.Context, command flightsql.GetDBSchemas) (*arrow.Schema, chunks, error) {
	rows, err := sessionOf(ctx).texts(ctx, schemasQuery, command.GetCatalog(), command.GetDBSchemaFilterPattern())
	return answer(schema_ref.DBSchemas, rows, err)
}

func (*commands) GetFlightInfoTableTypes(_ context.Context, d *descriptor) (*flightInfo, error) {
	return offer(d, schema_ref.TableTypes)
}

func (*commands) DoGetTableTypes(context.Context) (*arrow.Schema, chunks, error) {
	return answer(schema_ref.TableTypes, [][]string{{"SYSTEM TABLE"}, {"TABLE"}, {"VIEW"}}, nil)
}

func (*commands) GetFlightInfoTables(_ context.Context, command flightsql.GetTables, d *descriptor) (*flightInfo, error) {
	if command.GetIncludeSchema() {
		return offer(d, schema_ref.TablesWithIncludedSchema)
	}
	return offer(d, schema_ref.Tables)
}

func (*commands) DoGetTables(ctx context.Context, command flightsql.GetTables) (*arrow.Schema, chunks, error) {
	s := sessionOf(ctx)
	rows, err := s.texts(ctx, tablesQuery, command.GetCatalog(), command.GetDBSchemaFilterPattern(), command.GetTableNameFilterPattern())
	if wanted := command.GetTableTypes(); len(wanted) > 0 {
		rows = slices.DeleteFunc(rows, func(row []string) bool { return !slices.Contains(wanted, row[3]) })
	}
	if err != nil || !command.GetIncludeSchema() {
		return answer(schema_ref.Tables, rows, err)
	}
	for i, row := range rows {
		_, fields, err := s.describe(ctx, &statement{sql: "SELECT * FROM " + object.Quote(row[1]) + "." + object.Quote(row[2])})
		if err != nil {
			return nil, nil, err
		}
		rows[i] = append(row, string(serialize(schemaOf(fields))))
	}
	return answer(schema_ref.TablesWithIncludedSchema, rows, nil)
}

func (*commands) GetFlightInfoPrimaryKeys(_ context.Context, _ flightsql.TableRef, d *descriptor) (*flightInfo, error) {
	return offer(d, schema_ref.PrimaryKeys)
}

func (*commands) DoGetPrimaryKeys(ctx context.Context, table flightsql.TableRef) (*arrow.Schema, chunks, error) {
	rows, err := sessionOf(ctx).texts(ctx, keysQuery, table.Catalog, table.DBSchema, &table.Table)
	return answer(schema_ref.PrimaryKeys, rows, err)
}
