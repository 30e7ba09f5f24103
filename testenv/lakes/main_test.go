//go:build integration

package lakes

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/seaweed"
)

var sharedS3 func() (*seaweed.Server, error)

// TestMain starts the S3 server at once, since it takes a while in which the other tests can run.
func TestMain(m *testing.M) {
	ctx, cancel := context.WithCancel(context.Background())
	sharedS3 = sync.OnceValues(func() (*seaweed.Server, error) { return seaweed.Start(ctx) })
	go func() { _, _ = sharedS3() }() // The tests that need it report a failure.
	code := m.Run()
	cancel()
	if server, err := sharedS3(); err == nil {
		server.Stop()
	}
	os.Exit(code)
}

// onS3 returns an empty warehouse in a folder of the shared server.
func onS3(t *testing.T, format, folder string) Warehouse {
	t.Helper()
	server, err := sharedS3()
	testenv.Require(t, err)
	return Warehouse{format, "s3://" + seaweed.Bucket + "/" + folder, server}
}
