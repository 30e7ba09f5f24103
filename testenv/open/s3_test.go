//go:build integration

package open

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/lakes"
	"github.com/tarndb/tarn/testenv/seaweed"
	"github.com/tarndb/tarn/testenv/tarn"
)

const bucket = "s3://" + seaweed.Bucket

func TestTablesArePublishedInS3(t *testing.T) {
	t.Parallel()
	s3 := seaweed.New(t)
	t.Run("with the credentials of their warehouse", func(t *testing.T) { testHistoryInWarehouse(t, s3) })
	t.Run("from a tablespace and through an outage", func(t *testing.T) { testColdTableThroughOutage(t, s3) })
}

func optionsOf(s3 *seaweed.Server) string {
	var options []string
	for name, value := range s3.Options() {
		options = append(options, fmt.Sprintf("%s = '%s'", name, value))
	}
	return strings.Join(options, ", ")
}

func tableIn(s3 *seaweed.Server, location string) request {
	return request{Format: "iceberg", Path: location, Properties: map[string]string{
		"s3.endpoint": s3.Endpoint, "s3.region": seaweed.Region, "s3.access-key-id": seaweed.AccessKey, "s3.secret-access-key": seaweed.SecretKey,
	}}
}

func testHistoryInWarehouse(t *testing.T, s3 *seaweed.Server) {
	const warehouse = bucket + "/lake"
	server := tarn.New(t)
	run(t, server.Connect(t), fmt.Sprintf("CREATE EXTERNAL DATABASE lake WITH (catalog_type = 'iceberg', warehouse = '%s', %s)", warehouse, optionsOf(s3)))
	h, metadata := makeHistory(t, server, warehouse+"/db/t", 12)
	options, err := objstore.ParseOptions(s3.Options())
	testenv.Require(t, err)
	h.check(t, python, tableIn(s3, warehouse+"/db/t"), snapshotsIn(t, metadata, options))
}

func testColdTableThroughOutage(t *testing.T, s3 *seaweed.Server) {
	const space, rows = bucket + "/space", 3000
	var down atomic.Bool
	link, err := lakes.StartLink(s3, func(*http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
	})
	testenv.Require(t, err)
	t.Cleanup(link.Close)
	server := tarn.New(t)
	conn, before := server.Connect(t), tableIn(s3, space+"/published/t")
	run(t, conn, fmt.Sprintf("CREATE TABLESPACE far LOCATION '%s' WITH (%s)", space, optionsOf(link.S3)),
		fmt.Sprintf("CREATE TABLE t (id int PRIMARY KEY, square int) WITH (%s) TABLESPACE far DISTRIBUTED BY (id)", publishedAt(before.Path)),
		fmt.Sprintf("INSERT INTO t SELECT i, i * i FROM generate_series(1, %d) i", rows), "VACUUM t")
	before.Snapshot = refresh(t, conn, "t")

	down.Store(true)
	run(t, conn, "DELETE FROM t WHERE id % 3 > 0", "INSERT INTO t VALUES (0, 0)")
	if _, err := conn.Exec(t.Context(), "REFRESH TABLE t"); err == nil || !strings.Contains(err.Error(), "58030") || strings.Contains(err.Error(), seaweed.SecretKey) {
		t.Errorf("during the outage, REFRESH gave %v", err)
	}
	testenv.Require(t, server.Restart(t.Context()))
	down.Store(false)
	after := before
	after.Snapshot = refresh(t, server.Connect(t), "t")

	squares := func(first, step int) answer {
		want := answer{Columns: []string{"id", "square"}}
		for id := first; id <= rows; id += step {
			want.Rows = append(want.Rows, []string{strconv.Itoa(id), strconv.Itoa(id * id)})
		}
		return want
	}
	answers := reader(python).ask(t, []request{before, after})
	answers[0].check(t, "the snapshot from before the outage", squares(1, 1))
	answers[1].check(t, "the snapshot from after it", squares(0, 3))
}
