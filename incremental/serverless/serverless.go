// Package serverless runs jobs in other processes. A Dispatcher writes a job to a file in a shared location, and names
// the file in a Kafka message. A Worker takes the message, runs the job, writes its result beside the file, and says
// so in another message. What a job means is up to the callers.
//
// These things hold:
//
//  1. A Kafka message holds only names and counts. Catalogs, rows and errors are in the files. All are sealed.
//  2. A job may run any number of times. Each run writes files of its own, and the dispatcher takes the first to end.
//  3. A job is wanted for as long as its file exists, and a worker stops a run whose file has gone. That is how a
//     cancellation, a timeout and a restart of the dispatcher all reach it.
//  4. A worker sends news of a run until that ends, whatever becomes of its place in the consumer group. A job of
//     which there is no news is posted again.
//  5. Only the dispatcher deletes files: all those of the jobs that it is not waiting for.
//
// docs/formats.md describes the files and the messages.
package serverless

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/shared"
)

// Options say how a dispatcher and its workers reach each other.
type Options struct {
	Kafka changelog.Config
	// Prefix begins the names of the topics and of the group.
	Prefix string
	Shared *shared.Location
	Logger *zap.Logger
}

const (
	jobsFolder = "jobs"
	// What is sealed for one purpose cannot pass for another.
	postingPurpose, newsPurpose, filePurpose = "job posting", "job's news", "file "
)

// posting is the message that asks for a run of a job.
type posting struct {
	// Owner is the identity of the dispatcher's data directory.
	Owner string `json:"owner"`
	Job   string `json:"job"`
	// Pulse is how often to send news.
	Pulse  time.Duration `json:"pulse"`
	Cores  int           `json:"cores,omitempty"`
	Memory int64         `json:"memory,omitempty"`
}

// The name of each of a job's files begins with that of the job, and all of an owner's are in one folder.

func (p posting) jobFile() string { return path.Join(jobsFolder, p.Owner, p.Job+".job") }

func (p posting) resultFile(run string) string {
	return path.Join(jobsFolder, p.Owner, p.Job+"."+run+".result")
}

// The states of a run.
const (
	queued  = "queued"
	running = "running"
	// ended says that the run has written its result, which may be an error.
	ended = "ended"
	// abandoned says that the worker is stopping, and withdrawn that it finds no file for the job.
	abandoned = "abandoned"
	withdrawn = "withdrawn"
	// stranded says that the worker could not read the job's file or write the result.
	stranded = "stranded"
)

// news is a worker's message about a run.
type news struct {
	Owner  string `json:"owner"`
	Job    string `json:"job"`
	Run    string `json:"run"`
	Worker string `json:"worker"`
	State  string `json:"state"`
	Cores  int    `json:"cores,omitempty"`
	// Elapsed is the time for which it has been running.
	Elapsed  time.Duration `json:"elapsed,omitempty"`
	Progress []int64       `json:"progress,omitempty"`
	// Reason goes with stranded.
	Reason string `json:"reason,omitempty"`
}

func marshal(message any) []byte {
	data, _ := json.Marshal(message) // Numbers and strings cannot fail.
	return data
}

// open reads a message, and reports whether it was sealed with this key, for this purpose.
func (o *Options) open(purpose string, sealed []byte, message any) bool {
	data, err := o.Shared.Unseal(purpose, sealed)
	return err == nil && json.Unmarshal(data, message) == nil
}

// failure is an error as a result holds it.
type failure struct {
	*sqlerr.Error
	// Gone says that it is an objstore.ErrGone.
	Gone bool `json:",omitempty"`
}

func failureOf(err error) []byte {
	if err == nil {
		return nil
	}
	return marshal(failure{sqlerr.From(err), errors.Is(err, objstore.ErrGone)})
}

func parseFailure(data []byte) error {
	f := failure{Error: new(sqlerr.Error)}
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	} else if !f.Gone {
		return f.Error
	}
	gone := sqlerr.New(f.Code, "%w", objstore.ErrGone)
	gone.Message, gone.Detail, gone.Hint = f.Message, f.Detail, f.Hint
	return gone
}

// put stores some sections in a sealed file.
func (o *Options) put(ctx context.Context, name string, sections [][]byte) error {
	w := new(field.Writer)
	for _, section := range sections {
		w.Bytes(section)
	}
	return o.Shared.Objects.Put(ctx, o.Shared.Join(name), o.Shared.Seal(filePurpose+name, w.Data))
}

// get undoes put.
func (o *Options) get(ctx context.Context, name string) (sections [][]byte, _ error) {
	data, err := o.Shared.Get(ctx, filePurpose+name, name)
	if err != nil {
		return nil, err
	}
	r := field.NewReader(data)
	for r.More() {
		sections = append(sections, r.Bytes())
	}
	r.Check(len(sections) > 0)
	return sections, r.Err()
}

// runDepot holds the segment files that one run writes.
type runDepot struct {
	mirror.Depot
	stem string
}

func (o *Options) depot(p posting, run string) runDepot {
	return runDepot{o.Shared.Depot(jobsFolder, p.Owner), p.Job + "." + run + "."}
}

func (d runDepot) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return d.Depot.Put(ctx, d.stem+name, content, size)
}

func (d runDepot) Get(ctx context.Context, name string, content io.Writer) error {
	return d.Depot.Get(ctx, d.stem+name, content)
}
