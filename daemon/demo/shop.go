package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	tradeEvery      = 50 * time.Millisecond
	changesPerTrade = 100
)

var cities = []string{"Lisbon", "Osaka", "Nairobi", "Toronto", "Lima", "Oslo"}

// shop takes orders, and then amends, ships or cancels them.
type shop struct {
	open   []order
	lastID int64
	sent   atomic.Int64
}

type order struct {
	id       int64
	city     string
	status   string
	cents    int
	placedAt time.Time
}

// trade sends changes until the context ends.
func (s *shop) trade(ctx context.Context, brokers []string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation())
	if err != nil {
		return err
	}
	defer client.Close()
	for tick := time.Tick(tradeEvery); ; {
		records := make([]*kgo.Record, changesPerTrade)
		for i := range records {
			records[i] = s.change()
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return fmt.Errorf("send changes: %w", err)
		}
		s.sent.Add(changesPerTrade)
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *shop) change() *kgo.Record {
	dice := rand.IntN(100)
	if dice < 40 || len(s.open) == 0 {
		s.lastID++
		s.open = append(s.open, order{s.lastID, cities[rand.IntN(len(cities))], "placed", price(), time.Now()})
		return s.open[len(s.open)-1].event("c")
	}
	i := rand.IntN(len(s.open))
	if dice < 60 {
		s.open[i].cents += price()
		return s.open[i].event("u")
	}
	closed := s.open[i]
	s.open = slices.Delete(s.open, i, i+1)
	if dice < 70 {
		return closed.event("d")
	}
	closed.status = "shipped"
	return closed.event("u")
}

func price() int { return 199 + int(rand.ExpFloat64()*3000) }

// event returns the order as Debezium would send it.
func (o order) event(op string) *kgo.Record {
	before, after := "null", fmt.Sprintf(`{"id":%d,"city":%q,"status":%q,"total":"%d.%02d","placed_at":%q}`,
		o.id, o.city, o.status, o.cents/100, o.cents%100, o.placedAt.UTC().Format(time.RFC3339Nano))
	if op == "d" {
		before, after = after, before
	}
	return kgo.KeySliceRecord(fmt.Appendf(nil, `{"id":%d}`, o.id), fmt.Appendf(nil, `{"before":%s,"after":%s,"op":%q}`, before, after, op))
}
