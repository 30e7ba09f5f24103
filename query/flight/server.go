// Package flight serves a query.Engine over Arrow Flight SQL.
//
// A login opens a session, which lasts no longer than its connection and runs one statement at a time. A query starts at
// GetFlightInfo, and runs ahead of its DoGet by a few megabytes. A batch is copied once, into the message that is sent.
package flight

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
)

const (
	// maxHeaders bounds all that is read of a call before its login, and maxInput all that is read after it.
	maxHeaders, maxInput = 10_000, 256 << 20
	// spareConnections may be open beyond MaxConnections, to log in or be refused.
	spareConnections = 256
	maxCalls         = 64
	writeBuffer      = 256 << 10
)

// Options configures a Server. All but TLS and Memory are required.
type Options struct {
	// TLS, if not nil, is required of every client.
	TLS *tls.Config
	// MaxConnections bounds the sessions open at once.
	MaxConnections int
	// LoginTimeout bounds the time for which a connection may have no session.
	LoginTimeout time.Duration
	Memory       *memory.Budget
	// NewVerifier returns a check of the messages of one Arrow stream, after which they are safe to read.
	NewVerifier func() func(header, body []byte) error
	// Append converts Arrow values to a column's type.
	Append func(dst *column.Vector, src arrow.Array) error
}

// Server accepts Flight SQL clients.
type Server struct {
	engine  *query.Engine
	options Options
	rpc     *grpc.Server
	open    sync.WaitGroup // the sessions

	// mutex guards these, and the sessions of each connection.
	mutex                 sync.Mutex
	connections, sessions int
}

// NewServer returns a server of the engine.
func NewServer(engine *query.Engine, options Options) *Server {
	s := &Server{engine: engine, options: options}
	settings := []grpc.ServerOption{
		grpc.InTapHandle(s.admit), grpc.ConnectionTimeout(options.LoginTimeout), grpc.WaitForHandlers(true),
		grpc.MaxHeaderListSize(maxHeaders), grpc.MaxRecvMsgSize(maxInput), grpc.MaxConcurrentStreams(maxCalls),
		grpc.WriteBufferSize(writeBuffer), grpc.ForceServerCodecV2(newCodec()), grpc.StatsHandler(callWatch{}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
			err = fault.Catch(func() (err error) { reply, err = handle(ctx, request); return err })
			return reply, statusOf(err)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return statusOf(fault.Catch(func() error { return handle(service, stream) }))
		}),
	}
	if options.TLS != nil {
		settings = append(settings, grpc.Creds(credentials.NewTLS(options.TLS)))
	}
	s.rpc = grpc.NewServer(settings...)
	arrowflight.RegisterFlightServiceServer(s.rpc, service{flightsql.NewFlightServer(newCommands())})
	return s
}

// Serve accepts connections until the server is closed, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.rpc.Serve(doorway{listener, s}); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Close stops accepting, cancels running statements, and returns when every session has ended.
func (s *Server) Close() error {
	s.rpc.Stop()
	s.open.Wait()
	return nil
}

// service is the calls of Flight that lie beneath the commands of Flight SQL.
type service struct{ arrowflight.FlightServer }

// statusCodes maps SQLSTATEs, or else their classes.
var statusCodes = map[sqlerr.Code]codes.Code{
	sqlerr.InsufficientPrivilege: codes.PermissionDenied, sqlerr.QueryCanceled: codes.Canceled, sqlerr.UndefinedTable: codes.NotFound,
	sqlerr.DuplicateTable: codes.AlreadyExists, sqlerr.DataCorrupted: codes.DataLoss,

	"0A": codes.Unimplemented, "25": codes.FailedPrecondition, "28": codes.Unauthenticated, "40": codes.Aborted, "53": codes.ResourceExhausted,
	"54": codes.ResourceExhausted, "55": codes.FailedPrecondition, "57": codes.Unavailable, "58": codes.Internal, "XX": codes.Internal,
}

// statusOf returns the gRPC status of an error, whose message then starts with the SQLSTATE.
func statusOf(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	e := sqlerr.From(err)
	code, known := statusCodes[e.Code]
	if !known {
		if code, known = statusCodes[e.Code[:2]]; !known {
			code = codes.InvalidArgument
		}
	}
	message := string(e.Code) + ": " + e.Message
	for _, part := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if part[1] != "" {
			message += "\n" + part[0] + ": " + part[1]
		}
	}
	return status.Error(code, message)
}
