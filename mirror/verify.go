package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/commitlog"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/remote"
	"github.com/tarndb/tarn/mirror/segment"
)

// Report is what Verify found.
type Report struct {
	Files, Tables int
	Rows          int64
	// Faults says what is wrong, naming the file or the table.
	Faults []error
	// Unreachable says why each tablespace that could not be read could not. Its objects have not been verified.
	Unreachable map[string]error
	// Unfinished counts the bytes of a write that a crash cut short, which is no fault.
	Unfinished int
}

// Verify reads all of a store that is not open, and changes nothing. Its error says that it could not look.
func Verify(ctx context.Context, dir string, options Options) (*Report, error) {
	s, err := newStore(dir, options)
	if err != nil {
		return nil, err
	}
	if _, err := s.fs.Stat(s.dir); err != nil {
		return nil, fmt.Errorf("there is no store: %w", err)
	}
	if _, err := commitlog.Check(s.fs, s.dir); sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
		return nil, err
	}
	if err := s.takeLock(); err != nil {
		return nil, err
	}
	defer s.lock.Close()
	s.vault, s.cache = nil, key.NewCache(s.limits.indexBytes, s.memory, nil)
	s.coldCache = remote.NewCache(vfs.NewMem(), "", s.memory, remote.Options{Bytes: 64 * remote.BlockSize, Wait: options.Cache.Wait})
	defer s.coldCache.Close()

	report, p := &Report{Files: 1, Unreachable: map[string]error{}}, s.newReplayer()
	if report.Unfinished, err = commitlog.Replay(s.fs, s.dir, p.apply); err != nil {
		report.Faults = []error{err}
		return report, nil
	}
	opened, err := s.openSegments(p)
	if err != nil {
		return nil, err
	}
	defer func() {
		for _, data := range opened {
			_ = data.Close() // Nothing was written.
		}
	}()
	if err := s.verifyTables(ctx, p.version, report); err != nil {
		return nil, err
	}
	return report, s.verifyIndexes(p.version, report)
}

func (s *Store) verifyTables(ctx context.Context, v *Version, report *Report) error {
	for _, def := range v.catalog.Tables() {
		faults := slices.Concat(danglingReferences(v.catalog, def), s.verifySegments(ctx, v.table(def.ID), report))
		if rows := v.Table(def.ID); rows != nil && len(faults) == 0 {
			report.Tables, report.Rows = report.Tables+1, report.Rows+rows.Rows()
			if err := fault.Catch(func() error { return rows.verifyKeys(ctx) }); err != nil {
				faults = append(faults, err)
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, err := range faults {
			report.Faults = append(report.Faults, fmt.Errorf("table %s.%s: %w", def.Schema, def.Name, err))
		}
	}
	return nil
}

// danglingReferences lists what a definition names and the catalog lacks.
func danglingReferences(cat *catalog.Catalog, def *catalog.Table) (faults []error) {
	lacks := func(kind string, name any) {
		faults = append(faults, fmt.Errorf("the catalog lacks its %s %v", kind, name))
	}
	if _, ok := cat.Database(def.Database); def.Kind == catalog.Lake && !ok {
		lacks("database", def.Database)
	}
	if _, ok := cat.Schema(def.Schema); def.Kind != catalog.Lake && def.Kind != catalog.State && !ok {
		lacks("schema", def.Schema)
	}
	tables, columns := []catalog.ID{def.Mirrors, def.Owner}, slices.Clone(def.Key)
	for _, index := range def.Indexes {
		tables, columns = append(tables, index.Owner), append(columns, index.Columns...)
	}
	for _, id := range tables {
		if id != 0 && cat.Table(id) == nil {
			lacks("source or owner", id)
		}
	}
	for _, id := range columns {
		if id != catalog.RowID && def.Ordinal(id) < 0 {
			lacks("column", id)
		}
	}
	return faults
}

// verifySegments reads the files of a table, which may be nil, and of its pins.
func (s *Store) verifySegments(ctx context.Context, t *table, report *Report) (faults []error) {
	if t == nil {
		return nil
	}
	for _, g := range (&Version{tables: []*table{t}}).files() {
		if ctx.Err() != nil {
			break
		}
		if report.Files++; g.cold != nil {
			faults = append(faults, g.verifyCold(ctx, report)...)
		} else if err := fault.Catch(func() error { return segment.Verify(s.fs, g.Path(), g.Form(), g.Rows()) }); err != nil {
			faults = append(faults, err)
		}
	}
	return faults
}

// verifyCold reads a cold segment's local files and its object.
func (g *storedSegment) verifyCold(ctx context.Context, report *Report) (faults []error) {
	s, origin := g.store, g.cold.space.origin.Name()
	const mendable = "%s is missing or damaged; if it is deleted, the next start makes it again"
	if g.cold.stub == nil {
		faults = append(faults, fmt.Errorf(mendable, s.stubPath(g.serial)))
	}
	if fault.Catch(func() error { return segment.Verify(s.fs, s.extractPath(g.serial), segment.Form{}, g.Rows()) }) != nil {
		faults = append(faults, fmt.Errorf(mendable, s.extractPath(g.serial)))
	}
	if report.Unreachable[origin] != nil {
		return faults
	}
	var err error
	if g.cold.sums == nil && g.cold.stub != nil {
		err = g.Verify(ctx)
	} else {
		_, err = io.Copy(io.Discard, g.cold.file.Stream(ctx))
	}
	if sqlerr.Is(err, sqlerr.DataCorrupted) {
		faults = append(faults, err)
	} else if err != nil {
		report.Unreachable[origin] = err
	}
	return faults
}

// verifyKeys requires that no two rows have one key, or one value of a unique index.
func (s *Snapshot) verifyKeys(ctx context.Context) error {
	defer func() {
		for _, p := range s.parts {
			for _, x := range p.segment.knownIndexes() {
				x.Close()
			}
		}
	}()
	indexes := s.def.Uniques()
	if len(s.def.Key) > 0 {
		indexes = append(indexes, catalog.Index{Name: cmp.Or(s.def.KeyName, "key"), Columns: s.def.Key})
	}
	return s.CheckUnique(ctx, nil, indexes)
}

func (s *Store) verifyIndexes(v *Version, report *Report) error {
	note := func(path string, damage error) {
		if report.Files++; damage != nil {
			report.Faults = append(report.Faults, fmt.Errorf("index file %s is damaged, and can be rebuilt: %w", path, damage))
		}
	}
	key.VerifyVault(filepath.Join(s.dir, vaultName), note)
	return errors.Join(
		s.eachSidecar(v, func(name string, _ []byte, damage error) error {
			note(filepath.Join(s.dir, name), damage)
			return nil
		}),
		s.eachVectorFile(v, func(name string, _ vfs.File, sound, size int64) error {
			var damage error
			if sound < size {
				damage = fmt.Errorf("it cannot be read past byte %d", sound)
			}
			note(filepath.Join(s.dir, name), damage)
			return nil
		}))
}
