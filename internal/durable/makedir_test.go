package durable

import (
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestDirectoryMadeDespiteAnErrorOutlastsACrash(t *testing.T) {
	const dir = "/a/b/c"
	for failing, reached := 1, true; reached; failing++ {
		memory, operations := vfs.NewCrashableMem(), 0
		disk := errorfs.Wrap(memory, errorfs.InjectorFunc(func(errorfs.Op) error {
			if operations++; operations == failing {
				return syscall.EIO
			}
			return nil
		}))
		err := MakeDir(disk, dir, 0o700)
		if reached = operations >= failing; err != nil {
			err = MakeDir(disk, dir, 0o700)
		}
		if err == nil {
			_, err = memory.CrashClone(vfs.CrashCloneCfg{}).Stat(dir)
		}
		if err != nil {
			t.Errorf("with an error in operation %d: %v", failing, err)
		}
	}
}
