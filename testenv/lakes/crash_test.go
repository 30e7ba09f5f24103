//go:build integration

package lakes

import (
	"context"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// fileWatch notes the data files that are read from S3, and holds up the first read of each.
type fileWatch struct {
	mutex sync.Mutex
	delay time.Duration
	files map[string]bool
}

func (w *fileWatch) observe(r *http.Request) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if name := path.Base(r.URL.Path); strings.HasSuffix(name, ".parquet") && !w.files[name] {
		w.files[name] = true
		time.Sleep(w.delay)
	}
}

// reset returns how many files have been read since it was last called.
func (w *fileWatch) reset(delay time.Duration) int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	read := len(w.files)
	w.files, w.delay = map[string]bool{}, delay
	return read
}

func TestAFirstFillResumesAfterAKill(t *testing.T) {
	const files, rowsEach = 24, 5000
	t.Parallel()
	warehouse, server := onS3(t, Paimon, "killed"), tarn.New(t)
	writer := New(t, warehouse)
	testenv.Require(t, writer.Create("shop.items", Append))
	for i := range files {
		testenv.Require(t, writer.Append("shop.items", i*rowsEach, rowsEach, 1))
	}
	watch, s := new(fileWatch), connect(t, server)
	watch.reset(200 * time.Millisecond)
	link, err := StartLink(warehouse.S3, watch.observe)
	testenv.Require(t, err)
	defer link.Close()
	warehouse.S3 = link.S3
	s.rows("%s", warehouse.Attach("lake"))
	creating, ended := server.Connect(t), make(chan error)
	go func() {
		ended <- creating.PgConn().Exec(context.Background(),
			"CREATE DYNAMIC TABLE m MIRRORS lake.shop.items (id, score, title) WITH (freshness = '1 hour')").Close()
	}()
	s.await("t", "SELECT message LIKE 'first fill: %' AND rows > 0 FROM hologres.hg_dynamic_table_status")
	s.expect([]string{"t"}, "SELECT lake_progress > 0 AND lake_progress < 1 AND lake_rows > 0 FROM hologres.hg_dynamic_table_refresh_activity")
	s.expect(nil, "SELECT * FROM hologres.hg_get_mirror_table_snapshot_info('m')")
	s.expectPlan("SELECT id FROM lake.shop.items", "Foreign Scan")
	server.Kill()
	if err := <-ended; err == nil {
		t.Fatal("CREATE ended before the kill")
	}

	testenv.Require(t, writer.Append("shop.items", files*rowsEach, 10, 1))
	watch.reset(0)
	testenv.Require(t, server.Restart(t.Context()))
	s = connect(t, server)
	s.await("1", "SELECT count(*) FROM hologres.hg_get_mirror_table_snapshot_info('m')")
	if read := watch.reset(0); read > files {
		t.Errorf("the fill read all %d files again", read)
	}
	const summary = "SELECT count(*), count(DISTINCT id), sum(score), max(title) FROM "
	s.expect(s.rows(onSource+summary+"lake.shop.items"), summary+"m")
	s.expect([]string{"120010|0|120009"}, "SELECT count(*), min(id), max(id) FROM m")
}
