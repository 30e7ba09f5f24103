package vector

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for memory that is read at random to be backed by huge pages, which spares most reads a walk of
// the page table. The first advice is for pages yet to be touched, and the second for those that the heap used before.
// A kernel may refuse either.
func preferHugePages(data []byte) {
	const size = 2 << 20
	if skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % size); len(data) >= skip+size {
		whole := data[skip:][:(len(data)-skip)&^(size-1)]
		_ = unix.Madvise(whole, unix.MADV_HUGEPAGE)
		_ = unix.Madvise(whole, unix.MADV_COLLAPSE)
	}
}
