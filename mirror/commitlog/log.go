// Package commitlog keeps the one file whose records are the store's commits.
//
// The file is a header and then frames. The first frame is a checkpoint; a new checkpoint replaces the
// whole file by a rename. Each later frame is a group of records, written and synced as one.
//
// A frame is begun only after the one before it is synced. So a bad frame that another follows was once
// whole, and is damage; a bad frame at the end is a write that a crash cut short, unless the mark beside
// the log says that it had been synced.
package commitlog

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/mirror/field"
)

// Format is the version of the data directory's formats.
const Format = 1

// FileName is the log's name in its directory.
const FileName = "commit.log"

const (
	tempName = "commit.log.new"

	magic       = "tarn log"
	headerSize  = len(magic) + 12 // then the format, the salt and a checksum
	framePrefix = 16              // the payload's length, its checksum, and a checksum of both

	recordWeight = 512
)

// ErrInDoubt marks a failure after which what was being written may be in the log, until a checkpoint succeeds. After any
// other failure it is not.
var ErrInDoubt = errors.New("it may be on disk even so")

// Log appends to the commit log. It is for one goroutine at a time.
type Log struct {
	fs   vfs.FS
	dir  string
	file vfs.File // nil until a checkpoint succeeds, and after any failure
	mark vfs.File // nil until it is first written
	// salt ties frames to this file, so that no payload can pass for one.
	salt       uint32
	size       int
	checkpoint int
	records    int // since the checkpoint
}

// New returns a log in dir, which takes a checkpoint before any record.
func New(fs vfs.FS, dir string) *Log { return &Log{fs: fs, dir: dir} }

// NeedsCheckpoint reports whether the log cannot take records, or holds more than limit bytes of them
// and more than its checkpoint does. A record counts as longer than it is, for the time that its replay takes.
func (l *Log) NeedsCheckpoint(limit int) bool {
	return l.file == nil || l.size-l.checkpoint+l.records*recordWeight > max(limit, l.checkpoint)
}

// Checkpoint durably replaces the log with one record.
func (l *Log) Checkpoint(record []byte) error {
	l.abandon()
	temp := l.fs.PathJoin(l.dir, tempName)
	file, err := l.fs.Create(temp, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	l.file, l.salt, l.size = file, rand.Uint32(), 0
	if _, err := l.write(l.header(), [][]byte{record}); err != nil {
		return errors.Join(err, l.fs.Remove(temp))
	}
	l.checkpoint, l.records = l.size, 0
	if err = l.fs.Rename(temp, l.fs.PathJoin(l.dir, FileName)); err == nil {
		err = SyncDir(l.fs, l.dir)
	}
	if err != nil {
		l.abandon()
		return doubt{err}
	}
	return nil
}

// Of returns the content of a log that has only a checkpoint.
func Of(record []byte) []byte {
	l := Log{salt: rand.Uint32()}
	return l.frame(l.header(), [][]byte{record})
}

func (l *Log) header() []byte {
	header := binary.LittleEndian.AppendUint32([]byte(magic), Format)
	header = binary.LittleEndian.AppendUint32(header, l.salt)
	return binary.LittleEndian.AppendUint32(header, field.Checksum(0, header))
}

// Append durably adds records.
func (l *Log) Append(records [][]byte) error {
	whole, err := l.write(nil, records)
	if whole && err != nil {
		return doubt{err}
	} else if err == nil {
		l.setMark()
	}
	return err
}

// doubt is a failure that is also ErrInDoubt.
type doubt struct{ error }

func (d doubt) Unwrap() []error { return []error{d.error, ErrInDoubt} }

// Close makes the mark durable.
func (l *Log) Close() error {
	if l.abandon(); l.mark == nil {
		return nil
	}
	defer func() { l.mark = nil }()
	return errors.Join(l.mark.SyncData(), l.mark.Close(), SyncDir(l.fs, l.dir))
}

// write adds a frame and syncs it. It also reports whether the file took all of the frame.
func (l *Log) write(header []byte, records [][]byte) (whole bool, _ error) {
	data := l.frame(header, records)
	n, err := l.file.WriteAt(data, int64(l.size))
	l.size, l.records = l.size+len(data), l.records+len(records)
	if err == nil {
		err = l.file.SyncData()
	}
	if err != nil {
		l.abandon()
	}
	return n == len(data), err
}

// frame returns the header, if any, and a frame to go after it at the end of the log.
func (l *Log) frame(header []byte, records [][]byte) []byte {
	size := len(header) + framePrefix
	for _, record := range records {
		size += binary.MaxVarintLen64 + len(record)
	}
	w := field.Writer{Data: append(make([]byte, 0, size), header...)[:len(header)+framePrefix]}
	for _, record := range records {
		w.Bytes(record)
	}
	frame := w.Data[len(header):]
	binary.LittleEndian.PutUint64(frame, uint64(len(frame)-framePrefix))
	binary.LittleEndian.PutUint32(frame[8:], field.Checksum(0, frame[framePrefix:]))
	binary.LittleEndian.PutUint32(frame[12:], prefixSum(l.salt, l.size+len(header), frame))
	return w.Data
}

// abandon closes the file. Whatever matters in it has been synced, or has been reported as failed.
func (l *Log) abandon() {
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}

func prefixSum(salt uint32, offset int, frame []byte) uint32 {
	return field.Checksum(salt+uint32(offset), frame[:framePrefix-4])
}

// SyncDir makes the entries of a directory durable.
func SyncDir(fs vfs.FS, dir string) error { return durable.SyncDir(fs, dir) }
