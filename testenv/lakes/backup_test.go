//go:build integration

package lakes

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestARestoreFromS3FollowsTheLakeAndLeavesItsPins(t *testing.T) {
	server, writer, place := tarn.New(t), New(t, Warehouse{Format: Paimon, Location: t.TempDir()}), onS3(t, Paimon, "backups")
	run := func(command string, flags ...string) {
		t.Helper()
		path, err := tarn.Binary()
		testenv.Require(t, err)
		cmd := exec.CommandContext(t.Context(), path, append([]string{command, place.Location, "--data-dir", server.DataDir()}, flags...)...)
		for name, value := range place.S3.Options() {
			cmd.Args = append(cmd.Args, "--option", name+"="+value)
		}
		cmd.Env = append(testenv.EnvironWithout("TARN_"), "TARN_PASSWORD="+tarn.Password)
		_, err = testenv.Output(cmd)
		testenv.Require(t, err)
	}
	expect := func(sql string, want int) {
		t.Helper()
		var got int
		if err := server.Connect(t).QueryRow(t.Context(), sql).Scan(&got); err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", sql, got, err, want)
		}
	}
	restore := func(flags ...string) {
		t.Helper()
		server.Kill()
		testenv.Require(t, os.RemoveAll(server.DataDir()))
		run("restore", flags...)
		testenv.Require(t, server.Restart(t.Context()))
		connect(t, server).rows("REFRESH TABLE items")
		expect("SELECT count(*) FROM items", 20)
		expect("SELECT count(*) FROM big WHERE md5 = md5(i::text)", 300000)
	}

	testenv.Require(t, writer.Create("shop.items", Append))
	testenv.Require(t, writer.Append("shop.items", 0, 10, 1))
	s := connect(t, server)
	s.rows("%s", writer.Attach("lake"))
	s.rows("ALTER EXTERNAL DATABASE lake SET (pin_snapshots = 'true')")
	s.rows("CREATE DYNAMIC TABLE items MIRRORS lake.shop.items (id) WITH (freshness = '1 hour')")
	run("backup")
	s.rows("CREATE TABLE big AS SELECT i, md5(i::text) FROM generate_series(1, 300000) i")
	run("backup", "--keep", "1")
	testenv.Require(t, writer.Append("shop.items", 10, 10, 1))

	const first, second = `{"nextSnapshot":1}`, `{"nextSnapshot":2}`
	restore()
	expectPins(t, writer, first)
	s = connect(t, server)
	s.rows("ALTER EXTERNAL DATABASE lake SET (pin_snapshots = 'true')")
	testenv.Require(t, testenv.Await(t.Context(), "the copy's own pin", server.Process, func(context.Context) error {
		if pins, _ := filepath.Glob(filepath.Join(writer.Location, "shop.db", "items", "consumer", "consumer-*")); len(pins) != 2 {
			return fmt.Errorf("the pins are %q", pins)
		}
		return nil
	}))
	expectPins(t, writer, first, second)
	s.rows("DROP TABLE items")
	expectPins(t, writer, first)
	restore("--take-over")
	expectPins(t, writer, second)
}
