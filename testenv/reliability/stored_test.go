package reliability

// Each folder testdata/format-N has a data directory that an earlier tarn wrote, the bucket that it refers to, and scripts:
//
//	create.sql, write.sql   made them, in two lives of the daemon
//	read.sql                must hold when they are opened, and after each change
//	change.sql              goes on from there
//
// Once a format is released, its folder never changes.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/commitlog"
)

var regenerate = flag.Bool("regenerate", false, "write the stored data directory of the current format anew")

var currentFormat = filepath.Join("testdata", fmt.Sprint("format-", commitlog.Format))

// storedRecords is how many records the topic has in a stored directory. As many again come with change.sql.
const storedRecords = 100

// storedSite configures a daemon on the folders data and bucket of a directory. Its topics are the embedded broker's.
func storedSite(t *testing.T, dir string) daemon.Config {
	serveBucket(t, filepath.Join(dir, "bucket"))
	config := new(broker).configure(nil, filepath.Join(dir, "data"))
	config.EmbeddedKafka = "127.0.0.1:0"
	return config
}

func (s *site) produceFrom(first int) error {
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.daemon.Brokers()...), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation())
	if err != nil {
		return err
	}
	defer producer.Close()
	records := make([]*kgo.Record, storedRecords)
	for i := range records {
		records[i] = kgo.StringRecord(fmt.Sprintf(`{"n": %d, "sku": %d}`, first+i, (first+i)%7))
	}
	return producer.ProduceSync(context.Background(), records...).FirstErr()
}

func (s *site) sources(folder string, names ...string) error {
	for _, name := range names {
		if err := s.source(filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}

func writeStoredDirectory(t *testing.T) {
	dir := t.TempDir()
	config := storedSite(t, dir)
	must(t, visit(config, func(s *site) error { return cmp.Or(s.produceFrom(0), s.sources(currentFormat, "create.sql")) }))
	config.Shrink = 0 // So the last writes stay in the log, and their deletes in the segments.
	must(t, visit(config, func(s *site) error { return s.sources(currentFormat, "write.sql") }))
	for _, name := range []string{"data", "bucket"} {
		must(t, os.RemoveAll(filepath.Join(currentFormat, name)))
	}
	for path, content := range files(vfs.Default, dir) {
		if bytes.Contains(content, []byte(filepath.Dir(dir))) {
			t.Errorf("%s names a path of this machine", path)
		}
		// Badger's DISCARD is a mebibyte of zeros, which it makes again.
		if name := filepath.Base(path); name != "LOCK" && name != "DISCARD" {
			must(t, writeFile(filepath.Join(currentFormat, path[len(dir):]), content))
		}
	}
}

// copyStored configures a daemon on a copy of a stored directory.
func copyStored(t *testing.T, folder string) daemon.Config {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(folder)))
	return storedSite(t, dir)
}

func flawless(config daemon.Config) error {
	report, err := daemon.Check(context.Background(), config)
	if err != nil {
		return err
	}
	return errors.Join(report.Faults...)
}

// indexFiles lists the full-text and vector indexes.
func indexFiles(config daemon.Config) []string {
	return slices.DeleteFunc(entries(vfs.Default, config.DataDir), func(path string) bool {
		return !slices.Contains([]string{".index", ".hgraph", ".ivfpq"}, filepath.Ext(path))
	})
}

func TestStoredDirectoriesOpenWholeAndGoOn(t *testing.T) {
	if *regenerate {
		t.Run("regenerate", writeStoredDirectory)
	}
	for format := 1; format <= commitlog.Format; format++ {
		t.Run(fmt.Sprint("format=", format), func(t *testing.T) {
			folder := filepath.Join("testdata", fmt.Sprint("format-", format))
			config := copyStored(t, folder)
			warnings, stored := watch(&config, "this data directory is a copy"), indexFiles(config)
			must(t, flawless(config))
			must(t, visit(config, func(s *site) error {
				if err := s.sources(folder, "read.sql"); err != nil {
					return err
				}
				if now := indexFiles(config); len(stored) == 0 || !slices.Equal(now, stored) {
					t.Errorf("the index files were %q, and are %q", stored, now)
				}
				reader, err := dial(strings.Replace(s.daemon.URL(), "tarn:"+password, "reader:reader", 1))
				if err != nil {
					return err
				}
				defer reader.close()
				return cmp.Or(reader.check(probe{"SELECT current_user, current_setting('statement_timeout')", []string{"reader|9min"}}),
					s.produceFrom(storedRecords), s.sources(folder, "change.sql", "read.sql"))
			}))
			must(t, cmp.Or(flawless(config), warnings()))
		})
	}
}

func TestLaterFormatIsRefusedUntouched(t *testing.T) {
	config := copyStored(t, currentFormat)
	path := filepath.Join(config.DataDir, "store", commitlog.FileName)
	log, err := os.ReadFile(path)
	must(t, err)
	log[len("tarn log")]++
	must(t, writeFile(path, log))
	before := digest(vfs.Default, filepath.Dir(config.DataDir))
	for _, err := range []error{visit(config, func(*site) error { return nil }), flawless(config)} {
		if !sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) || !strings.Contains(err.Error(), fmt.Sprint("format ", commitlog.Format+1)) {
			t.Errorf("got %v, want a refusal that names the format", err)
		}
	}
	if digest(vfs.Default, filepath.Dir(config.DataDir)) != before {
		t.Error("the directory was changed")
	}
}
