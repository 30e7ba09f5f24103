package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/zeebo/xxh3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

var (
	//go:embed flight.py
	flightProgram string
	//go:embed flight.txt
	flightRequirements string
)

const (
	flightTable = `CREATE TABLE visits AS SELECT i::int8 AS id, (i % 100000)::int AS customer, i::float8 / 7 AS price,
		timestamptz '2020-01-01Z' + i * interval '1 second' AS at, 'city ' || i % 50 AS city, md5(i::text) AS token FROM generate_series(1, $rows) i`
	flightQuery  = "SELECT * FROM visits"
	flightTarget = 5
)

// benchFlight times one large result through tarn's two ports.
func benchFlight(ctx context.Context, o *options) (measurements []measurement, err error) {
	if len(o.chosen(tarnDB)) == 0 {
		return nil, nil
	}
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	db, err := startTarn(ctx, "--flight", port.Address())
	if err != nil {
		return nil, err
	}
	defer db.close()
	if err := execAll(ctx, db, strings.Replace(flightTable, "$rows", strconv.Itoa(o.flightRows), 1), "VACUUM visits"); err != nil {
		return nil, err
	}
	for _, client := range []struct {
		name string
		time func(ctx context.Context, url, address string, runs int) (byRows, byBatches float64, err error)
	}{{"Python", timeADBC}, {"Go", timeGoClients}} {
		byRows, byBatches, err := client.time(ctx, db.url, port.Address(), max(o.runs, 1))
		if err != nil {
			return measurements, fmt.Errorf("%s: %w", client.name, err)
		}
		measurements = append(measurements,
			own(client.name+", PostgreSQL port, ms", 1000*byRows, 0), own(client.name+", Flight SQL port, ms", 1000*byBatches, 0),
			measurement{name: client.name + ", speed of Flight SQL, x", values: map[system]float64{tarnDB: byRows / byBatches}, floor: flightTarget})
	}
	return measurements, nil
}

func timeADBC(ctx context.Context, url, address string, runs int) (byRows, byBatches float64, err error) {
	bin, err := testenv.Python(ctx, flightRequirements)
	if err != nil {
		return 0, 0, err
	}
	printed, err := testenv.Output(exec.CommandContext(ctx, filepath.Join(bin, "python"), "-c", flightProgram,
		url, address, tarn.User, tarn.Password, flightQuery, strconv.Itoa(runs)))
	if err == nil {
		_, err = fmt.Sscan(printed, &byRows, &byBatches)
	}
	return byRows, byBatches, err
}

func timeGoClients(ctx context.Context, url, address string, runs int) (byRows, byBatches float64, err error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close(ctx)
	client, ctx, err := dialFlight(ctx, address)
	if err != nil {
		return 0, 0, err
	}
	defer client.Close()
	var times [2][]time.Duration
	for range runs {
		var digests [2]uint64
		for i, read := range []func() (uint64, error){
			func() (uint64, error) { return digestRows(ctx, conn) }, func() (uint64, error) { return digestBatches(ctx, client) },
		} {
			begin := time.Now()
			if digests[i], err = read(); err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], time.Since(begin))
		}
		if digests[0] != digests[1] {
			return 0, 0, fmt.Errorf("the two ports gave different digests: %x", digests)
		}
	}
	return quantile(times[0], 0.5).Seconds(), quantile(times[1], 0.5).Seconds(), nil
}

// digestVisit returns a number whose sum over a result does not depend on the order of rows.
func digestVisit(id int64, customer int32, price float64, at int64, city, token uint64) uint64 {
	return uint64(2*id+1) * (uint64(customer) + 3*math.Float64bits(price) + 5*uint64(at) + 7*city + 9*token)
}

func digestRows(ctx context.Context, conn *pgx.Conn) (digest uint64, err error) {
	var (
		id          int64
		customer    int32
		price       float64
		at          time.Time
		city, token pgtype.DriverBytes
	)
	rows, _ := conn.Query(ctx, flightQuery) // ForEachRow reports the error.
	_, err = pgx.ForEachRow(rows, []any{&id, &customer, &price, &at, &city, &token}, func() error {
		digest += digestVisit(id, customer, price, at.UnixMicro(), xxh3.Hash(city), xxh3.Hash(token))
		return nil
	})
	return digest, err
}

func digestBatches(ctx context.Context, client *flightsql.Client) (digest uint64, err error) {
	err = readFlight(ctx, client, flightQuery, func(c []arrow.Array) {
		customers, prices, times := c[1].(*array.Int32).Values(), c[2].(*array.Float64).Values(), c[3].(*array.Timestamp).Values()
		cities, tokens := c[4].(*array.String), c[5].(*array.String)
		for i, id := range c[0].(*array.Int64).Values() {
			digest += digestVisit(id, customers[i], prices[i], int64(times[i]), xxh3.HashString(cities.Value(i)), xxh3.HashString(tokens.Value(i)))
		}
	})
	return digest, err
}

// dialFlight logs in. The context that it returns carries the login.
func dialFlight(ctx context.Context, address string) (*flightsql.Client, context.Context, error) {
	client, err := flightsql.NewClient(address, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, nil, err
	}
	if ctx, err = client.Client.AuthenticateBasicToken(ctx, tarn.User, tarn.Password); err != nil {
		return nil, nil, errors.Join(err, client.Close())
	}
	return client, ctx, nil
}

func readFlight(ctx context.Context, client *flightsql.Client, sql string, visit func([]arrow.Array)) error {
	info, err := client.Execute(ctx, sql)
	if err != nil {
		return err
	}
	reader, err := client.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		visit(reader.RecordBatch().Columns())
	}
	return reader.Err()
}
