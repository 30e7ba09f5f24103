// Package lakes writes lake tables with the formats' own libraries, pypaimon and pyiceberg, and checks tarn against them.
package lakes

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/seaweed"
)

var (
	//go:embed writer.py
	program string
	//go:embed requirements.txt
	requirements string
)

// Recipe differs whenever the same calls of Append might write other rows.
func Recipe() string {
	_, generator, _ := strings.Cut(program, "\ndef items(")
	generator, _, _ = strings.Cut(generator, "\ndef ")
	return requirements + generator
}

// The formats, as catalog_type spells them.
const (
	Paimon  = "paimon"
	Iceberg = "iceberg"
)

// The kinds of table. Iceberg has only the first two. Evolution is Paimon's data evolution, with deletion vectors.
const (
	Append      = "append"
	Partitioned = "partitioned"
	PrimaryKey  = "primary-key"
	Evolution   = "evolution"
)

// Warehouse is a lake in a folder, or with S3 at an s3:// location on that server.
type Warehouse struct {
	Format, Location string
	S3               *seaweed.Server
}

// Attach returns the statement that makes the warehouse an external database.
func (w Warehouse) Attach(name string) string {
	statement := fmt.Sprintf("CREATE EXTERNAL DATABASE %s WITH catalog_type '%s' warehouse '%s'", name, w.Format, w.Location)
	if w.S3 != nil {
		options := w.S3.Options()
		for _, option := range slices.Sorted(maps.Keys(options)) {
			statement += fmt.Sprintf(" %s '%s'", option, options[option])
		}
	}
	return statement
}

// Writer is a Python process that writes to one warehouse. Tables are named schema.table. Except for documents, they
// have the columns id, region, shop, score, title and body.
type Writer struct {
	Warehouse
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	scratch  string
}

// New starts a writer that lasts as long as the test.
func New(t testing.TB, warehouse Warehouse) *Writer {
	t.Helper()
	w, err := Start(t.Context(), warehouse)
	testenv.Require(t, err)
	t.Cleanup(w.Close)
	return w
}

// Start starts a writer. Cancelling ctx kills it.
func Start(ctx context.Context, warehouse Warehouse) (*Writer, error) {
	bin, err := testenv.Python(ctx, requirements)
	if err != nil {
		return nil, err
	}
	w := &Writer{Warehouse: warehouse}
	if w.scratch, err = os.MkdirTemp("", "testenv-lakes-"); err != nil {
		return nil, err
	}
	w.cmd = exec.CommandContext(ctx, filepath.Join(bin, "python"), "-W", "ignore", "-c", program, w.Format, w.Location, w.scratch)
	w.cmd.Dir, w.cmd.Stderr, w.cmd.Env = w.scratch, os.Stderr, append(testenv.EnvironWithout("AWS_"), "AWS_EC2_METADATA_DISABLED=true")
	if w.S3 != nil {
		w.cmd.Env = w.S3.Environ()
	}
	requests, inErr := w.cmd.StdinPipe()
	replies, outErr := w.cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = w.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(w.scratch))
	}
	w.requests, w.replies = requests, json.NewDecoder(replies)
	return w, nil
}

// Close ends the process, and leaves the warehouse.
func (w *Writer) Close() {
	_ = w.requests.Close()
	_ = w.cmd.Wait()
	_ = os.RemoveAll(w.scratch)
}

type request struct {
	Operation string `json:"operation"`
	Table     string `json:"table"`
	Kind      string `json:"kind"`
	Seed      int    `json:"seed"`
	First     int    `json:"first"`
	Rows      int    `json:"rows"`
	Words     int    `json:"words"`
}

// State is a table after a step of its history, as the library reads it. Values are text, with NULL spelt out.
type State struct {
	Action   string
	Snapshot int64
	Columns  []string
	Rows     [][]string
}

func (w *Writer) call(r request) (State, error) {
	var reply struct {
		State
		Error string
	}
	err := json.NewEncoder(w.requests).Encode(r)
	if err == nil {
		err = w.replies.Decode(&reply)
	}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	if err != nil {
		return State{}, fmt.Errorf("%s %s: %w", r.Operation, r.Table, err)
	}
	return reply.State, nil
}

func (w *Writer) do(r request) error {
	_, err := w.call(r)
	return err
}

// StartHistory makes an empty table, whose steps a seed decides.
func (w *Writer) StartHistory(table, kind string, seed int) error {
	return w.do(request{Operation: "start", Table: table, Kind: kind, Seed: seed})
}

// Step appends, updates, deletes, overwrites, adds a column, rolls back, or drops the table and creates it again.
func (w *Writer) Step(table string) (State, error) {
	return w.call(request{Operation: "step", Table: table})
}

// Create makes an empty table.
func (w *Writer) Create(table, kind string) error {
	return w.do(request{Operation: "create", Table: table, Kind: kind})
}

// Append commits rows with consecutive ids, whose bodies have a number of words.
func (w *Writer) Append(table string, first, rows, words int) error {
	return w.do(request{Operation: "append", Table: table, First: first, Rows: rows, Words: words})
}

// Scatter commits rows with distinct random ids below a bound, and new scores.
func (w *Writer) Scatter(table string, below, rows, seed int) error {
	return w.do(request{Operation: "scatter", Table: table, First: below, Rows: rows, Words: 1, Seed: seed})
}

// AppendDocuments commits to a table of id, embedding and content, which it first makes if the ids start at 1.
// Document n has the embedding {n/10, 0.2, 0.3, 0.4} and the content 'document n'.
func (w *Writer) AppendDocuments(table string, first, rows int) error {
	return w.do(request{Operation: "documents", Table: table, First: first, Rows: rows})
}
