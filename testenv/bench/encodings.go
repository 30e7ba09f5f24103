package main

// The orders as other producers than Debezium's JSON converter write them.

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog"
)

const plainOrder = `{"id":%d,"customer":%d,"status":"%s","city":"%s","quantity":%d,"total":%d.%02d,"note":"%s","updated_at":"%v"}`

func (o order) appendJSON(dst []byte, layout string, updatedAt any) []byte {
	return fmt.Appendf(dst, layout, o.id, o.customer, o.status, o.city, o.quantity, o.cents/100, o.cents%100, o.note, updatedAt)
}

func encodeCanal(event int, r *kgo.Record) {
	o, old, kind := orderAt(event), "null", "INSERT"
	if event%2 == 1 {
		old, kind = `[{"status":"new","updated_at":"`+timestamp(firstMicros)+`"}]`, "UPDATE"
	}
	r.Value = o.appendJSON(nil, `{"data":[{"id":"%d","customer":"%d","status":"%s","city":"%s","quantity":"%d","total":"%d.%02d","note":"%s","updated_at":"%v"}],`,
		timestamp(o.micros))
	r.Value = fmt.Appendf(r.Value, `"database":"shop","es":%d,"gtid":"","id":%d,"isDdl":false,"mysqlType":{"id":"bigint(20)","customer":"int(11)",`+
		`"status":"text","city":"text","quantity":"int(11)","total":"decimal(12,2)","note":"text","updated_at":"datetime(6)"},"old":%s,"pkNames":["id"],`+
		`"sql":"","sqlType":{"id":-5,"customer":4,"status":2005,"city":2005,"quantity":4,"total":3,"note":2005,"updated_at":93},"table":"orders",`+
		`"ts":%[1]d,"type":"%[4]s"}`, o.micros/1000, event, old, kind)
}

func encodeMaxwell(event int, r *kgo.Record) {
	o, old, kind := orderAt(event), "", "insert"
	if event%2 == 1 {
		old, kind = `,"old":{"status":"new","updated_at":"`+timestamp(firstMicros)+`"}`, "update"
	}
	r.Value = fmt.Appendf(nil, `{"database":"shop","table":"orders","type":"%s","ts":%d,"xid":%d,"commit":true,"data":`, kind, o.micros/1e6, event)
	r.Value = append(o.appendJSON(r.Value, plainOrder, timestamp(o.micros)), old+"}"...)
}

// sourceFields has the names and types of the fields of Debezium's source.
var sourceFields = strings.Fields("version:string connector:string name:string snapshot:string db:string sequence:string schema:string table:string " +
	"txId:long lsn:long xmin:long origin:string origin_lsn:long ts_ms:long ts_us:long ts_ns:long")

// fieldList spells fields that are written name:type, each by a layout.
func fieldList(layout string, fields ...string) string {
	var list []string
	for _, field := range fields {
		name, kind, _ := strings.Cut(field, ":")
		list = append(list, fmt.Sprintf(layout, name, kind))
	}
	return strings.Join(list, ",")
}

const (
	avroField    = `{"name":%q,"type":["null",%q]}`
	connectField = `{"type":%[2]q,"optional":true,"field":%[1]q}`
)

var (
	avroOrder = `{"type":"record","name":"Value","fields":[{"name":"id","type":"long"},` +
		fieldList(avroField, "customer:int", "status:string", "city:string", "quantity:int") +
		`,{"name":"total","type":["null",{"type":"bytes","logicalType":"decimal","precision":12,"scale":2}]},` + fieldList(avroField, "note:string") +
		`,{"name":"updated_at","type":["null",{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}]}]}`
	avroEnvelope = `{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",` + avroOrder + `]},{"name":"after","type":["null","Value"]},` +
		`{"name":"source","type":{"type":"record","name":"Source","fields":[` + fieldList(avroField, sourceFields...) + `]}},` +
		fieldList(avroField, "transaction:string", "op:string", "ts_ms:long", "ts_us:long", "ts_ns:long") + `]}`

	connectOrder = `{"type":"struct","fields":[` +
		fieldList(connectField, "id:int64", "customer:int32", "status:string", "city:string", "quantity:int32", "total:string", "note:string") +
		`,{"type":"int64","optional":true,"name":"io.debezium.time.MicroTimestamp","version":1,"field":"updated_at"}],"optional":true,"name":"shop.public.orders.Value",`
	connectEnvelope = strings.ReplaceAll(`{"type":"struct","fields":[`+connectOrder+`"field":"before"},`+connectOrder+`"field":"after"},`+
		`{"type":"struct","fields":[`+fieldList(connectField, sourceFields...)+`],"optional":false,"name":"io.debezium.connector.postgresql.Source","field":"source"},`+
		`{"type":"struct","fields":[`+fieldList(connectField, "id:string", "total_order:long", "data_collection_order:long")+`],"optional":true,"field":"transaction"},`+
		fieldList(connectField, "op:string", "ts_ms:long", "ts_us:long", "ts_ns:long")+`],"optional":false,"name":"shop.public.orders.Envelope"}`, `"long"`, `"int64"`)
)

// appendOptional appends values of unions whose first branch is null.
func appendOptional(dst []byte, values ...any) []byte {
	const second = 2
	for _, value := range values {
		switch value := value.(type) {
		case uint64:
			dst = binary.AppendVarint(append(dst, second), int64(value))
		case string:
			dst = append(binary.AppendVarint(append(dst, second), int64(len(value))), value...)
		default:
			dst = append(dst, 0)
		}
	}
	return dst
}

func (o order) appendAvro(dst []byte) []byte {
	total := string(binary.BigEndian.AppendUint32(nil, uint32(o.cents))[1:])
	return appendOptional(binary.AppendVarint(dst, int64(o.id)), o.customer, o.status, o.city, o.quantity, total, o.note, o.micros)
}

func appendAvroEnvelope(dst []byte, event int) []byte {
	o, lsn := orderAt(event), uint64(22_000_000+event*184)
	return appendOptional(o.appendAvro(append(dst, 0, 2)), "3.7.1.Final", "postgresql", "shop", "false", "shop", fmt.Sprintf(`["%d","%d"]`, lsn-184, lsn),
		"public", "orders", uint64(750+event/4), lsn, nil, nil, nil, o.micros/1000, o.micros, o.micros*1000,
		nil, "cu"[event%2:][:1], o.micros/1000, o.micros, o.micros*1000)
}

func publishOrders(ctx context.Context, t orderTopic) error {
	publisher, err := changelog.NewPublisher(changelog.Config{Brokers: []string{t.broker.Address}})
	if err != nil {
		return err
	}
	defer publisher.Close()
	text, whole := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "customer", Type: whole}, {Name: "status", Type: text}, {Name: "city", Type: text},
		{Name: "quantity", Type: whole}, {Name: "total", Type: &arrow.Decimal128Type{Precision: 12, Scale: 2}}, {Name: "note", Type: text},
		{Name: "updated_at", Type: &arrow.TimestampType{Unit: arrow.Microsecond}},
	}, nil))
	defer builder.Release()
	for event := 0; event < t.events && err == nil; event++ {
		o := orderAt(event)
		builder.Field(0).(*array.Int64Builder).Append(int64(o.id))
		builder.Field(1).(*array.Int32Builder).Append(int32(o.customer))
		builder.Field(2).(*array.StringBuilder).Append(o.status)
		builder.Field(3).(*array.StringBuilder).Append(o.city)
		builder.Field(4).(*array.Int32Builder).Append(int32(o.quantity))
		builder.Field(5).(*array.Decimal128Builder).Append(decimal128.FromU64(o.cents))
		builder.Field(6).(*array.StringBuilder).Append(o.note)
		builder.Field(7).(*array.TimestampBuilder).Append(arrow.Timestamp(o.micros))
		if (event+1)%arrowCommit == 0 || event+1 == t.events {
			rows := builder.NewRecordBatch()
			err = publisher.Publish(ctx, t.name, changelog.Commit{changelog.Upsert(rows)})
			rows.Release()
		}
	}
	return err
}
