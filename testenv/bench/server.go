package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/tarn"
)

// server is tarn or PostgreSQL, reached over the wire.
type server struct {
	url  string
	conn *pgconn.PgConn
	stop func()
}

// tarnServer is a server whose process can be watched and restarted.
type tarnServer struct {
	server
	process *tarn.Server
}

func startTarn(ctx context.Context, flags ...string) (*tarnServer, error) {
	process, err := tarn.Start(ctx, flags...)
	if err != nil {
		return nil, err
	}
	log.Printf("tarn is process %d, with HTTP on %s", process.PID(), process.HTTPPort.Address())
	s := &tarnServer{server{url: process.URL(), stop: process.Close}, process}
	if err := s.connect(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// restart kills tarn, starts it again with the given flags, and connects to it.
func (s *tarnServer) restart(ctx context.Context, flags ...string) error {
	_ = s.conn.Close(ctx)
	if err := s.process.Restart(ctx, flags...); err != nil {
		return err
	}
	return s.connect(ctx)
}

// startPostgres starts a durable PostgreSQL with memory to hold its tables and few checkpoints.
func startPostgres(ctx context.Context) (*server, error) {
	process, err := postgres.Start(ctx, "shared_buffers=4GB", "work_mem=256MB", "temp_buffers=256MB",
		"max_wal_size=16GB", "wal_level=minimal", "max_wal_senders=0", "jit=off", "max_connections=300")
	if err != nil {
		return nil, err
	}
	s := &server{url: process.URL(postgres.User), stop: process.Close}
	if err := s.connect(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// connect connects, and runs a first statement so that no measurement pays for a lazy start.
func (s *server) connect(ctx context.Context) (err error) {
	if s.conn, err = pgconn.Connect(ctx, s.url); err != nil {
		return err
	}
	return s.exec(ctx, "SELECT 1")
}

func (s *server) exec(ctx context.Context, sql string) error { return s.conn.Exec(ctx, sql).Close() }

func (s *server) timeQuery(ctx context.Context, sql string) (time.Duration, error) {
	begin := time.Now()
	// Close receives every row and splits it into its values.
	_, err := s.conn.ExecParams(ctx, sql, nil, nil, nil, []int16{pgtype.BinaryFormatCode}).Close()
	return time.Since(begin), err
}

func (s *server) query(ctx context.Context, sql string) (result, error) {
	var buffer bytes.Buffer
	writer := csv.NewWriter(&buffer)
	rows := s.conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	var record []string
	for rows.NextRow() {
		record = record[:0]
		for _, value := range rows.Values() {
			record = append(record, string(value))
		}
		_ = writer.Write(record) // writer.Error reports it.
	}
	writer.Flush()
	_, err := rows.Close()
	return result{csv: buffer.Bytes()}, errors.Join(err, writer.Error())
}

func (s *server) close() {
	if s.conn != nil {
		_ = s.conn.Close(context.Background())
	}
	s.stop()
}

func (s *server) wire() *server { return s }
