package files

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// layout is the columns of a file. Files that have the same share one.
type layout struct {
	fields  []datafile.Field
	numbers map[string]int
	key     string
}

func layoutOf(fields []datafile.Field) (*layout, error) {
	l := &layout{fields: fields, numbers: make(map[string]int, len(fields))}
	var key strings.Builder
	for i, field := range fields {
		if _, repeats := l.numbers[field.Name]; repeats {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "two columns are named %q", field.Name)
		}
		l.numbers[field.Name] = i
		fmt.Fprintf(&key, "%q %s %q ", field.Name, field.Type, field.Unsupported)
	}
	l.key = key.String()
	return l, nil
}

type layouts struct{ byKey sync.Map }

func (s *layouts) intern(l *layout) *layout {
	shared, _ := s.byKey.LoadOrStore(l.key, l)
	return shared.(*layout)
}

// schema is the columns of a snapshot: those of its files, as they first appear, and then those of their folders.
type schema struct {
	fields []lake.Field
	byID   map[catalog.ColumnID]*lake.Field
}

func schemaOf(files []*file) (*schema, error) {
	s, numbers, seen := new(schema), map[string]int{}, map[*layout]bool{}
	var origins []*file // of each field's type
	for _, f := range files {
		if seen[f.layout] {
			continue
		}
		seen[f.layout] = true
		for _, field := range f.layout.fields {
			n, ok := numbers[field.Name]
			if !ok {
				n, numbers[field.Name] = len(s.fields), len(s.fields)
				s.fields, origins = append(s.fields, lake.Field{Name: field.Name, Type: field.Type}), append(origins, f)
			}
			switch merged := &s.fields[n]; {
			case field.Unsupported != "" || merged.Unsupported != "":
				merged.Unsupported = cmp.Or(merged.Unsupported, field.Unsupported)
			case field.Type == merged.Type || yields(field.Type, merged.Type):
			case yields(merged.Type, field.Type):
				merged.Type, origins[n] = field.Type, f
			default:
				return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is %s in %s and %s in %s",
					field.Name, merged.Type, origins[n].object.Location, field.Type, f.object.Location)
			}
		}
	}
	for _, f := range files {
		for _, p := range f.partitions {
			if _, ok := numbers[p.key]; !ok {
				numbers[p.key], s.fields = len(s.fields), append(s.fields, lake.Field{Name: p.key})
			}
		}
	}
	s.finish(numbers)
	return s, nil
}

// yields reports whether a type is that of a column which held only NULLs, and can be read as another.
func yields(t, other types.Type) bool {
	return t.Kind == types.Unknown && (!t.IsArray || other.IsArray)
}

// finish makes text of what has no type, and gives each field an ID. That is a hash of its name, so that it depends on
// no other file and outlasts a restart.
func (s *schema) finish(numbers map[string]int) {
	const idBits = 30
	s.byID = make(map[catalog.ColumnID]*lake.Field, len(s.fields))
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		field := &s.fields[numbers[name]]
		if field.Type.Kind == types.Unknown {
			field.Type.Kind = types.Text
		}
		for seed := uint64(0); field.ID == 0 || s.byID[field.ID] != nil; seed++ {
			field.ID = catalog.ColumnID(xxh3.HashStringSeed(name, seed) >> (64 - idBits))
		}
		s.byID[field.ID] = field
	}
}
