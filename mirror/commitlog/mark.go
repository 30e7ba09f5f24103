package commitlog

// The mark is a small file that says how much of the log has been synced. It is written after each sync and is not synced
// itself, so it may be behind, lost or about an earlier log, and then proves less or nothing. It is never ahead.

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/mirror/field"
)

const (
	markName = "commit.mark"
	markSize = 12 // the log's length, and a checksum that starts from its salt
)

// setMark ignores failures, since the records are durable without it.
func (l *Log) setMark() {
	if l.mark == nil {
		file, err := l.fs.Create(l.fs.PathJoin(l.dir, markName), vfs.WriteCategoryUnspecified)
		if err != nil {
			return
		}
		l.mark = file
	}
	mark := binary.LittleEndian.AppendUint64(make([]byte, 0, markSize), uint64(l.size))
	_, _ = l.mark.WriteAt(binary.LittleEndian.AppendUint32(mark, field.Checksum(l.salt, mark)), 0)
}

// readMark returns a length that the log with the salt is known to have had.
func readMark(fs vfs.FS, dir string, salt uint32) (uint64, error) {
	file, err := fs.Open(fs.PathJoin(dir, markName))
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	mark, err := io.ReadAll(io.LimitReader(file, markSize))
	if len(mark) < markSize || field.Checksum(salt, mark[:8]) != binary.LittleEndian.Uint32(mark[8:]) {
		return 0, err
	}
	return binary.LittleEndian.Uint64(mark), err
}
