//go:build unix

package objstore

import (
	"io/fs"
	"syscall"
)

// Inode returns a number that tells a file from its copies, or 0.
func Inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
