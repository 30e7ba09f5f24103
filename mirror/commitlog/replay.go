package commitlog

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
)

// Check reports whether dir has a log, and refuses one that this version cannot read. It writes nothing.
func Check(fs vfs.FS, dir string) (exists bool, err error) {
	path := fs.PathJoin(dir, FileName)
	file, err := fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, int64(headerSize)))
	if err == nil {
		_, err = parseHeader(path, header)
	}
	return true, err
}

// Replay passes each record to apply, the checkpoint first, and returns the number of bytes that a crash
// left unfinished at the end. What it has read is durable when it returns.
func Replay(fs vfs.FS, dir string, apply func(record []byte) error) (torn int, err error) {
	path := fs.PathJoin(dir, FileName)
	data, err := readSynced(fs, path)
	if err != nil {
		return 0, err
	}
	salt, err := parseHeader(path, data)
	if err != nil {
		return 0, err
	}
	at := headerSize
	for {
		payload, ok := payloadAt(data, at, salt)
		if !ok {
			break
		}
		for r := field.NewReader(payload); r.More(); {
			if err := apply(r.Bytes()); err != nil {
				return 0, damaged(path, at).WithDetail("%v", err)
			}
		}
		at += framePrefix + len(payload)
	}
	if at == headerSize {
		return 0, damaged(path, at)
	}
	if synced, err := readMark(fs, dir, salt); err != nil {
		return 0, err
	} else if uint64(at) < synced {
		return 0, damaged(path, at).WithDetail("It had %d bytes, says %s.", synced, markName).
			WithHint("Restore the data directory from a copy, or remove %s to go on without the later commits.", markName)
	}
	for later := at + 1; later < len(data); later++ {
		if beginsFrame(data, later, salt) {
			return 0, damaged(path, at)
		}
	}
	return len(data) - at, SyncDir(fs, dir)
}

// readSynced reads a file whose writer may have been killed between a write and its sync.
func readSynced(fs vfs.FS, path string) ([]byte, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, err
	}
	return data, file.Sync()
}

func parseHeader(path string, data []byte) (salt uint32, err error) {
	if len(data) < headerSize || string(data[:len(magic)]) != magic {
		return 0, damaged(path, 0)
	}
	if format := binary.LittleEndian.Uint32(data[len(magic):]); format > Format {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has format %d, and this tarn reads up to format %d", path, format, Format).
			WithHint("Run the version of tarn that wrote the data directory, or a later one.")
	}
	if field.Checksum(0, data[:headerSize-4]) != binary.LittleEndian.Uint32(data[headerSize-4:]) {
		return 0, damaged(path, 0)
	}
	return binary.LittleEndian.Uint32(data[len(magic)+4:]), nil
}

func beginsFrame(data []byte, at int, salt uint32) bool {
	const longest = 1 << 40
	frame := data[at:]
	return len(frame) >= framePrefix && binary.LittleEndian.Uint64(frame) < longest &&
		binary.LittleEndian.Uint32(frame[12:]) == prefixSum(salt, at, frame)
}

func payloadAt(data []byte, at int, salt uint32) ([]byte, bool) {
	if !beginsFrame(data, at, salt) {
		return nil, false
	}
	length, rest := binary.LittleEndian.Uint64(data[at:]), data[at+framePrefix:]
	if length > uint64(len(rest)) {
		return nil, false
	}
	return rest[:length], field.Checksum(0, rest[:length]) == binary.LittleEndian.Uint32(data[at+8:])
}

func damaged(path string, at int) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataCorrupted, "commit log %s is damaged at byte %d", path, at).
		WithHint("Restore the data directory from a copy.")
}
