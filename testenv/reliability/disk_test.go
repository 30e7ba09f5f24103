package reliability

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tarndb/tarn/internal/durable"
)

// disk is a file system in memory that knows what has been synced, and shows each operation to a hook, which may fail it.
type disk struct {
	vfs.FS
	memory *vfs.MemFS

	// mu is held while the hook runs, so other operations wait.
	mu   sync.Mutex
	hook func(errorfs.Op) error
}

func newDisk(memory *vfs.MemFS) *disk {
	d := &disk{memory: memory}
	d.FS = errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.hook == nil {
			return nil
		}
		return d.hook(op)
	}))
	return d
}

func (d *disk) setHook(hook func(errorfs.Op) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

func writes(op errorfs.Op) bool { return op.Kind.ReadOrWrite() == errorfs.OpIsWrite }

// The shares of unsynced pages and directory entries that a crash spares, in percent.
const sparesNone, sparesHalf, sparesAll = 0, 50, 100

// crash returns what a power failure would leave now.
func (d *disk) crash(spared int, random *rand.Rand) *vfs.MemFS {
	image := d.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: spared, RNG: random})
	// A clone has every name that was not durably removed, but a disk may get to a removal early.
	for _, name := range entries(image, "/") {
		if _, err := d.memory.Stat(name); errors.Is(err, fs.ErrNotExist) && random.IntN(100) < spared {
			_ = image.RemoveAll(name) // It cannot fail.
		}
	}
	return image
}

// entries lists the files and directories beneath a directory, in order.
func entries(disk vfs.FS, dir string) (all []string) {
	names, _ := disk.List(dir) // A file has none.
	slices.Sort(names)
	for _, name := range names {
		all = append(append(all, path.Join(dir, name)), entries(disk, path.Join(dir, name))...)
	}
	return all
}

// files returns the content of each file beneath a directory.
func files(disk vfs.FS, dir string) map[string][]byte {
	all := map[string][]byte{}
	for _, name := range entries(disk, dir) {
		if content, err := durable.ReadFile(disk, name); err == nil {
			all[name] = content
		}
	}
	return all
}

// writeFile writes to the real disk, and makes the directories that it needs.
func writeFile(name string, content []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o600))
}

// digest tells apart the contents of a directory.
func digest(disk vfs.FS, dir string) string {
	sum, all := sha256.New(), files(disk, dir)
	fmt.Fprintln(sum, entries(disk, dir))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintln(sum, len(all[name]))
		sum.Write(all[name])
	}
	return string(sum.Sum(nil))
}
