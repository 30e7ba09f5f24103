//go:build !unix

package objstore

import "io/fs"

// Inode returns 0, since the system has no number that tells a file from its copies.
func Inode(fs.FileInfo) uint64 { return 0 }
