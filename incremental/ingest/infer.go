package ingest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// inferPatience is how long Define searches a topic for a message with a schema.
const inferPatience = 15 * time.Second

// settleSchema gives a new table with no columns those of its messages, and keeps what a table remembers of their schema
// in step with an ALTER. The option start has been settled.
func (m *Manager) settleSchema(ctx context.Context, cat *catalog.Catalog, table *catalog.Table, wireFormat changelog.Format) error {
	old := cat.Table(table.ID)
	text, given := table.Options[format.FollowSchemaOption]
	follows := len(table.Columns) == 0 && old == nil
	if given {
		var err error
		if follows, err = codec.ParseBool(text); err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", format.FollowSchemaOption, text)
		}
	}
	if len(table.Columns) == 0 && old == nil {
		if err := m.infer(ctx, cat, table, wireFormat); err != nil {
			return err
		}
		given = true
	}
	if given {
		table.Options[format.FollowSchemaOption] = strconv.FormatBool(follows)
	}
	if !follows {
		table.Fields = nil
	} else if old != nil {
		rebind(table, old)
	}
	return nil
}

func (m *Manager) infer(ctx context.Context, cat *catalog.Catalog, table *catalog.Table, wireFormat changelog.Format) error {
	if !slices.Contains(wireFormat.Options, format.FollowSchemaOption) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a table of format %q cannot take its columns from its messages", table.Options[changelog.FormatOption]).
			WithHint("Declare the columns.")
	}
	table.Options[format.FollowSchemaOption] = "true"
	start, _ := changelog.ParseOffsets(table.Options[changelog.StartOption])
	inferred, err := m.cluster.Infer(ctx, table, start, inferPatience)
	if err != nil {
		return err
	}
	table.Columns, table.LastColumnID, table.Key, table.Fields = inferred.Columns, inferred.LastColumnID, inferred.Key, inferred.Fields
	isTaken := func(t *catalog.Table) bool {
		return t.Schema == table.Schema && slices.Contains(t.RelationNames(), table.KeyName)
	}
	for n := 0; len(table.Key) > 0 && (n == 0 || slices.ContainsFunc(cat.Tables(), isTaken)); n++ {
		if table.KeyName = table.Name + "_pkey"; n > 0 {
			table.KeyName += fmt.Sprint(n)
		}
	}
	return nil
}

// rebind forgets the type of each field whose column an ALTER has added, renamed or retyped, so that the table takes
// the field as it next comes.
func rebind(table, old *catalog.Table) {
	for _, c := range table.Columns {
		if i := old.Ordinal(c.ID); i >= 0 && old.Columns[i].Name == c.Name && old.Columns[i].Type == c.Type {
			continue
		}
		if i := slices.IndexFunc(table.Fields, func(f catalog.SourceField) bool { return strings.EqualFold(f.Name, c.Name) }); i >= 0 {
			table.Fields[i].Type = types.Type{}
		}
	}
}
