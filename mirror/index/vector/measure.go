package vector

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/mirror/field"
)

// Measure returns the size of an index's file, and how much of it is whole saves that pass their checksums. Later saves
// leave that part as it is.
func Measure(file vfs.File) (sound, size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	err = eachFrame(file, info.Size(), func(kind int, _ *field.Reader, after fileState) {
		if kind == markFrame {
			sound = after.end
		}
	})
	if errors.Is(err, ErrDamaged) {
		err = nil
	}
	return sound, info.Size(), err
}
