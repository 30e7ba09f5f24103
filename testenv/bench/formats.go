package main

// The same stream of orders in each wire format, applied by tarn alone and held against Debezium's JSON with no schemas.

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv/kafka"
	"github.com/tarndb/tarn/testenv/registry"
)

// wireFormat is one way to send the orders.
type wireFormat struct {
	name, options string
	// encode replaces the value of an event's record. It is nil for Arrow.
	encode func(event int, record *kgo.Record)
	// perByte marks messages so large that they are fewer, and are compared by bytes a second.
	perByte bool
	floor   float64
}

const (
	formatTurns = 3
	// arrowCommit is the rows in a commit of the format tarn.
	arrowCommit = 8192
)

func wireFormats(schemas *registry.Registry, registryURL string) []wireFormat {
	const debezium = "format = 'debezium', decimal_mode = 'string', time_unit = 'us'"
	rowFrame, envelopeFrame, fromRegistry := schemas.Add(avroOrder), schemas.Add(avroEnvelope), fmt.Sprintf("schema_registry = '%s', ", registryURL)
	return []wireFormat{
		{name: "debezium", options: debezium, encode: func(int, *kgo.Record) {}},
		{name: "debezium with schemas", options: "format = 'debezium'", perByte: true, floor: 0.5, encode: func(_ int, r *kgo.Record) {
			r.Value = slices.Concat([]byte(`{"schema":`+connectEnvelope+`,"payload":`), r.Value, []byte("}"))
		}},
		{name: "debezium flattened", options: debezium, floor: 0.5, encode: func(event int, r *kgo.Record) {
			o := orderAt(event)
			r.Value = o.appendJSON(nil, `{"id":%d,"customer":%d,"status":"%s","city":"%s","quantity":%d,"total":"%d.%02d","note":"%s","updated_at":%v,"__deleted":"false"}`, o.micros)
		}},
		{name: "debezium in Avro", options: fromRegistry + "format = 'debezium'", floor: 0.5, encode: func(event int, r *kgo.Record) {
			r.Value = appendAvroEnvelope(slices.Clone(envelopeFrame), event)
		}},
		{name: "canal", options: "format = 'canal'", floor: 0.5, encode: encodeCanal},
		{name: "maxwell", options: "format = 'maxwell'", floor: 0.5, encode: encodeMaxwell},
		{name: "json", options: "format = 'json'", floor: 0.5, encode: func(event int, r *kgo.Record) {
			o := orderAt(event)
			r.Value = o.appendJSON(nil, plainOrder, timestamp(o.micros))
		}},
		{name: "avro", options: fromRegistry + "format = 'avro'", floor: 0.5, encode: func(event int, r *kgo.Record) {
			r.Value = orderAt(event).appendAvro(slices.Clone(rowFrame))
		}},
		{name: "tarn (Arrow)", options: "format = 'tarn'", floor: 3},
	}
}

func benchFormats(ctx context.Context, o *options) (measurements []measurement, _ error) {
	broker, err := kafka.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer broker.Close()
	schemas := new(registry.Registry)
	server := httptest.NewServer(schemas)
	defer server.Close()
	formats := wireFormats(schemas, server.URL)
	formats = slices.DeleteFunc(formats, func(f wireFormat) bool { return f.floor > 0 && !o.includes(f.name) })
	topics, sizes := make([]orderTopic, len(formats)), make([]float64, len(formats))
	for i, f := range formats {
		if topics[i] = (orderTopic{broker, fmt.Sprint("format", i), o.formatEvents}); f.perByte {
			topics[i].events = max(o.formatEvents/5, 1)
		}
		log.Printf("formats: producing %s", f.name)
		if sizes[i], err = f.fill(ctx, topics[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	// The formats take turns, so that none has the broker's warming up to itself.
	seconds := make([][]float64, len(formats))
	for range formatTurns {
		for i, f := range formats {
			took, err := f.apply(ctx, topics[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.name, err)
			}
			seconds[i] = append(seconds[i], took.Seconds())
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(seconds[i]))[formatTurns/2] }
	for i, f := range formats {
		rate, speed, unit := float64(topics[i].events)/median(i), median(0)/median(i), "event"
		if f.perByte {
			speed, unit = speed*sizes[i]/sizes[0], "byte"
		}
		measurements = append(measurements, measurement{name: f.name + ", events/s", values: map[system]float64{tarnDB: rate}, rate: true})
		if i > 0 {
			name := fmt.Sprintf("%s, speed per %s over debezium's", f.name, unit)
			measurements = append(measurements, measurement{name: name, values: map[system]float64{tarnDB: speed}, rate: true, floor: f.floor})
		}
	}
	return measurements, nil
}

// fill produces the events, and returns the bytes of their values.
func (f wireFormat) fill(ctx context.Context, t orderTopic) (size float64, _ error) {
	if err := t.broker.CreateTopic(ctx, t.name, orderPartitions, nil); err != nil {
		return 0, err
	} else if f.encode == nil {
		return 0, publishOrders(ctx, t)
	}
	producer, err := t.broker.Client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return 0, err
	}
	defer producer.Close()
	var sent kgo.FirstErrPromise
	for event := 0; event < t.events && ctx.Err() == nil; event++ {
		record := orderRecord(t.name, event)
		f.encode(event, record)
		size += float64(len(record.Value))
		producer.Produce(ctx, record, sent.Promise())
	}
	return size, errors.Join(sent.Err(), ctx.Err())
}

// apply times a new daemon from nothing to a durable table that reflects the whole topic, and checks the table.
func (f wireFormat) apply(ctx context.Context, t orderTopic) (time.Duration, error) {
	db, err := start(ctx, tarnDB, "--brokers", t.broker.Address)
	if err != nil {
		return 0, err
	}
	defer db.close()
	syscall.Sync()
	begin := time.Now()
	if err := execAll(ctx, db, fmt.Sprintf("CREATE TABLE orders (%s) WITH (topic = '%s', %s)", orderColumns, t.name, f.options), "REFRESH TABLE orders"); err != nil {
		return 0, err
	}
	return time.Since(begin), t.check(ctx, tarnDB, db)
}
