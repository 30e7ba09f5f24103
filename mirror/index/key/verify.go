package key

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// logHeaderSize is what precedes the entries of one of Badger's logs.
const logHeaderSize = 20

// VerifyVault passes each file of a closed vault to visit, with what is wrong with it or nil. It writes nothing, and so
// does not open Badger.
func VerifyVault(dir string, visit func(path string, damage error)) {
	path := filepath.Join(dir, badger.ManifestFilename)
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return
	}
	var manifest badger.Manifest
	if err == nil {
		defer file.Close()
		err = guarded(func() (err error) {
			manifest, _, err = badger.ReplayManifestFile(file, 0, badger.DefaultOptions(dir).WithLogger(nil))
			return err
		})
	}
	visit(path, err)
	for id := range manifest.Tables {
		visit(table.NewFilename(id, dir), guarded(func() error { return checkTable(dir, id) }))
	}
	entries, _ := os.ReadDir(dir) // The manifest has been read from it.
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == ".vlog" {
			visit(path, checkValueLog(path))
		}
	}
}

// checkValueLog reads Badger's log of values: a header, and then entries up to the end or to zeros. An entry is two bytes
// of flags; varints for the lengths of its key and value, and its expiry; the key and value; and a CRC-32C of all that.
func checkValueLog(path string) error {
	const flagsSize, longestHead = 2, 22
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	input, sum := bufio.NewReader(file), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	at, _ := input.Discard(logHeaderSize)
	for {
		head, err := input.Peek(longestHead)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if len(head) == 0 || string(head) == string(make([]byte, len(head))) {
			return nil
		}
		size, lengths := min(flagsSize, len(head)), [3]uint64{}
		for i := range lengths {
			value, n := binary.Uvarint(head[size:])
			lengths[i], size = value, size+max(n, 0)
		}
		sum.Reset()
		var stored uint32
		n, err := io.CopyN(sum, input, int64(size)+int64(uint32(lengths[0]))+int64(uint32(lengths[1])))
		if err != nil || binary.Read(input, binary.BigEndian, &stored) != nil || stored != sum.Sum32() {
			return fmt.Errorf("the entry at byte %d fails its checksum", at)
		}
		at += int(n) + crc32.Size
	}
}
