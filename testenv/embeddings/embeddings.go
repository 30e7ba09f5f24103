// Package embeddings makes sets of real vectors, by running public models over the dictionaries of Debian's
// dict-gcide and dict-wn packages, and keeps them between runs.
package embeddings

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/tarndb/tarn/testenv"
)

var (
	//go:embed embed.py
	program string
	//go:embed requirements.txt
	requirements string
)

// Dimensions is the length of every vector. All have a norm of 1.
const Dimensions = 384

const (
	queries = 1000
	// version names the method of embed.py. Raise it when the program's output changes.
	version = "1"
)

// Set is a number of vectors to index, in random order, and further ones to search for. The files hold rows of
// little-endian float32.
type Set struct {
	Name string
	Rows int
	// Path starts with the Rows vectors to index.
	Path string
	// QueryPath holds Queries vectors from row FirstQuery on.
	QueryPath           string
	FirstQuery, Queries int
}

// GCIDE returns embeddings, by all-MiniLM-L6-v2, of passages of the Collaborative International Dictionary of English.
// Rows past the first 100,000 are mixed from those, as embed.py says. The queries are always real.
func GCIDE(ctx context.Context, rows int) (Set, error) {
	set, err := embed(ctx, "gcide", "gcide", 100_000)
	if err == nil && rows > set.Rows {
		set.Path, err = run(ctx, "derived", set.Path, set.Rows, Dimensions, rows)
	}
	set.Rows = rows
	return set, err
}

// WordNet returns embeddings, by e5-small-v2, of 20,000 of WordNet's glosses.
func WordNet(ctx context.Context) (Set, error) { return embed(ctx, "wordnet", "wn", 20_000) }

func embed(ctx context.Context, name, dictionary string, rows int) (Set, error) {
	source := "/usr/share/dictd/" + dictionary + ".dict.dz"
	if _, err := os.Stat(source); err != nil {
		return Set{}, fmt.Errorf("the Debian package dict-%s is %w", dictionary, testenv.ErrMissing)
	}
	path, err := run(ctx, name, source, rows+queries)
	return Set{Name: name, Rows: rows, Path: path, QueryPath: path, FirstQuery: rows, Queries: queries}, err
}

// run returns the file that embed.py writes for these arguments.
func run(ctx context.Context, kind, source string, sizes ...int) (string, error) {
	dir, err := testenv.Cached("embeddings-"+kind, fmt.Sprint(version, sizes), func(dir string) error {
		bin, err := testenv.Python(ctx, requirements)
		if err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, filepath.Join(bin, "python"), "-c", program, kind, source)
		for _, size := range sizes {
			cmd.Args = append(cmd.Args, strconv.Itoa(size))
		}
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS=1", "HF_HUB_DISABLE_TELEMETRY=1", "ORT_DISABLE_TELEMETRY=1")
		_, err = testenv.Output(cmd)
		return err
	})
	return filepath.Join(dir, "vectors"), err
}

// Load maps the set's vectors and queries into memory for the life of the process.
func (s Set) Load() (vectors, queries [][]float32, err error) {
	if vectors, err = load(s.Path, 0, s.Rows); err != nil {
		return nil, nil, err
	}
	queries, err = load(s.QueryPath, s.FirstQuery, s.Queries)
	return vectors, queries, err
}

func load(path string, first, count int) ([][]float32, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := syscall.Mmap(int(file.Fd()), 0, (first+count)*Dimensions*4, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", path, err)
	}
	values := unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/4)
	rows := make([][]float32, count)
	for i := range rows {
		rows[i] = values[(first+i)*Dimensions:][:Dimensions:Dimensions]
	}
	return rows, nil
}
