// Package replication takes a writer's commits to read replicas, and lets one writer take over from another.
//
// The stream is a Kafka topic of messages, with a checkpoint of the store in the shared location from time to time. Each
// run of a writer is a term. These things hold:
//
//  1. A message is appended only after the files that it names are in the shared location, and a commit is acknowledged
//     or seen by anyone only after its message is in the topic.
//  2. A writer appends only while it holds the topic's transactional ID, and only after it has read the topic to its end
//     since taking that ID. So the stream is one history, and its last term is the only one that can add to it.
//  3. A writer that finds a later term than its own stops for good, and its data directory is refused from then on.
//  4. A checkpoint is of a place in the stream. A term writes one before it acknowledges anything.
//  5. A replica writes its lease before it looks for a checkpoint, and a writer reads the leases after it writes one. So
//     nothing is deleted that a replica with a lease reads, or is about to.
//
// docs/formats.md describes the messages and the files.
package replication

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/shared"
)

const (
	// pollTime is how long a reader waits for messages before it looks at the topic's bounds again.
	pollTime = 500 * time.Millisecond
	// termsKept bounds the terms that a checkpoint lists.
	termsKept = 4096

	messagePurpose, recordsPurpose = "message", "record"
)

// Options configures a Writer or a Replica. Every field is required.
type Options struct {
	Kafka    changelog.Config
	Topic    string
	Location *shared.Location
	// StateFile, on FS, keeps the data directory's part in the stream.
	FS        vfs.FS
	StateFile string
	// Host names the machine in tarn.replication.
	Host               string
	CheckpointInterval time.Duration
	Lease              time.Duration
	Logger             *zap.Logger
}

// term is one run of a writer.
type term struct {
	ID string `json:"id"`
	// Epoch counts the terms.
	Epoch uint64 `json:"epoch"`
	// Base is the last commit that it inherited.
	Base uint64 `json:"base"`
	Host string `json:"host"`
}

// message is an entry of the topic. If it moves the store on, its body is a shipment, and otherwise a bulletin or nothing.
type message struct {
	Term term `json:"term"`
	// Identity is that of the data directory, which each writer inherits.
	Identity string    `json:"identity"`
	From     uint64    `json:"from"`
	To       uint64    `json:"to"`
	Time     time.Time `json:"time"`
	// Object, if set, names what holds the body.
	Object string `json:"object,omitempty"`

	body []byte
}

// pack returns a header in JSON, followed by a body.
func pack(header any, body []byte) []byte {
	text, _ := json.Marshal(header) // Headers hold only numbers, strings and times.
	w := field.Writer{Data: make([]byte, 0, len(text)+len(body)+10)}
	w.Bytes(text)
	w.Bytes(body)
	return w.Data
}

func unpack(data []byte, header any) (body []byte, _ error) {
	r := field.NewReader(data)
	text, body := r.Bytes(), r.Bytes()
	if r.Err() != nil || json.Unmarshal(text, header) != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "a message or checkpoint is malformed")
	}
	return body, nil
}

// position is a place in the stream. The zero value is its start.
type position struct {
	Identity string             `json:"identity"`
	Journal  changelog.Identity `json:"journal"`
	// Offset is that of the next message, and Commit the number of the version before it.
	Offset int64  `json:"offset"`
	Commit uint64 `json:"commit"`
	// Terms are those so far, oldest first.
	Terms []term `json:"terms"`
}

// term returns the present term, or the zero one at the start.
func (p *position) term() term {
	if len(p.Terms) == 0 {
		return term{}
	}
	return p.Terms[len(p.Terms)-1]
}

func (p *position) pass(m *message) {
	if p.Identity, p.Commit = m.Identity, m.To; m.Term.ID != p.term().ID {
		p.Terms = append(slices.Clip(p.Terms[max(len(p.Terms)-termsKept, 0):]), m.Term)
	}
}

// includes reports whether a commit, as the writer of some term had it, is part of the history.
func (p *position) includes(termID string, commit uint64) bool {
	i := slices.IndexFunc(p.Terms, func(t term) bool { return t.ID == termID })
	return commit == 0 || i >= 0 && !slices.ContainsFunc(p.Terms[i+1:], func(t term) bool { return t.Base < commit })
}

// stream is the topic and the shared location.
type stream struct {
	Options
	journal *changelog.Journal
}

func openStream(options Options) (*stream, error) {
	journal, err := changelog.OpenJournal(options.Kafka, options.Topic)
	return &stream{options, journal}, err
}

// cursor reads the stream from a position.
type cursor struct {
	*stream
	position
	reader *changelog.JournalReader // nil if there is no topic
	// skipped says that the topic lacks what came after the first position, and no message has yet shown that it was
	// nothing. broken says that one has shown otherwise.
	skipped, broken bool
}

// readFrom starts at a position, or as near to it as a topic with some bounds allows.
func (s *stream) readFrom(at position, bounds changelog.Bounds) (c *cursor, err error) {
	c = &cursor{stream: s, position: at}
	if len(at.Terms) == 0 {
		c.Journal = bounds.Topic
	}
	if c.Journal != bounds.Topic || c.Offset < bounds.Start || c.Offset > bounds.End {
		c.Journal, c.Offset, c.skipped = bounds.Topic, bounds.Start, true
	}
	if bounds.Topic.Name != "" {
		c.reader, err = s.journal.Read(c.Offset)
	}
	return c, err
}

// lost reports whether commits may have come before the cursor that it has not read.
func (c *cursor) lost() bool { return c.skipped || c.broken }

// next returns the messages that come within pollTime.
func (c *cursor) next(ctx context.Context) (messages []*message, _ error) {
	if c.reader == nil {
		return nil, sleep(ctx, pollTime)
	}
	entries, err := c.reader.Next(ctx, pollTime)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		data, err := c.Location.Unseal(messagePurpose, entry)
		if err != nil && len(c.Terms) > 0 { // The key is right, so this is somebody else's record.
			continue
		}
		m := new(message)
		if err == nil {
			m.body, err = unpack(data, m)
		}
		if err != nil {
			return nil, refusal{sqlerr.Prefix(err, "topic %s", c.Topic)}
		}
		if present := c.term(); m.Term.Epoch < present.Epoch || m.Term.ID == present.ID && m.From < c.Commit {
			continue // The topic was cut short, and is being read from its start.
		}
		c.skipped, c.broken = false, c.broken || m.From != c.Commit
		c.pass(m)
		messages = append(messages, m)
	}
	c.Offset = c.reader.Offset
	return messages, nil
}

func (c *cursor) close() {
	if c.reader != nil {
		c.reader.Close()
	}
}

// scan returns the position at the end of the topic, and whether commits on the way there may be lost.
func (s *stream) scan(ctx context.Context, from position) (end position, lost bool, _ error) {
	bounds, err := s.journal.Bounds(ctx)
	if err != nil {
		return end, false, err
	}
	c, err := s.readFrom(from, bounds)
	if err != nil {
		return end, false, err
	}
	defer c.close()
	for moved := time.Now(); c.Offset < bounds.End; {
		before := c.Offset
		if _, err := c.next(ctx); err != nil {
			return end, false, err
		}
		if c.Offset > before {
			moved = time.Now()
		} else if time.Since(moved) > changelog.JournalPatience {
			return end, false, sqlerr.New(sqlerr.ConnectionFailure, "topic %s cannot be read past offset %d", s.Topic, c.Offset)
		}
	}
	return c.position, c.lost(), nil
}
