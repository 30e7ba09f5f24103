package main

// How the peers consume a topic. None of them has to handle deletes or record offsets.

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-faster/jx"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// batchEvents is the size of the peers' batches. It is large because they gain from that.
const batchEvents = 500_000

// inBatches writes the topic to files in memory, a line for each event, and applies one file while it writes the next.
func (t orderTopic) inBatches(ctx context.Context, line func([]byte) ([]byte, error), apply func(path string) error) error {
	dir, err := os.MkdirTemp("/dev/shm", "bench-batches-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	paths := make(chan string)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(paths)
		return t.writeBatches(ctx, dir, line, paths)
	})
	group.Go(func() error {
		for path := range paths {
			if err := errors.Join(apply(path), os.Remove(path)); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (t orderTopic) writeBatches(ctx context.Context, dir string, line func([]byte) ([]byte, error), paths chan<- string) error {
	var file *os.File
	defer func() { _ = file.Close() }()
	writer := bufio.NewWriterSize(nil, 1<<20)
	written := 0
	return t.consume(ctx, func(record *kgo.Record) (err error) {
		if written%batchEvents == 0 {
			if file, err = os.CreateTemp(dir, ""); err != nil {
				return err
			}
			writer.Reset(file)
		}
		text, err := line(record.Value)
		if err != nil {
			return err
		}
		_, _ = writer.Write(text) // Flush reports a failed write.
		_ = writer.WriteByte('\n')
		if written++; written%batchEvents != 0 && written != t.events {
			return nil
		}
		if err := errors.Join(writer.Flush(), file.Close()); err != nil {
			return err
		}
		select {
		case paths <- file.Name():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func asJSON(event []byte) ([]byte, error) { return event, nil }

// duckDBFromBatches replaces rows by DELETE and INSERT on a table without an index, which beats ON CONFLICT and MERGE.
func duckDBFromBatches(ctx context.Context, db database, t orderTopic) error {
	if err := execAll(ctx, db, "SET preserve_insertion_order = false",
		"CREATE TABLE orders ("+strings.Replace(orderColumns, " PRIMARY KEY", "", 1)+")"); err != nil {
		return err
	}
	return t.inBatches(ctx, asJSON, func(path string) error {
		return db.exec(ctx, fmt.Sprintf(`BEGIN;
			CREATE OR REPLACE TEMP TABLE batch AS SELECT unnest("after") FROM read_ndjson('%s', columns = {
				"after": 'STRUCT(id BIGINT, customer INTEGER, status TEXT, city TEXT, quantity INTEGER,
					total DECIMAL(12,2), note TEXT, updated_at BIGINT)'});
			DELETE FROM orders WHERE id IN (SELECT id FROM batch);
			INSERT INTO orders SELECT * REPLACE (make_timestamp(updated_at) AS updated_at) FROM batch
			SEMI JOIN (SELECT id, max(updated_at) AS updated_at FROM batch GROUP BY id) USING (id, updated_at);
			COMMIT`, path))
	})
}

// clickHouseFromBatches keeps every version of a row until a merge, or a query with FINAL, picks the last.
// The Kafka engine is no use here: inside chdb it feeds no materialised view, and reading it directly is far slower.
func clickHouseFromBatches(ctx context.Context, db database, t orderTopic) error {
	if err := db.exec(ctx, `CREATE TABLE orders (id Int64, customer Int32, status LowCardinality(String),
		city LowCardinality(String), quantity Int32, total Decimal(12,2), note String, updated_at DateTime64(6, 'UTC'))
		ENGINE = ReplacingMergeTree(updated_at) ORDER BY id SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`); err != nil {
		return err
	}
	return t.inBatches(ctx, asJSON, func(path string) error {
		return db.exec(ctx, fmt.Sprintf(`INSERT INTO orders
			SELECT after.id, after.customer, after.status, after.city, after.quantity, after.total, after.note,
				fromUnixTimestamp64Micro(after.updated_at, 'UTC')
			FROM file('%s', JSONEachRow, 'after Tuple(id Int64, customer Int32, status String, city String,
				quantity Int32, total Decimal(12,2), note String, updated_at Int64)')`, path))
	})
}

// postgresFromBatches decodes events in the client, copies them to a temporary table, and upserts from that.
func postgresFromBatches(ctx context.Context, db database, t orderTopic) error {
	if err := execAll(ctx, db, "CREATE TABLE orders ("+orderColumns+")", `CREATE TEMP TABLE batch (LIKE orders) ON COMMIT DELETE ROWS`,
		"ALTER TABLE batch ALTER updated_at TYPE bigint USING 0"); err != nil {
		return err
	}
	return t.inBatches(ctx, asCopyLine(), func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = db.(*server).conn.CopyFrom(ctx, file, `COPY batch FROM STDIN;
			INSERT INTO orders
			SELECT DISTINCT ON (id) id, customer, status, city, quantity, total, note,
				timestamp 'epoch' + updated_at * interval '1 microsecond'
			FROM batch ORDER BY id, updated_at DESC
			ON CONFLICT (id) DO UPDATE SET customer = excluded.customer, status = excluded.status, city = excluded.city,
				quantity = excluded.quantity, total = excluded.total, note = excluded.note, updated_at = excluded.updated_at`)
		return err
	})
}

// asCopyLine returns a function that joins the fields of an event's row with tabs. No order's text needs escapes.
func asCopyLine() func([]byte) ([]byte, error) {
	var decoder jx.Decoder
	var line []byte
	field := func(d *jx.Decoder, _ []byte) error {
		raw, err := d.Raw()
		line = append(append(line, bytes.Trim(raw, `"`)...), '\t')
		return err
	}
	return func(event []byte) ([]byte, error) {
		decoder.ResetBytes(event)
		line = line[:0]
		err := decoder.ObjBytes(func(d *jx.Decoder, key []byte) error {
			if string(key) == "after" {
				return d.ObjBytes(field)
			}
			return d.Skip()
		})
		return bytes.TrimSuffix(line, []byte("\t")), err
	}
}
