package flight

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
)

// maxStatements bounds the prepared statements of a session.
const maxStatements = 10_000

// statement is a text with what a client has given for it. It never changes. It is prepared anew for each run, which
// the engine's cache makes cheap, so that it follows both the catalog and the types of its arguments.
type statement struct {
	sql string
	// transaction, unless empty, must be the one that is open.
	transaction string
	// schema is that of the arguments, or nil. The statement runs once for each of their rows, or once if there are no columns.
	schema    *arrow.Schema
	arguments []arrow.RecordBatch
}

func (s *session) keep(st *statement) (handle []byte, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.statements) >= maxStatements {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d prepared statements", maxStatements)
	}
	name := rand.Text()
	return []byte(name), s.putLocked(name, st)
}

// putLocked gives a name to a statement, or to none if that is nil. Those of a session take a quarter of the budget at
// most, besides one of any size.
func (s *session) putLocked(name string, st *statement) error {
	others := s.kept.Load() - s.statements[name].size()
	if most := s.query.Memory().Limit() / 4; st != nil && others > most {
		return sqlerr.New(sqlerr.OutOfMemory, "the prepared statements of a session may take %d bytes", most)
	}
	if s.kept.Store(others + st.size()); st == nil {
		delete(s.statements, name)
	} else {
		s.statements[name] = st
	}
	return nil
}

func (st *statement) size() int64 {
	if st == nil {
		return 0
	}
	size := int64(len(st.sql))
	for _, batch := range st.arguments {
		for _, values := range batch.Columns() {
			size += int64(values.Data().SizeInBytes())
		}
	}
	return size
}

func (s *session) statement(handle []byte) (*statement, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if st := s.statements[string(handle)]; st != nil {
		return st, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "the session has no such prepared statement")
}

// bound returns a prepared statement with the arguments that a client is sending.
func (s *session) bound(handle []byte, reader arrowflight.MessageReader) (*statement, error) {
	st, err := s.statement(handle)
	if err != nil {
		return nil, err
	}
	st = &statement{sql: st.sql}
	for reader.Next() {
		batch := reader.RecordBatch()
		batch.Retain()
		st.arguments = append(st.arguments, batch)
	}
	if err := reader.Err(); err != nil {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "the parameters cannot be read: %w", err)
	}
	st.schema = reader.Schema()
	return st, nil
}

// DoPut puts a check before the reader of Arrow messages, which trusts them.
func (v service) DoPut(stream arrowflight.FlightService_DoPutServer) error {
	return v.FlightServer.DoPut(&verifiedInput{FlightService_DoPutServer: stream, verify: sessionOf(stream.Context()).server.options.NewVerifier()})
}

type verifiedInput struct {
	arrowflight.FlightService_DoPutServer
	verify func(header, body []byte) error
	size   int
}

func (in *verifiedInput) Recv() (*arrowflight.FlightData, error) {
	data, err := in.FlightService_DoPutServer.Recv()
	if err != nil || len(data.DataHeader) == 0 {
		return data, err
	}
	if in.size += len(data.DataHeader) + len(data.DataBody); in.size > maxInput {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "one call can send at most %d bytes", maxInput)
	}
	return data, in.verify(data.DataHeader, data.DataBody)
}

func (s *session) checkTransaction(id string) error {
	if id != "" && (id != s.transaction || s.query.Status() == query.Idle) {
		return sqlerr.New(sqlerr.NoActiveSQLTransaction, "the transaction has ended")
	}
	return nil
}

// prepare is for the holder of the turn, as run is.
func (s *session) prepare(st *statement) (*query.Prepared, error) {
	if err := s.checkTransaction(st.transaction); err != nil {
		return nil, err
	}
	prepared, err := s.prepareAs(st.sql, nil)
	if err != nil || st.schema == nil || st.schema.NumFields() != len(prepared.Params) {
		return prepared, err
	}
	declared := slices.Clone(prepared.Params)
	for i, inferred := range declared {
		if t := declaredType(inferred, st.schema.Field(i).Type); !t.Is(types.Unknown) {
			declared[i] = t
		}
	}
	if slices.Equal(declared, prepared.Params) {
		return prepared, nil
	}
	return s.prepareAs(st.sql, declared)
}

func (s *session) prepareAs(sql string, declared []types.Type) (*query.Prepared, error) {
	if err := s.query.Prepare("", sql, declared); err != nil {
		return nil, err
	}
	return s.query.Prepared("")
}

// describe returns a statement's parameters and fields.
func (s *session) describe(ctx context.Context, st *statement) (params, fields []query.Field, err error) {
	err = s.do(ctx, func() error {
		prepared, err := s.prepare(st)
		if err != nil {
			return err
		}
		for i, t := range prepared.Params {
			params = append(params, query.Field{Name: "$" + strconv.Itoa(i+1), Type: t})
		}
		fields = prepared.Fields
		return nil
	})
	return params, fields, err
}

// run runs a statement for each row of its arguments, and returns the number of rows that it handled.
func (s *session) run(ctx context.Context, st *statement, prepared *query.Prepared) (handled int64, err error) {
	given := 0
	if st.schema != nil {
		given = st.schema.NumFields()
	}
	if given != len(prepared.Params) {
		return 0, sqlerr.New(sqlerr.ProtocolViolation, "the statement has %d parameters, but %d are bound", len(prepared.Params), given)
	}
	if s.onlyReads = prepared.OnlyReads(); given == 0 {
		return s.execute(ctx, prepared, nil, true)
	}
	for i, arguments := range st.arguments {
		for row := range arguments.NumRows() {
			params, err := s.params(prepared, arguments, row)
			if err != nil {
				return 0, err
			}
			rows, err := s.execute(ctx, prepared, params, i == len(st.arguments)-1 && row == arguments.NumRows()-1)
			if err != nil {
				return 0, err
			}
			handled += rows
		}
	}
	return handled, nil
}

func (s *session) params(prepared *query.Prepared, arguments arrow.RecordBatch, row int64) ([]*column.Vector, error) {
	params := make([]*column.Vector, len(prepared.Params))
	for i, t := range prepared.Params {
		params[i] = column.New(t)
		var err error
		value := array.NewSlice(arguments.Column(i), row, row+1)
		if text, isText := value.(interface{ Value(int) string }); isText && value.IsValid(0) {
			err = s.query.ParseText(params[i], text.Value(0)) // in the session's time zone
		} else {
			err = s.server.options.Append(params[i], value)
		}
		if err != nil {
			return nil, sqlerr.Prefix(err, "parameter $%d", i+1)
		}
	}
	return params, nil
}

func (s *session) execute(ctx context.Context, prepared *query.Prepared, params []*column.Vector, last bool) (handled int64, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if err := s.query.Bind("", prepared, params, nil); err != nil {
		return 0, err
	}
	portal, err := s.query.Portal("")
	if err != nil {
		return 0, err
	}
	s.last = last
	_, err = s.query.Execute(portal, 0)
	return s.tag.Rows, err
}

// update runs a statement whose rows, if any, are not wanted.
func (s *session) update(ctx context.Context, st *statement) (handled int64, err error) {
	err = s.do(ctx, func() error {
		prepared, err := s.prepare(st)
		if err == nil {
			handled, err = s.run(ctx, st, prepared)
		}
		return err
	})
	return handled, err
}

// start runs a statement until it ends or has to wait for a reader. Any that writes has ended when start returns, so a
// client that never fetches the rows loses nothing else.
func (s *session) start(ctx context.Context, st *statement, descriptor *arrowflight.FlightDescriptor) (*arrowflight.FlightInfo, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	r := s.newResult()
	var fields []query.Field
	go func() {
		r.finish(s.inTurn(r.ctx, func() error {
			prepared, err := s.prepare(st)
			if err != nil {
				return err
			}
			fields = prepared.Fields
			return s.runInto(r, st, prepared)
		}))
	}()
	if err := r.when(ctx, func() bool { return r.ready }, func() error { return r.err }); err != nil {
		s.drop(r)
		return nil, err
	}
	info := &arrowflight.FlightInfo{FlightDescriptor: descriptor, Schema: serialize(schemaOf(fields)), TotalRecords: -1, TotalBytes: -1, Ordered: true}
	if info.AppMetadata = []byte(strings.Join(s.sendNotices(ctx), "\n")); fields == nil {
		s.drop(r)
	} else {
		info.Endpoint = []*arrowflight.FlightEndpoint{{Ticket: &arrowflight.Ticket{Ticket: r.ticket}}}
	}
	return info, nil
}

// runInto fills a result with the schema and the rows of a statement.
func (s *session) runInto(r *result, st *statement, prepared *query.Prepared) error {
	e := &encoder{fields: prepared.Fields, schema: schemaOf(prepared.Fields), text: s.query.TextEncoder}
	sender := func(ctx context.Context) func(message) error {
		return func(m message) error {
			s.query.Wait(cap(m) + int(s.kept.Load()))
			defer s.query.Resume()
			return r.push(ctx, m, prepared.OnlyReads())
		}
	}
	s.rows = func(ctx context.Context, batch *column.Batch) error { return e.add(batch, sender(ctx)) }
	s.flush = func(ctx context.Context) error {
		defer r.flush()
		return e.flush(sender(ctx))
	}
	schema, err := messageOf(ipc.GetSchemaPayload(e.schema, memory.DefaultAllocator))
	if err != nil {
		return err
	}
	if err := sender(r.ctx)(schema); err != nil {
		return err
	}
	if _, err := s.run(r.ctx, st, prepared); err != nil {
		return err
	}
	return e.flush(sender(r.ctx))
}
