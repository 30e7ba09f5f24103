//go:build integration

package integration

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/testenv"
)

// Each appender is busy when the next claims the journal, but for every third, which has not begun a transaction.
func TestKafkaAddsNothingOfAnAppenderAfterTheNextClaim(t *testing.T) {
	broker, ctx := use(t, sharedBroker), t.Context()
	journal, err := changelog.OpenJournal(changelog.Config{Brokers: []string{broker.Address}}, t.Name())
	testenv.Require(t, err)
	defer journal.Close()
	testenv.Require(t, journal.Create(ctx))
	claim := func() (appender *changelog.Appender) {
		testenv.Require(t, broker.Await(ctx, "a claim", func(ctx context.Context) (err error) {
			appender, err = journal.Claim(ctx)
			return err
		}))
		t.Cleanup(appender.Close)
		return appender
	}
	end := func() int64 {
		bounds, err := journal.Bounds(ctx)
		testenv.Require(t, err)
		return bounds.End
	}
	var acknowledged []string
	add := func(appender *changelog.Appender, round int) error {
		entry := strconv.Itoa(round) + "." + strconv.Itoa(len(acknowledged))
		_, err := appender.Append(ctx, []byte(entry))
		if err == nil {
			acknowledged = append(acknowledged, entry)
		}
		return err
	}
	for round, old := 0, claim(); round < 6; round++ {
		claimed, stopped, idle := make(chan struct{}), make(chan error), round%3 == 2
		if !idle {
			testenv.Require(t, add(old, round))
		}
		go func() {
			if idle {
				<-claimed
			}
			var err error
			for err == nil {
				err = add(old, round)
			}
			stopped <- err
		}()
		next := claim()
		atClaim := end()
		close(claimed)
		if err := <-stopped; !errors.Is(err, changelog.ErrFenced) || end() != atClaim {
			t.Fatalf("the old appender stops with %v, and the topic has grown from %d to %d since the claim", err, atClaim, end())
		}
		old = next
	}

	reader, err := journal.Read(0)
	testenv.Require(t, err)
	defer reader.Close()
	var read []string
	for last := end(); reader.Offset < last; {
		entries, err := reader.Next(ctx, time.Second)
		testenv.Require(t, err)
		for _, entry := range entries {
			read = append(read, string(entry))
		}
	}
	if !slices.Equal(read, acknowledged) {
		t.Errorf("the topic has %v, and %v were acknowledged", read, acknowledged)
	}
}
