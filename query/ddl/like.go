package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/parse"
)

// The bits of TableLikeClause.Options that name something a table has here.
const (
	likeComments    = 1 << 0
	likeConstraints = 1 << 2
	likeDefaults    = 1 << 3
	likeIdentity    = 1 << 5
	likeIndexes     = 1 << 6
	likeStorage     = 1 << 8
)

// likeness is a LIKE clause whose table has been found.
type likeness struct {
	source   *catalog.Table
	included uint32
}

func (l likeness) includes(bit uint32) bool { return l.included&bit != 0 }

// addLike gives a new table the columns of another, and what else the clause includes.
func (e *Env) addLike(table *catalog.Table, clause *pg.TableLikeClause) (likeness, error) {
	source, err := bind.Table(e.names(), clause.Relation)
	if err != nil {
		return likeness{}, err
	}
	l := likeness{source, clause.Options}
	if err := bind.Authorize(e.catalog(), e.User, bind.Need{Table: source, Privilege: catalog.Select, Whole: true}); err != nil {
		return l, err
	}
	for _, c := range source.Visible() {
		if err := appendColumn(table, e.columnLike(table, c, l)); err != nil {
			return l, err
		}
	}
	for _, check := range source.Checks {
		if !l.includes(likeConstraints) {
			break
		}
		if err := checkConstraintFree(table, check.Name); err != nil {
			return l, err
		}
		table.Checks = append(table.Checks, check)
	}
	sortChecks(table)
	if !l.includes(likeIndexes) {
		return l, nil
	}
	return l, e.addIndexesLike(table, source)
}

// columnLike copies a column. A sequence belongs to one column, so the copy of a serial one gets its own.
func (e *Env) columnLike(table *catalog.Table, c catalog.Column, l likeness) catalog.Column {
	copied := catalog.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull}
	if l.includes(likeDefaults) {
		copied.Default = c.Default
	}
	if l.includes(likeComments) {
		copied.Comment = c.Comment
	}
	if c.IsIdentity() && l.includes(likeIdentity) || c.Generation() == catalog.Serial && l.includes(likeDefaults) {
		sequence := *c.Sequence
		sequence.ID, sequence.Name = e.Txn.NewID(), e.chooseRelationName(table, c.Name, "seq")
		sequence.Counter, copied.Sequence = sequence.ID, &sequence
	}
	return copied
}

func (e *Env) addIndexesLike(table, source *catalog.Table) error {
	own := func(ids []catalog.ColumnID) (columns []catalog.ColumnID, names []string) {
		for _, id := range ids {
			name := source.Column(id).Name
			columns, names = append(columns, table.Columns[table.OrdinalOf(name)].ID), append(names, name)
		}
		return columns, names
	}
	if source.KeyName != "" {
		if len(table.Key) > 0 {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", table.Name)
		}
		table.Key, _ = own(source.Key)
		table.KeyName = e.chooseRelationName(table, "", "pkey")
	}
	for _, index := range source.Indexes {
		if index.Owner != 0 {
			continue
		}
		var names []string
		index.Columns, names = own(index.Columns)
		if index.Name, index.Property, index.Generation = "", "", 0; index.Constraint {
			index.Name = e.chooseRelationName(table, strings.Join(names, "_"), "key")
		}
		if err := e.addIndex(table, index); err != nil {
			return err
		}
	}
	return nil
}

// lend adds to the storage options of a new table those of the source that it does not decide itself: the distribution,
// and with INCLUDING STORAGE the model and the clustering key.
func (l likeness) lend(given map[string]string) {
	properties := l.source.Properties()
	lendUnless := func(deciding []string, names ...string) {
		if slices.ContainsFunc(deciding, func(name string) bool { _, ok := given[name]; return ok }) {
			return
		}
		for _, name := range names {
			if _, own := given[name]; !own && properties[name] != "" {
				given[name] = properties[name]
			}
		}
	}
	lendUnless([]string{parse.DistributionOption}, parse.DistributionOption, bucketsOption)
	if l.includes(likeStorage) {
		properties[parse.OrientationOption] = l.source.Storage.Model.String()
		lendUnless([]string{parse.OrientationOption, parse.TableFormatOption}, parse.OrientationOption, compressionOption)
		lendUnless(nil, clusteringOption)
	}
}
