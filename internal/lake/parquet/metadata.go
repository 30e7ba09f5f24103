package parquet

import (
	"strings"

	"github.com/tarndb/tarn/internal/lake/datafile"
)

// The records of parquet.thrift, cut down to what reading needs. The numbers in each switch are its field ids.

// The physical types.
const (
	physicalBool = iota
	physicalInt32
	physicalInt64
	physicalInt96
	physicalFloat
	physicalDouble
	physicalBytes
	physicalFixed
)

// The repetitions.
const (
	required = iota
	optional
	repeated
)

// The logical types.
const (
	logicalNone      = 0
	logicalString    = 1
	logicalMap       = 2
	logicalList      = 3
	logicalEnum      = 4
	logicalDecimal   = 5
	logicalDate      = 6
	logicalTime      = 7
	logicalTimestamp = 8
	logicalInterval  = 9 // reserved, and written as a converted type
	logicalInteger   = 10
	logicalNull      = 11
	logicalJSON      = 12
	logicalBSON      = 13
	logicalUUID      = 14
	logicalFloat16   = 15
	logicalVariant   = 16
	logicalGeometry  = 17
	logicalGeography = 18
)

// The units of time.
const (
	millis = iota + 1
	micros
	nanos
)

// The kinds of page.
const (
	dataPage       = 0
	dictionaryPage = 2
	dataPageV2     = 3
)

// annotation is a logical type with its parameters.
type annotation struct {
	logical, unit          int
	precision, scale, bits int32
	isUTC, isUnsigned      bool
}

// convertedTypes gives the meaning of each older annotation.
var convertedTypes = [...]annotation{
	{logical: logicalString}, {logical: logicalMap}, {logical: logicalMap}, {logical: logicalList}, {logical: logicalEnum},
	{logical: logicalDecimal}, {logical: logicalDate}, {logical: logicalTime, unit: millis}, {logical: logicalTime, unit: micros},
	{logical: logicalTimestamp, unit: millis, isUTC: true}, {logical: logicalTimestamp, unit: micros, isUTC: true},
	{logical: logicalInteger, bits: 8, isUnsigned: true}, {logical: logicalInteger, bits: 16, isUnsigned: true},
	{logical: logicalInteger, bits: 32, isUnsigned: true}, {logical: logicalInteger, bits: 64, isUnsigned: true},
	{logical: logicalInteger, bits: 8}, {logical: logicalInteger, bits: 16},
	{logical: logicalInteger, bits: 32}, {logical: logicalInteger, bits: 64},
	{logical: logicalJSON}, {logical: logicalBSON}, {logical: logicalInterval},
}

// element is a node of the schema. A group has no physical type, which is -1.
type element struct {
	annotation
	name                                       string
	physical, length, repetition, children, id int32
}

func readElement(t *thrift) element {
	e := element{physical: -1, id: -1}
	converted, precision, scale := int32(-1), int32(0), int32(0)
	t.record(func(id int) {
		switch id {
		case 1:
			e.physical = t.int32()
		case 2:
			e.length = t.int32()
		case 3:
			e.repetition = t.int32()
		case 4:
			e.name = string(t.bytes())
		case 5:
			e.children = t.int32()
		case 6:
			converted = t.int32()
		case 7:
			scale = t.int32()
		case 8:
			precision = t.int32()
		case 9:
			e.id = t.int32()
		case 10:
			t.record(func(logical int) { e.annotation = readAnnotation(t, logical) })
		}
	})
	if e.logical == logicalNone && converted >= 0 && int(converted) < len(convertedTypes) {
		e.annotation = convertedTypes[converted]
		e.precision, e.scale = precision, scale
	}
	return e
}

func readAnnotation(t *thrift, logical int) annotation {
	a := annotation{logical: logical}
	isTime := logical == logicalTime || logical == logicalTimestamp
	t.record(func(id int) {
		switch {
		case logical == logicalDecimal && id == 1:
			a.scale = t.int32()
		case logical == logicalDecimal && id == 2:
			a.precision = t.int32()
		case isTime && id == 1:
			a.isUTC = t.bool()
		case isTime && id == 2:
			t.record(func(unit int) { a.unit = unit })
		case logical == logicalInteger && id == 1:
			a.bits = t.int32()
		case logical == logicalInteger && id == 2:
			a.isUnsigned = !t.bool()
		}
	})
	return a
}

type footer struct {
	isJulian bool
	// metadata has the pairs whose keys are tarn's.
	metadata    map[string][]byte
	elements    []element
	groups      []rowGroup
	writer      string
	isOrdered   []bool // for each leaf: its statistics follow the order of its type
	isEncrypted bool
}

type rowGroup struct {
	first, rows int64
	chunks      []*chunk
}

// extent is some bytes of the file.
type extent struct{ start, end int64 }

// chunk is one leaf of one row group.
type chunk struct {
	extent
	dataStart, values, plainSize int64
	offsetIndex, columnIndex     extent
	statistics                   statistics
	codec                        int32
	isExternal                   bool
	pages                        pageMap
}

// statistics has nil for a bound, and -1 for a count, that is not known.
type statistics struct {
	min, max    []byte
	nulls, nans int64
	// isSigned says that the bounds are of the older kind, which compares every type as signed.
	isSigned bool
}

func readFooter(t *thrift) (f footer) {
	f.metadata = map[string][]byte{}
	t.record(func(id int) {
		switch id {
		case 2:
			t.list(func() { f.elements = append(f.elements, readElement(t)) })
		case 4:
			t.list(func() { f.groups = append(f.groups, readRowGroup(t)) })
		case 5:
			t.list(func() {
				var pair [3]string
				t.record(func(id int) {
					if id == 1 || id == 2 {
						pair[id] = string(t.bytes())
					}
				})
				if strings.HasPrefix(pair[1], datafile.KeyPrefix) {
					f.metadata[pair[1]] = []byte(pair[2])
				}
				isOldSpark := pair[1] == "org.apache.spark.version" && strings.HasPrefix(pair[2], "2.")
				f.isJulian = f.isJulian || isOldSpark || pair[1] == "org.apache.spark.legacyDateTime"
			})
		case 6:
			f.writer = string(t.bytes())
		case 7:
			t.list(func() {
				order := 0
				t.record(func(id int) { order = id })
				f.isOrdered = append(f.isOrdered, order == 1 || order == 2)
			})
		case 8:
			f.isEncrypted = true
		}
	})
	return f
}

func readRowGroup(t *thrift) (g rowGroup) {
	t.record(func(id int) {
		switch id {
		case 1:
			t.list(func() { g.chunks = append(g.chunks, readChunk(t)) })
		case 3:
			g.rows = t.int64()
		}
	})
	return g
}

func readChunk(t *thrift) *chunk {
	c := &chunk{statistics: statistics{nulls: -1, nans: -1}}
	t.record(func(id int) {
		switch id {
		case 1:
			c.isExternal = len(t.bytes()) > 0
		case 3:
			c.readMetadata(t)
		case 4:
			c.offsetIndex.start = t.int64()
		case 5:
			c.offsetIndex.end = t.int64()
		case 6:
			c.columnIndex.start = t.int64()
		case 7:
			c.columnIndex.end = t.int64()
		}
	})
	c.offsetIndex.end += c.offsetIndex.start
	c.columnIndex.end += c.columnIndex.start
	return c
}

func (c *chunk) readMetadata(t *thrift) {
	var size, dictionaryStart int64
	t.record(func(id int) {
		switch id {
		case 4:
			c.codec = t.int32()
		case 5:
			c.values = t.int64()
		case 6:
			c.plainSize = t.int64()
		case 7:
			size = t.int64()
		case 9:
			c.dataStart = t.int64()
		case 11:
			dictionaryStart = t.int64()
		case 12:
			c.statistics.read(t)
		}
	})
	if c.start = c.dataStart; dictionaryStart > 0 && dictionaryStart < c.dataStart {
		c.start = dictionaryStart
	}
	c.end = c.start + size
}

func (s *statistics) read(t *thrift) {
	var signedMin, signedMax []byte
	t.record(func(id int) {
		switch id {
		case 1:
			signedMax = t.bytes()
		case 2:
			signedMin = t.bytes()
		case 3:
			s.nulls = t.int64()
		case 5:
			s.max = t.bytes()
		case 6:
			s.min = t.bytes()
		case 9:
			s.nans = t.int64()
		}
	})
	if s.min == nil && s.max == nil {
		s.min, s.max, s.isSigned = signedMin, signedMax, true
	}
}

type pageHeader struct {
	kind, plainSize, storedSize, values int32
	encoding                            int32
	// A page of version 1 gives the encodings of its levels, and one of version 2 their sizes.
	definitions, repetitions int32
	checksum                 uint32
	hasChecksum, isRaw       bool
}

func readPageHeader(t *thrift) (h pageHeader) {
	t.record(func(id int) {
		switch id {
		case 1:
			h.kind = t.int32()
		case 2:
			h.plainSize = t.int32()
		case 3:
			h.storedSize = t.int32()
		case 4:
			h.checksum, h.hasChecksum = uint32(t.int32()), true
		case 5:
			readIntegers(t, &h.values, &h.encoding, &h.definitions, &h.repetitions)
		case 7:
			readIntegers(t, &h.values, &h.encoding)
		case 8:
			h.readVersion2(t)
		}
	})
	return h
}

// readIntegers reads a record's first fields.
func readIntegers(t *thrift, fields ...*int32) {
	t.record(func(id int) {
		if id >= 1 && id <= len(fields) {
			*fields[id-1] = t.int32()
		}
	})
}

func (h *pageHeader) readVersion2(t *thrift) {
	t.record(func(id int) {
		switch id {
		case 1:
			h.values = t.int32()
		case 4:
			h.encoding = t.int32()
		case 5:
			h.definitions = t.int32()
		case 6:
			h.repetitions = t.int32()
		case 7:
			h.isRaw = !t.bool()
		}
	})
}

// readOffsetIndex numbers rows from the start of the group.
func readOffsetIndex(t *thrift) (places []place) {
	readPlace := func() {
		var p place
		t.record(func(id int) {
			switch id {
			case 1:
				p.start = t.int64()
			case 2:
				p.end = t.int64()
			case 3:
				p.first = t.int64()
			}
		})
		p.end += p.start
		places = append(places, p)
	}
	t.record(func(id int) {
		if id == 1 {
			t.list(readPlace)
		}
	})
	return places
}

// readColumnIndex returns the statistics of each page.
func readColumnIndex(t *thrift) (pages []statistics) {
	var isNull []bool
	each := func(read func(s *statistics)) {
		i := 0
		t.list(func() {
			if i == len(pages) {
				pages = append(pages, statistics{nulls: -1, nans: -1})
			}
			read(&pages[i])
			i++
		})
	}
	t.record(func(id int) {
		switch id {
		case 1:
			each(func(*statistics) { isNull = append(isNull, t.bool()) })
		case 2:
			each(func(s *statistics) { s.min = t.bytes() })
		case 3:
			each(func(s *statistics) { s.max = t.bytes() })
		case 5:
			each(func(s *statistics) { s.nulls = t.int64() })
		case 8:
			each(func(s *statistics) { s.nans = t.int64() })
		}
	})
	for i := range isNull {
		if isNull[i] {
			pages[i] = statistics{nulls: -1, nans: -1}
		}
	}
	return pages
}
