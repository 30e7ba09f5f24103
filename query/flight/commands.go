package flight

import (
	"context"
	"crypto/rand"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
)

// commands implements flightsql.Server, whose documentation says what each method does.
type commands struct{ flightsql.BaseServer }

type (
	descriptor = arrowflight.FlightDescriptor
	flightInfo = arrowflight.FlightInfo
)

func statementOf(command flightsql.StatementQuery) *statement {
	return &statement{sql: command.GetQuery(), transaction: string(command.GetTransactionId())}
}

func (*commands) GetFlightInfoStatement(ctx context.Context, command flightsql.StatementQuery, d *descriptor) (*flightInfo, error) {
	return sessionOf(ctx).start(ctx, statementOf(command), d)
}

func (*commands) GetSchemaStatement(ctx context.Context, command flightsql.StatementQuery, _ *descriptor) (*arrowflight.SchemaResult, error) {
	_, fields, err := sessionOf(ctx).describe(ctx, statementOf(command))
	return &arrowflight.SchemaResult{Schema: serialize(schemaOf(fields))}, err
}

func (*commands) DoPutCommandStatementUpdate(ctx context.Context, command flightsql.StatementUpdate) (int64, error) {
	return sessionOf(ctx).update(ctx, statementOf(command))
}

func (*commands) CreatePreparedStatement(ctx context.Context, request flightsql.ActionCreatePreparedStatementRequest) (
	created flightsql.ActionCreatePreparedStatementResult, err error,
) {
	s := sessionOf(ctx)
	params, fields, err := s.describe(ctx, statementOf(request))
	if err != nil {
		return created, err
	}
	created.ParameterSchema, created.DatasetSchema, created.IsUpdate = schemaOf(params), schemaOf(fields), new(fields == nil)
	created.Handle, err = s.keep(&statement{sql: request.GetQuery()})
	return created, err
}

func (*commands) ClosePreparedStatement(ctx context.Context, request flightsql.ActionClosePreparedStatementRequest) error {
	s := sessionOf(ctx)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.putLocked(string(request.GetPreparedStatementHandle()), nil)
}

func (*commands) DoPutPreparedStatementQuery(
	ctx context.Context, command flightsql.PreparedStatementQuery, reader arrowflight.MessageReader, _ arrowflight.MetadataWriter,
) ([]byte, error) {
	s, handle := sessionOf(ctx), command.GetPreparedStatementHandle()
	st, err := s.bound(handle, reader)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return handle, s.putLocked(string(handle), st)
}

func (*commands) GetFlightInfoPreparedStatement(ctx context.Context, command flightsql.PreparedStatementQuery, d *descriptor) (*flightInfo, error) {
	st, err := sessionOf(ctx).statement(command.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	return sessionOf(ctx).start(ctx, st, d)
}

func (*commands) GetSchemaPreparedStatement(ctx context.Context, command flightsql.PreparedStatementQuery, _ *descriptor) (*arrowflight.SchemaResult, error) {
	st, err := sessionOf(ctx).statement(command.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	_, fields, err := sessionOf(ctx).describe(ctx, st)
	return &arrowflight.SchemaResult{Schema: serialize(schemaOf(fields))}, err
}

func (*commands) DoPutPreparedStatementUpdate(ctx context.Context, command flightsql.PreparedStatementUpdate, reader arrowflight.MessageReader) (int64, error) {
	st, err := sessionOf(ctx).bound(command.GetPreparedStatementHandle(), reader)
	if err != nil {
		return 0, err
	}
	return sessionOf(ctx).update(ctx, st)
}

func (*commands) DoPutCommandStatementIngest(context.Context, flightsql.StatementIngest, arrowflight.MessageReader) (int64, error) {
	return 0, sqlerr.Unsupported("bulk ingestion through Flight SQL").WithHint("Run a prepared INSERT on a batch of parameters.")
}

func (*commands) BeginTransaction(ctx context.Context, _ flightsql.ActionBeginTransactionRequest) ([]byte, error) {
	s, id := sessionOf(ctx), rand.Text()
	return []byte(id), s.do(ctx, func() error {
		if s.query.Status() != query.Idle {
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress")
		}
		s.transaction = id
		return s.query.Run("BEGIN")
	})
}

func (*commands) EndTransaction(ctx context.Context, request flightsql.ActionEndTransactionRequest) error {
	s := sessionOf(ctx)
	return s.do(ctx, func() error {
		switch action := request.GetAction(); {
		case action == flightsql.EndTransactionRollback && string(request.GetTransactionId()) == s.transaction:
			return s.query.Run("ROLLBACK")
		case action == flightsql.EndTransactionUnspecified:
			return sqlerr.New(sqlerr.ProtocolViolation, "a transaction ends by a commit or a rollback")
		case s.query.Status() == query.Failed:
			return sqlerr.New(sqlerr.InFailedSQLTransaction, "the transaction has failed, and can only be rolled back")
		}
		if err := s.checkTransaction(string(request.GetTransactionId())); err != nil {
			return err
		}
		return s.query.Run("COMMIT")
	})
}
