//go:build !unix

package objstore

import "io/fs"

func inode(fs.FileInfo) uint64 { return 0 }
