package reliability

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// bucket serves a folder as s3://stored, so that a catalog can name places without naming a path or a port.
type bucket struct {
	mu  sync.Mutex
	dir string
}

// serveBucket makes a folder the default S3 service for the rest of a test.
func serveBucket(t *testing.T, dir string) {
	server := httptest.NewServer(&bucket{dir: dir})
	t.Cleanup(server.Close)
	for _, name := range []string{"ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE"} {
		t.Setenv("AWS_"+name, "")
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	path := filepath.Join(b.dir, filepath.Clean(strings.TrimPrefix(r.URL.Path, "/stored")))
	switch {
	case err != nil:
	case r.URL.Query().Has("list-type"):
		b.list(w, r.FormValue("prefix"), r.FormValue("delimiter") != "")
	case r.Method == http.MethodPut:
		err = writeFile(path, body)
	case r.Method == http.MethodDelete:
		if err = os.Remove(path); err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		if body, err = os.ReadFile(path); err == nil {
			w.Header().Set("ETag", tag(body))
			http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(body))
		}
	}
	if os.IsNotExist(err) {
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func tag(content []byte) string { return fmt.Sprintf(`"%x"`, sha256.Sum256(content)) }

func (b *bucket) list(w io.Writer, prefix string, delimited bool) {
	listed := map[string]string{}
	for path, content := range files(vfs.Default, b.dir) {
		key := filepath.ToSlash(path[len(b.dir)+1:])
		rest, matches := strings.CutPrefix(key, prefix)
		if folder, _, isDeeper := strings.Cut(rest, "/"); matches && isDeeper && delimited {
			listed[folder] = fmt.Sprintf("<CommonPrefixes><Prefix>%s%s/</Prefix></CommonPrefixes>", prefix, folder)
		} else if matches {
			listed[rest] = fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size><ETag>%s</ETag></Contents>", key, len(content), tag(content))
		}
	}
	fmt.Fprint(w, "<ListBucketResult>")
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		fmt.Fprint(w, listed[name])
	}
	fmt.Fprint(w, "</ListBucketResult>")
}
