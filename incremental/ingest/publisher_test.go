package ingest_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/changelog"
)

const (
	createP = `CREATE TABLE p (id bigint PRIMARY KEY CHECK (id <> 999999), body bytea) WITH (topic = 'p', format = 'tarn')`
	countP  = `REFRESH TABLE p; SELECT count(*), min(id), max(id) FROM p`
)

func (f *fixture) publisher() *changelog.Publisher {
	publisher, err := changelog.NewPublisher(changelog.Config{Brokers: f.broker.ListenAddrs()})
	f.must(err)
	f.Cleanup(publisher.Close)
	return publisher
}

// rows returns the ids from lo up to hi, each with a body of random bytes.
func rows(lo, hi int64, bodySize int) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "body", Type: arrow.BinaryTypes.Binary}}, nil)
	builder, body, random := array.NewRecordBuilder(memory.DefaultAllocator, schema), make([]byte, bodySize), rand.NewChaCha8([32]byte{})
	for id := lo; id < hi; id++ {
		_, _ = random.Read(body)
		builder.Field(0).(*array.Int64Builder).Append(id)
		builder.Field(1).(*array.BinaryBuilder).Append(body)
	}
	return builder.NewRecordBatch()
}

func TestPublishedChangesApplyInOrder(t *testing.T) {
	f := newFixture(t)
	f.must(f.publisher().Publish(t.Context(), "p", changelog.Commit{
		changelog.Upsert(rows(0, 10, 1)), changelog.Delete(rows(0, 5, 0)), changelog.Upsert(rows(2, 3, 3<<20)),
	}))
	f.expect(createP+";"+countP+"; SELECT max(length(body)) FROM p", "6|2|9", "3145728")
}

func TestCommitOfADeadProducerNeverShows(t *testing.T) {
	f := newFixture(t, kfake.SeedTopics(1, "p"))
	f.expect(createP)
	publisher, death := f.publisher(), errors.New("killed")
	err := publisher.PublishStream(t.Context(), "p", func(yield func(changelog.Change, error) bool) {
		yield(changelog.Upsert(rows(100, 5000, 1000)), nil)
		f.must(publisher.Publish(t.Context(), "p", changelog.Commit{changelog.Upsert(rows(0, 1, 1))}))
		f.expect(countP, "1|0|0")
		yield(changelog.Upsert(rows(5000, 10000, 1000)), nil)
		yield(changelog.Change{}, death)
	})
	if !errors.Is(err, death) {
		t.Fatalf("got %v", err)
	}
	f.must(publisher.Publish(t.Context(), "p", changelog.Commit{changelog.Upsert(rows(1, 2, 1))}))
	f.expect(countP, "2|0|1")
}

func TestCommitSurvivesARestartHalfway(t *testing.T) {
	f := newFixture(t, kfake.SeedTopics(1, "p"))
	f.expect(createP)
	publisher := f.publisher()
	f.must(publisher.PublishStream(t.Context(), "p", func(yield func(changelog.Change, error) bool) {
		yield(changelog.Upsert(rows(1, 3000, 1000)), nil)
		f.must(publisher.Publish(t.Context(), "p", changelog.Commit{changelog.Upsert(rows(0, 1, 1))}))
		f.expect(countP, "1|0|0")
		f.restart()
		yield(changelog.Upsert(rows(3000, 6000, 1000)), nil)
	}))
	f.expect(countP, "6000|0|5999")
}

func TestReadersSeeOnlyWholeCommitsOfInterleavedPublishers(t *testing.T) {
	const publishers, commits, size = 3, 3, 20000
	f := newFixture(t, kfake.SeedTopics(1, "p"))
	f.expect(createP)
	var group errgroup.Group
	for p := range int64(publishers) {
		publisher := f.publisher()
		group.Go(func() (err error) {
			for c := p * commits; c < (p+1)*commits && err == nil; c++ {
				err = publisher.Publish(t.Context(), "p", changelog.Commit{changelog.Upsert(rows(c*size, (c+1)*size, 100))})
			}
			return err
		})
	}
	for count := 0; count < publishers*commits*size; {
		if _, err := fmt.Sscan(f.run(`SELECT count(*) FROM p`), &count); err != nil || count%size != 0 {
			t.Fatalf("saw %d rows; error %v", count, err)
		}
	}
	f.must(group.Wait())
}

func TestBadRowKeepsOutItsWholeCommit(t *testing.T) {
	for _, bodySize := range []int{1, 100} { // one record, and several
		f := newFixture(t)
		publisher := f.publisher()
		f.must(publisher.Publish(t.Context(), "p", changelog.Commit{changelog.Upsert(rows(0, 1, 1))}))
		f.must(publisher.Publish(t.Context(), "p", changelog.Commit{changelog.Upsert(rows(960000, 1000000, bodySize))}))
		f.expectError(createP+"; REFRESH TABLE p", "23514")
		if got := f.run(`SELECT count(*) FROM p`); !strings.HasSuffix(got, "\n1\n") {
			t.Fatalf("the stopped table reads as %q", got)
		}
		f.expect(`ALTER TABLE p DROP CONSTRAINT p_id_check;`+countP, "40001|0|999999")
	}
}
