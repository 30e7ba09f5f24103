package rowset

// Shuffle is a new order for the rows of a segment that moves have filled.
type Shuffle struct {
	// to gives the new number of each row, and from the old.
	to, from []uint32
}

// NewShuffle returns the shuffle that puts row order[i] in place i. It keeps the list.
func NewShuffle(order []uint32) *Shuffle {
	s := &Shuffle{to: make([]uint32, len(order)), from: order}
	for place, row := range order {
		s.to[row] = uint32(place)
	}
	return s
}

// Shuffled returns the move followed by a shuffle, which may be nil.
func (m Move) Shuffled(shuffle *Shuffle) Move {
	if shuffle != nil {
		m.shuffle, m.image = shuffle, Of(shuffle.to[m.Offset:][:m.Kept.Len()])
	}
	return m
}

// Row returns the new number of a row that was kept.
func (m Move) Row(row uint32) uint32 {
	if row = uint32(m.Offset + m.Kept.Rank(row)); m.shuffle != nil {
		return m.shuffle.to[row]
	}
	return row
}

// Forward returns the new numbers of those rows of s that were kept. A shuffle costs what the lesser does, of those
// rows and the other kept ones.
func (m Move) Forward(s Set) Set {
	switch {
	case m.shuffle == nil:
		return m.pack(s)
	case 2*s.Len() > m.Kept.Len():
		return m.image.Minus(m.pack(m.Kept.Minus(s)).renumber(m.shuffle.to))
	}
	return m.pack(s).renumber(m.shuffle.to)
}

// Back returns the old numbers of those rows of image that this move brought.
func (m Move) Back(image Set) Set {
	if m.shuffle == nil {
		return m.unpack(image)
	}
	lacking := m.image.Minus(image)
	if 2*lacking.Len() < m.Kept.Len() {
		return m.Kept.Minus(m.unpack(lacking.renumber(m.shuffle.from)))
	}
	return m.unpack(m.image.Minus(lacking).renumber(m.shuffle.from))
}

func (s Set) renumber(numbers []uint32) Set {
	rows := s.Rows()
	for i, row := range rows {
		rows[i] = numbers[row]
	}
	return Of(rows)
}

// Of returns the set of some rows, which may be in any order.
func Of(rows []uint32) Set {
	var pages []*page
	for _, row := range rows {
		granule := int(row / pageRows)
		for len(pages) <= granule {
			pages = append(pages, nil)
		}
		if pages[granule] == nil {
			pages[granule] = new(page)
		}
		pages[granule].words[row/64%pageWords] |= 1 << (row % 64)
	}
	return combine(len(pages), func(granule int) *page {
		if pages[granule] == nil {
			return nil
		}
		return pages[granule].settle()
	})
}

// Between returns the rows of the set from lo up to but not including hi.
func (s Set) Between(lo, hi int) Set {
	return combine(min(len(s.pages), (hi+pageRows-1)/pageRows), func(granule int) *page {
		first, whole := granule*pageRows, s.pages[granule]
		switch {
		case whole == nil || first+pageRows <= lo:
			return nil
		case lo <= first && first+pageRows <= hi:
			return whole
		}
		var p page
		for i, word := range &whole.words {
			at := first + 64*i
			p.words[i] = word & ones(min(max(hi-at, 0), 64)) &^ ones(min(max(lo-at, 0), 64))
		}
		return p.settle()
	})
}
