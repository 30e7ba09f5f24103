package iceberg

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// parallelReads bounds the manifests or delete files that are read at once.
const parallelReads = 16

// snapshot is a commit under a schema.
type snapshot struct {
	home
	commit  *commit
	specs   []partitionSpec
	mapping nameMapping
	// columns also has those that were dropped, since equality deletes may still compare them.
	columns map[catalog.ColumnID]*tableColumn

	// turn is held by the one caller that is listing the units.
	turn   chan struct{}
	listed bool
	units  []lake.Unit
}

func newSnapshot(h home, m *metadata, c *commit, current *schema) *snapshot {
	s := &snapshot{
		home: h, commit: c, specs: m.Specs, mapping: m.mapping,
		columns: map[catalog.ColumnID]*tableColumn{}, turn: make(chan struct{}, 1),
	}
	for _, known := range slices.Backward(append(slices.Clip(m.Schemas), current)) {
		for i, f := range known.Fields {
			if s.columns[columnID(f.ID)] == nil {
				s.columns[columnID(f.ID)] = newTableColumn(&known.Fields[i])
				s.columns[columnID(f.ID)].content += m.mapping.namesOf(f.ID)
			}
		}
	}
	return s
}

func (s *snapshot) list(ctx context.Context) ([]lake.Unit, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.listed || s.commit.ID == 0 {
		return s.units, nil
	}
	entries, err := s.entries(ctx)
	if err != nil {
		return nil, err
	}
	deletes, err := s.indexDeletes(entries)
	if err != nil {
		return nil, err
	}
	units, seen := make([]lake.Unit, 0, len(entries)), make(map[string]bool, len(entries))
	for _, e := range entries {
		if e.content != iceberg.EntryContentData {
			continue
		}
		if seen[e.path] {
			return nil, damaged("Iceberg snapshot %d lists %s twice", s.commit.ID, e.path)
		}
		units, seen[e.path] = append(units, lake.UnitOf(&run{snapshot: s, entry: e, index: deletes})), true
	}
	s.units, s.listed = units, true
	return units, nil
}

// entries returns the snapshot's files, oldest manifest first.
func (s *snapshot) entries(ctx context.Context) ([]*entry, error) {
	if s.commit.ManifestList == "" {
		return nil, sqlerr.Unsupported("an Iceberg snapshot with no manifest list")
	}
	manifests, err := s.readManifestList(ctx, s.commit.ManifestList)
	if err != nil {
		return nil, err
	}
	if len(manifests) == 0 && s.commit.count("total-data-files") > 0 {
		return nil, damaged("Iceberg manifest list %s is damaged: it is empty", s.commit.ManifestList)
	}
	slices.Reverse(manifests)
	entries := make([][]*entry, len(manifests))
	if err := parallel.Each(ctx, len(manifests), parallelReads, func(ctx context.Context, i int) (err error) {
		entries[i], err = s.readManifest(ctx, manifests[i], s.specs)
		return err
	}); err != nil {
		return nil, err
	}
	return slices.Concat(entries...), nil
}
