package mirror

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

func TestVerifyFindsWhatChecksumsCannot(t *testing.T) {
	for want, spoil := range map[string]func(*Txn, *catalog.Table) error{
		"[]": func(*Txn, *catalog.Table) error { return nil },
		"[table public.t: duplicate key": func(txn *Txn, def *catalog.Table) error {
			return txn.InsertDistinct(def.ID, column.BatchOf(column.Of[int64](types.Int8.Type(), 2)))
		},
		"[table public.t: the catalog lacks its source or owner 7]": func(txn *Txn, def *catalog.Table) error {
			def = def.Clone()
			def.Mirrors = 7
			return txn.SetCatalog(txn.View().Catalog().Put(def))
		},
	} {
		dir := t.TempDir()
		s, err := Open(dir, Options{})
		if err != nil {
			t.Fatal(err)
		}
		first := s.Begin()
		def := &catalog.Table{ID: first.NewID(), Schema: catalog.DefaultSchema, Name: "t", Kind: catalog.Plain}
		def.Key = []catalog.ColumnID{def.AddColumn(catalog.Column{Name: "id", Type: types.Int8.Type()})}
		err = cmp.Or(first.SetCatalog(first.View().Catalog().Put(def)),
			first.Insert(def.ID, column.BatchOf(column.Of[int64](types.Int8.Type(), 1, 2, 3))), first.Commit(t.Context(), nil))
		second := s.Begin()
		if err := cmp.Or(err, spoil(second, def), second.Commit(t.Context(), nil), s.Close()); err != nil {
			t.Fatal(err)
		}
		if report, err := Verify(t.Context(), dir, Options{}); err != nil || !strings.HasPrefix(fmt.Sprint(report.Faults), want) {
			t.Errorf("got %v, %v; want %s", report, err, want)
		}
	}
}
