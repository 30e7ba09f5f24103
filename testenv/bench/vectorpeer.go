package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embeddings"
)

var (
	//go:embed vectorpeer.py
	libraryProgram string
	//go:embed vectorpeer.txt
	libraryRequirements string
)

// librarySettings are what vectorpeer.py builds each library's index with.
var librarySettings = map[system]map[string]any{
	hnswlib: {"M": 16, "ef_construction": 100},
	faiss:   {"factory": "HNSW32,SQ8", "search": "efSearch=%d"},
	vsag: {
		"base_quantization_type": "sq8_uniform", "use_reorder": true, "precise_quantization_type": "fp32",
		"max_degree": 32, "ef_construction": 100,
	},
	lanceDB: {"num_partitions": 1, "m": 16, "ef_construction": 64},
}

// library is an index in a Python process that runs vectorpeer.py.
type library struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	// built is the time that hnswlib took to build, and memory what the process gained with the index, in MiB.
	built  time.Duration
	memory float64
}

type libraryReply struct {
	Elapsed time.Duration
	Found   [][]int64
}

// startLibrary opens the index in dir, building it first if build is set.
func startLibrary(ctx context.Context, s system, set *vectorSet, dir string, build bool) (*library, error) {
	bin, err := testenv.Python(ctx, libraryRequirements)
	if err != nil {
		return nil, err
	}
	l := &library{cmd: exec.CommandContext(ctx, filepath.Join(bin, "python"), "-c", libraryProgram)}
	l.cmd.Dir, l.cmd.Stderr = dir, os.Stderr
	l.cmd.Env = append(os.Environ(), fmt.Sprint("RAYON_NUM_THREADS=", runtime.GOMAXPROCS(0)))
	if l.requests, err = l.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := l.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	l.replies = json.NewDecoder(replies)
	if err := l.cmd.Start(); err != nil {
		return nil, err
	}
	if err := l.open(s, set, build); err != nil {
		l.close()
		return nil, fmt.Errorf("open the index: %w", err)
	}
	return l, nil
}

func (l *library) open(s system, set *vectorSet, build bool) error {
	_, err := l.call(map[string]any{
		"library": s, "settings": librarySettings[s], "threads": runtime.GOMAXPROCS(0), "dimensions": embeddings.Dimensions,
		"path": set.Path, "rows": set.Rows, "query_path": set.QueryPath, "first_query": set.FirstQuery, "queries": set.Queries,
	})
	if err != nil {
		return err
	}
	var columns map[string][]int32
	if build {
		columns = map[string][]int32{}
	}
	if build && s == lanceDB {
		columns["side"] = set.sides
		for id := range set.Rows {
			columns["bucket"] = append(columns["bucket"], bucketOf(id))
		}
	}
	l.memory, err = memoryGained(l.cmd.Process.Pid, func() error {
		reply, err := l.call(columns)
		l.built = reply.Elapsed
		return err
	})
	return err
}

// startKeptLibrary opens an index that is kept between runs.
func startKeptLibrary(ctx context.Context, s system, set *vectorSet) (*library, error) {
	dir, err := testenv.Cached("vectors-"+string(s), fmt.Sprint(set.key(), libraryRequirements, librarySettings[s]), func(dir string) error {
		l, err := startLibrary(ctx, s, set, dir, true)
		if err == nil {
			l.close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return startLibrary(ctx, s, set, dir, false)
}

func (l *library) call(request any) (reply libraryReply, err error) {
	if err := json.NewEncoder(l.requests).Encode(request); err != nil {
		return reply, err
	}
	return reply, l.replies.Decode(&reply)
}

func (l *library) search(_ context.Context, q *question, width int) ([][]int64, time.Duration, error) {
	reply, err := l.call(map[string]any{"chosen": q.queries, "width": width, "condition": q.condition()})
	return reply.Found, reply.Elapsed, err
}

func (l *library) close() {
	_ = l.requests.Close()
	_ = l.cmd.Wait()
}
