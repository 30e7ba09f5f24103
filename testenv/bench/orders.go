package main

// The change stream of a table of orders, as Debezium's PostgreSQL connector writes it without schemas and with
// decimal.handling.mode=string. Even events create the next order; odd events update a random earlier one. An event
// is a function of its number alone, so the table's final content is known without running any database.

import (
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	orderColumns = `id bigint PRIMARY KEY, customer integer, status text, city text, quantity integer,
		total numeric(12,2), note text, updated_at timestamp`
	// orderSummary reads every column of every order.
	orderSummary = `SELECT count(*), sum(id), sum(customer), sum(quantity), sum(total),
		sum(length(status) + length(city) + length(note)), max(updated_at) FROM orders`
	orderPartitions = 4
	firstMicros     = 1_790_000_000_000_000
)

var (
	statuses = []string{"new", "paid", "packed", "shipped", "delivered", "returned"}
	cities   = []string{"Lisbon", "Oslo", "Hangzhou", "Nairobi", "Lima", "Montreal", "Osaka", "Perth", "Kyiv", "Accra", "Pune"}
)

// order is the row that one event writes.
type order struct {
	id, customer, quantity, cents, micros uint64
	status, city, note                    string
}

// mix is the finaliser of SplitMix64: it turns a counter into random bits.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func orderID(event int) uint64 {
	created := uint64(event/2 + 1)
	if event%2 == 0 {
		return created
	}
	return mix(uint64(event))%created + 1
}

func orderAt(event int) order {
	bits := mix(^uint64(event))
	return order{
		id: orderID(event), customer: bits % 1_000_003, quantity: bits%19 + 1, cents: bits % 999_983,
		micros: firstMicros + uint64(event)*53, status: statuses[bits%6], city: cities[bits%11],
		note: "ref " + strconv.FormatUint(bits>>(bits%16), 36),
	}
}

const orderEnvelope = `{"before":null,"after":{"id":%d,"customer":%d,"status":"%s","city":"%s","quantity":%d,` +
	`"total":"%d.%02d","note":"%s","updated_at":%[9]d},"source":{"version":"3.7.1.Final","connector":"postgresql",` +
	`"name":"shop","ts_ms":%[10]d,"snapshot":"false","db":"shop","sequence":"[\"%[11]d\",\"%[12]d\"]","ts_us":%[9]d,` +
	`"ts_ns":%[9]d000,"schema":"public","table":"orders","txId":%[13]d,"lsn":%[12]d,"xmin":null,"origin":null,` +
	`"origin_lsn":null},"transaction":null,"op":"%[14]c","ts_ms":%[10]d,"ts_us":%[9]d,"ts_ns":%[9]d000}`

func orderRecord(topic string, event int) *kgo.Record {
	o := orderAt(event)
	lsn := 22_000_000 + event*184
	return &kgo.Record{
		Topic: topic,
		Key:   fmt.Appendf(nil, `{"id":%d}`, o.id),
		Value: fmt.Appendf(nil, orderEnvelope, o.id, o.customer, o.status, o.city, o.quantity, o.cents/100, o.cents%100,
			o.note, o.micros, o.micros/1000, lsn-184, lsn, 750+event/4, "cu"[event%2]),
	}
}

// expectedSummary returns the answer to orderSummary once the first events have been applied.
func expectedSummary(events int) result {
	latest := make([]int, (events+1)/2)
	for event := range events {
		latest[orderID(event)-1] = event
	}
	var sum order
	letters := 0
	for _, event := range latest {
		o := orderAt(event)
		sum.id += o.id
		sum.customer += o.customer
		sum.quantity += o.quantity
		sum.cents += o.cents
		letters += len(o.status) + len(o.city) + len(o.note)
	}
	return result{csv: fmt.Appendf(nil, "%d,%d,%d,%d,%d.%02d,%d,%s\n", len(latest), sum.id, sum.customer, sum.quantity,
		sum.cents/100, sum.cents%100, letters, timestamp(orderAt(events-1).micros))}
}

func timestamp(micros uint64) string {
	return time.UnixMicro(int64(micros)).UTC().Format("2006-01-02 15:04:05.000000")
}
