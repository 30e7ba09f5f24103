package vector

import (
	"math"
	"sync/atomic"

	"github.com/tarndb/tarn/mirror/segment"
)

// In a mapping, these stand for rows that have no node.
const (
	// absent is a row that no search returns.
	absent = math.MaxUint32
	// loose is a row whose vector is too long to encode, and is compared with every query.
	loose = absent - 1
)

// mapping gives the node of each row of a segment. It is filled in order, and what is filled never changes.
type mapping struct {
	segment *segment.Segment
	holders *atomic.Int64
	nodes   []uint32
	// done is the number of rows that are mapped, and loose and absent list the visible rows that are so. All change
	// under the lock.
	done          int
	loose, absent []uint32
	// saved says that the file has the mapping. It belongs to the builder.
	saved bool
}

// place is a row that holds a node's vector, in a chain of all that do.
type place struct {
	// low and high are the halves of a position, which is never 0.
	low, high uint32
	// next is 0, or one more than the index in places.more of the next place.
	next uint32
}

func (p place) position() int64 { return int64(p.high)<<32 | int64(p.low) }

// places leads from nodes to their rows, in all the segments that are mapped. A snapshot says which of those it has.
type places struct {
	first []place // by node
	more  []place
	// free starts the chain of the unused places in more.
	free uint32
	// occupied counts the nodes that have a place.
	occupied int
}

func (p *places) add(node uint32, position int64) {
	head, added := &p.first[node], place{low: uint32(position), high: uint32(position >> 32)}
	switch {
	case head.position() == 0:
		p.occupied++
	case p.free != 0:
		added.next, p.free = p.free, p.more[p.free-1].next
		p.more[added.next-1] = *head
	default:
		p.more = append(p.more, *head)
		added.next = uint32(len(p.more))
	}
	*head = added
}

// remove takes out the node's places in the segments that are gone.
func (p *places) remove(node uint32, gone map[uint64]*mapping) {
	var previous *place
	for at := &p.first[node]; at.position() != 0; {
		serial, _ := splitPosition(at.position())
		switch next := at.next; {
		case gone[serial] == nil && next == 0:
			return
		case gone[serial] == nil:
			previous, at = at, &p.more[next-1]
		case next != 0:
			*at = p.more[next-1]
			p.release(next)
		case previous == nil:
			*at = place{}
			p.occupied--
		default:
			p.release(previous.next)
			previous.next = 0
			return
		}
	}
}

func (p *places) release(link uint32) { p.more[link-1], p.free = place{next: p.free}, link }

// hashes finds a node by the hash of its vector.
type hashes struct {
	ofNode []uint64
	// slots is an open table of one more than each node's number. It is at most half full.
	slots []uint32
}

// slot returns the slot that has the hash's node, or else the one that it belongs in.
func (h *hashes) slot(hash uint64) *uint32 {
	for i := int(hash >> 32 * uint64(len(h.slots)) >> 32); ; i++ {
		if i == len(h.slots) {
			i = 0
		}
		if slot := &h.slots[i]; *slot == 0 || h.ofNode[*slot-1] == hash {
			return slot
		}
	}
}

func (h *hashes) find(hash uint64) (node uint32, found bool) {
	if len(h.slots) == 0 {
		return 0, false
	}
	slot := *h.slot(hash)
	return slot - 1, slot != 0
}

func (h *hashes) add(hash uint64) {
	h.ofNode = append(h.ofNode, hash)
	*h.slot(hash) = uint32(len(h.ofNode))
}

// grown returns a copy with room for so many nodes.
func (h *hashes) grown(capacity int) hashes {
	next := hashes{enlarged[uint64](nil, capacity)[:0], enlarged[uint32](nil, 2*capacity)}
	for _, hash := range h.ofNode {
		next.add(hash)
	}
	return next
}
