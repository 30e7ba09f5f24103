package vector

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for memory that is read at random to be backed by huge pages, which spares most reads a walk of
// the page table.
func preferHugePages(data []byte) {
	const size = 2 << 20
	if skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % size); len(data) >= skip+size {
		_ = unix.Madvise(data[skip:][:(len(data)-skip)&^(size-1)], unix.MADV_HUGEPAGE) // A kernel may lack them.
	}
}
