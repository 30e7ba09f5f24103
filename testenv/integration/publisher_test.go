//go:build integration

package integration

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// A generation rewrites every row of a table, in batches that together are several times Kafka's largest record.
const (
	generationBatches = 4
	batchRows         = 1000
	paddingBytes      = 1000
	// lostGeneration is in the commits that are abandoned before their last batch.
	lostGeneration = -1
)

var errAbandoned = errors.New("the producer gave up")

func generationBatch(generation int64, batch int) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "generation", Type: arrow.PrimitiveTypes.Int64},
		{Name: "padding", Type: arrow.BinaryTypes.Binary},
	}, nil))
	defer builder.Release()
	padding := make([]byte, paddingBytes)
	for row := range batchRows {
		rand.Read(padding)
		builder.Field(0).(*array.Int64Builder).Append(int64(batch*batchRows + row))
		builder.Field(1).(*array.Int64Builder).Append(generation)
		builder.Field(2).(*array.BinaryBuilder).Append(padding)
	}
	return builder.NewRecordBatch()
}

func publishGeneration(ctx context.Context, publisher *changelog.Publisher, topic string, generation int64) error {
	err := publisher.PublishStream(ctx, topic, func(yield func(changelog.Change, error) bool) {
		for batch := range generationBatches {
			var err error
			if generation == lostGeneration && batch == generationBatches-1 {
				err = errAbandoned
			}
			if !yield(changelog.Upsert(generationBatch(generation, batch)), err) {
				return
			}
			time.Sleep(20 * time.Millisecond) // Readers, kills and the other publishers fall between the batches.
		}
	})
	if generation == lostGeneration && errors.Is(err, errAbandoned) {
		return nil
	}
	return err
}

func TestPublishedCommitsAreWholeOrAbsent(t *testing.T) {
	const topic, rounds = "generations", 15
	broker := use(t, sharedBroker)
	testenv.Require(t, broker.CreateTopic(t.Context(), topic, 1, nil))
	server := tarn.New(t, "--brokers", broker.Address)
	psql(t, server.URL(), `CREATE TABLE generations (id bigint PRIMARY KEY, generation bigint, padding bytea)
		WITH (topic = '`+topic+`', format = 'tarn')`)
	publish := func(generations ...int64) error {
		publisher, err := changelog.NewPublisher(changelog.Config{Brokers: []string{broker.Address}})
		if err != nil {
			return err
		}
		defer publisher.Close()
		for _, generation := range generations {
			if err := publishGeneration(t.Context(), publisher, topic, generation); err != nil {
				return err
			}
		}
		return nil
	}
	const state = "SELECT count(*), min(generation) = max(generation), min(generation) > 0 FROM generations"
	whole := fmt.Sprintf("%d|t|t", generationBatches*batchRows)
	testenv.Require(t, publish(lostGeneration))
	wantRows(t, server.URL(), "REFRESH TABLE generations; "+state, "0|NULL|NULL")
	testenv.Require(t, publish(1))
	wantRows(t, server.URL(), "REFRESH TABLE generations; "+state, whole)

	for round := range int64(rounds) {
		var publishers errgroup.Group
		publishers.Go(func() error { return publish(100+round, lostGeneration) })
		publishers.Go(func() error { return publish(lostGeneration, 200+round) })
		for read := range int64(8) {
			wantRows(t, server.URL(), state, whole)
			if round%3 == 0 && read == round/3 {
				testenv.Require(t, server.Restart(t.Context(), "--brokers", broker.Address))
			}
		}
		testenv.Require(t, publishers.Wait())
		wantRows(t, server.URL(), "REFRESH TABLE generations; "+state+" WHERE generation % 100 = "+fmt.Sprint(round), whole)
	}
}
