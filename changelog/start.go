package changelog

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// maxPartitions bounds the partition that the option start can name.
const maxPartitions = 1 << 16

// Extent is the records that a topic holds.
type Extent struct {
	Topic
	// Starts and Ends have an offset for each partition: the first that is kept, and the next to be committed.
	Starts, Ends []int64
}

// Extent describes a topic. It keeps trying for as long as patience allows.
func (c *Cluster) Extent(ctx context.Context, name string, patience time.Duration) (e Extent, err error) {
	err = c.persist(ctx, patience, func(ctx context.Context) error {
		if e.Topic, err = describe(ctx, c.client, name); err == nil {
			e.Starts, err = listOffsets(ctx, c.client, e.Topic, atStart, readCommitted)
		}
		if err == nil {
			e.Ends, err = listOffsets(ctx, c.client, e.Topic, atEnd, readCommitted)
		}
		return err
	})
	return e, err
}

// ResolveStart returns the offsets that a value of the option start now stands for: 'earliest', 'latest', a
// time, or offsets as FormatOffsets writes them.
func (c *Cluster) ResolveStart(ctx context.Context, start string, e Extent, patience time.Duration) ([]int64, error) {
	switch strings.ToLower(start) {
	case "earliest":
		return e.Starts, nil
	case "latest":
		return e.Ends, nil
	}
	if offsets, ok := ParseOffsets(start); ok {
		for partition, offset := range offsets {
			if offset > 0 && (partition >= len(e.Ends) || offset > e.Ends[partition]) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %q: %s does not reach partition %d offset %d", StartOption, e.Name, partition, offset)
			}
		}
		return offsets, nil
	}
	now := time.Now().UnixMicro()
	at, err := datetime.ParseTimestampTZ(start, time.UTC, now)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", StartOption, start).
			WithHint("Give 'earliest', 'latest', a time such as '2026-01-31 08:00:00Z', or partition:offset pairs such as '0:100,1:250'.")
	} else if at > now {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %q: %s is in the future", StartOption, start)
	}
	return c.offsetsAt(ctx, e.Name, (max(at, 0)+999)/1000, e.Ends, patience)
}

// offsetsAt returns the first offset of each partition at or after a time, or its end if it has none.
func (c *Cluster) offsetsAt(ctx context.Context, name string, millis int64, ends []int64, patience time.Duration) (offsets []int64, err error) {
	err = c.persist(ctx, patience, func(ctx context.Context) error {
		t, err := describe(ctx, c.client, name)
		if err == nil {
			offsets, err = listOffsets(ctx, c.client, t, millis, readCommitted)
		}
		return err
	})
	offsets = offsets[:min(len(offsets), len(ends))]
	for partition, offset := range offsets {
		if offset < 0 {
			offsets[partition] = ends[partition]
		}
	}
	return offsets, err
}

// ParseOffsets reads partition:offset pairs with commas between them. A partition that is not named has 0,
// and an offset alone is for partition 0.
func ParseOffsets(text string) (offsets []int64, ok bool) {
	if !strings.ContainsAny(text, ":,") {
		text = "0:" + text
	}
	for pair := range strings.SplitSeq(text, ",") {
		left, right, _ := strings.Cut(pair, ":")
		partition, partitionErr := strconv.Atoi(strings.TrimSpace(left))
		offset, offsetErr := strconv.ParseInt(strings.TrimSpace(right), 10, 64)
		if partitionErr != nil || offsetErr != nil || partition < 0 || partition >= maxPartitions || offset < 0 {
			return nil, false
		}
		offsets = append(offsets, make([]int64, max(partition+1-len(offsets), 0))...)
		offsets[partition] = offset
	}
	return offsets, true
}

// FormatOffsets writes an offset for each partition, as in '0:100,1:250'.
func FormatOffsets(offsets []int64) string {
	pairs := make([]string, max(len(offsets), 1))
	pairs[0] = "0:0"
	for partition, offset := range offsets {
		pairs[partition] = fmt.Sprintf("%d:%d", partition, offset)
	}
	return strings.Join(pairs, ",")
}
