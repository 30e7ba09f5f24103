package segment

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

// Open maps a file that should hold the given number of rows, and verifies its footer. If the file is
// missing or damaged, the error has the code DataCorrupted, and comes with a segment whose reads all fail.
func Open(fs vfs.FS, path string, rows int) (*Segment, error) {
	s := &Segment{rows: rows, path: path}
	var err error
	switch s.file, err = load(fs, path); {
	case errors.Is(err, os.ErrNotExist):
		s.err = s.damage("the file is missing")
	case err != nil:
		return nil, err
	default:
		s.err = s.readFooter()
	}
	if s.err != nil {
		s.stripes = nil
		return s, errors.Join(s.err, s.Close())
	}
	return s, nil
}

// Verify reads every value of a file anew, and returns the first damage that it finds.
func Verify(fs vfs.FS, path string, rows int) (err error) {
	s, err := Open(fs, path, rows)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for i := range s.stripes {
		c, err := s.stripe(s.stripes[i].id)
		for granule := 0; granule < s.Granules() && err == nil; granule++ {
			err = s.verify(c, granule)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close unmaps the file. No view of the segment may be used afterwards.
func (s *Segment) Close() error {
	file := s.file
	s.file = mapping{}
	return file.close()
}

// mapping is the content of a file: mapped, or a copy where the file system has no descriptors.
type mapping struct {
	data   []byte
	mapped bool
}

func (m mapping) close() error {
	if m.mapped {
		return unmapFile(m.data)
	}
	return nil
}

func load(fs vfs.FS, path string) (mapping, error) {
	file, err := fs.Open(path)
	if err != nil {
		return mapping{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return mapping{}, err
	}
	if file.Fd() != vfs.InvalidFd {
		if data, err := mapFile(file.Fd(), int(info.Size())); !errors.Is(err, errors.ErrUnsupported) {
			return mapping{data: data, mapped: err == nil}, err
		}
	}
	data := cast[byte](make([]uint64, info.Size()/8+1))[:info.Size()]
	_, err = io.ReadFull(file, data)
	return mapping{data: data}, err
}

func (s *Segment) readFooter() error {
	data := s.file.data
	end := len(data) - trailerSize
	if end < 0 || string(data[end+12:]) != magic {
		return s.damage("it has no trailer")
	}
	if found := binary.LittleEndian.Uint32(data[end+8:]); found != format {
		return s.damage("it has the unknown format %d", found)
	}
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	if start < 0 || field.Checksum(0, data[start:end]) != binary.LittleEndian.Uint32(data[end+4:]) {
		return s.damage("its footer fails its checksum")
	}
	r := field.NewReader(data[start:end])
	s.nonce = r.Uint()
	r.Check(r.Int(MaxRows) == s.rows)
	s.firstRowID = int64(r.Uint())
	s.stripes = make([]stripe, r.Count())
	for i := range s.stripes {
		c := &s.stripes[i]
		c.id, c.size, c.description = readColumnID(r), r.Int(math.MaxInt), r.Bytes()
	}
	if r.Err() != nil {
		return s.damage("its footer does not describe the expected rows")
	}
	return nil
}

func (s *Segment) decode(c *stripe) error {
	r := field.NewReader(c.description)
	t := readType(r)
	c.vector, c.sums, c.summary = s.readVector(r, t), r.Bytes(), readSummary(r, t, s.Granules())
	if !r.Check(c.vector.Len() == s.rows && len(c.sums) == 4*s.Granules()) {
		return s.damage("the dictionary or description of column %d fails its check", c.id)
	}
	if !s.trusted {
		c.verified = make([]atomic.Bool, s.Granules())
		c.unverified.Store(int32(s.Granules()))
	}
	return nil
}

func (s *Segment) readVector(r *field.Reader, t types.Type) *column.Vector {
	rows, nulls := r.Int(math.MaxUint32), cast[bool](s.readBuffer(r))
	encoding, first := r.Int(encodingList), s.readBuffer(r)
	v := column.New(t)
	switch {
	case !r.Check(t.IsArray == (encoding == encodingList)):
	case encoding == encodingDictionary:
		dictionary := s.readVector(r, t)
		sum, ok := checksum(0, dictionary, 0, dictionary.Len())
		r.Check(r.Uint() == uint64(sum) && ok)
		v = column.FromDict(t, cast[uint32](first), dictionary, nulls)
	case encoding == encodingList:
		v = column.FromList(t, cast[uint32](first), s.readVector(r, t.Elem()), nulls)
	case encoding == encodingBytes:
		v = column.FromBytes(t, cast[uint32](first), s.readBuffer(r), nulls)
	default:
		v = column.FromValues(t, cast[bool](first), nulls) // the type, not the slice, gives the width
		v.Scale = int32(r.Int(math.MaxInt32))
	}
	if !r.Check(v.Len() == rows && (len(nulls) == 0 || len(nulls) == rows)) {
		return column.New(t)
	}
	return v
}

func (s *Segment) readBuffer(r *field.Reader) []byte {
	start := r.Int(len(s.file.data))
	end := start + r.Int(len(s.file.data)-start)
	if !r.Check(start%alignment == 0) || start == end {
		return nil
	}
	return s.file.data[start:end:end]
}

func (s *Segment) damage(format string, args ...any) error {
	s.damaged.Store(true)
	return sqlerr.Prefix(sqlerr.New(sqlerr.DataCorrupted, format, args...), "segment %s is damaged", s.path).
		WithHint("Restore the data directory from a copy, or drop the table and make it again.")
}
