package ddl

// The procedures by which Paimon and Hologres make indexes and set options.

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/parse"
)

type procedure struct {
	// The first three parameters are required, and the first is a table.
	parameters []string
	run        func(e *Env, table *pg.RangeVar, arguments []string) error
}

const requiredArguments = 3

var procedures = map[string]procedure{
	"sys.create_global_index": {[]string{"table", "index_column", "index_type", "options"}, (*Env).createGlobalIndex},
	"sys.drop_global_index":   {[]string{"table", "index_column", "index_type"}, (*Env).dropGlobalIndex},
	"set_table_property":      {[]string{"table_name", "property", "value"}, (*Env).setTableProperty},
}

func (e *Env) call(call *parse.Call) error {
	p, known := procedures[strings.TrimPrefix(call.Procedure, "hologres.")]
	if !known {
		return sqlerr.New(sqlerr.UndefinedFunction, "procedure %s does not exist", call.Procedure)
	}
	arguments, given := make([]string, len(p.parameters)), make([]bool, len(p.parameters))
	for i, argument := range call.Arguments {
		if argument.Name != "" {
			i = slices.Index(p.parameters, argument.Name)
		}
		if i < 0 || i >= len(given) || given[i] {
			return sqlerr.New(sqlerr.UndefinedFunction, "procedure %s takes only %s, once each", call.Procedure, strings.Join(p.parameters, ", ")).
				At(argument.Location)
		}
		arguments[i], given[i] = argument.Value, true
	}
	if i := slices.Index(given[:requiredArguments], false); i >= 0 {
		return sqlerr.New(sqlerr.UndefinedFunction, "procedure %s needs the argument %s", call.Procedure, p.parameters[i])
	}
	name, err := parse.TableName(arguments[0])
	if err != nil {
		return err
	}
	return p.run(e, name, arguments[1:])
}

func (e *Env) setTableProperty(table *pg.RangeVar, arguments []string) error {
	options := []*pg.Node{pg.MakeSimpleDefElemNode(arguments[0], pg.MakeStrNode(arguments[1]), -1)}
	_, alter := alteration(tableNoun, table, false, func(a *alterer) error {
		return a.command(&pg.AlterTableCmd{Subtype: pg.AlterTableType_AT_SetRelOptions, Def: pg.MakeListNode(options)})
	})
	return alter(e)
}

// globalIndexTypes has the method for each of Paimon's types of index that tarn builds.
var globalIndexTypes = map[string]catalog.IndexMethod{
	"btree": catalog.BTree, "bitmap": catalog.Bitmap, "multivalue": catalog.Multivalue, "full-text": catalog.Fulltext,
	"ivf-pq": catalog.IVFPQ, "hgraph": catalog.HGraph,
}

// GlobalIndexType returns Paimon's name for a method.
func GlobalIndexType(method catalog.IndexMethod) string {
	for name, named := range globalIndexTypes {
		if named == method {
			return name
		}
	}
	return method.String()
}

// globalIndex returns a copy of the table that a call is about, and an index of the column and type that it names.
func (e *Env) globalIndex(name *pg.RangeVar, column, indexType string) (table *catalog.Table, index catalog.Index, err error) {
	var known bool
	if index.Method, known = globalIndexTypes[strings.ToLower(indexType)]; !known {
		return nil, index, sqlerr.Unsupported("the index type %q", indexType).WithHint("Use btree, bitmap, multivalue, full-text, ivf-pq or hgraph.")
	}
	switch table, err = bind.Table(e.names(), name); {
	case err != nil:
	case table.Kind == catalog.Lake:
		table, err = e.mirrorWith(table, column)
	default:
		table, err = e.indexable(name)
	}
	if err != nil {
		return nil, index, err
	}
	index.Columns, err = indexColumns(table, []string{column}, "")
	return table.Clone(), index, err
}

// mirrorWith returns the one mirror of a lake table that has a column.
func (e *Env) mirrorWith(lake *catalog.Table, column string) (*catalog.Table, error) {
	mirrors := slices.DeleteFunc(e.catalog().Dependents(lake.ID), func(t *catalog.Table) bool {
		return t.Mirrors != lake.ID || t.OrdinalOf(column) < 0
	})
	switch len(mirrors) {
	case 0:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lake table %s has no mirror with a column %q", lake.LakeName(), column).
			WithHint("tarn indexes a lake table through its mirror. Make one with CREATE DYNAMIC TABLE ... MIRRORS.")
	case 1:
		return mirrors[0], e.checkOwner(mirrors[0])
	}
	return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lake table %s has several mirrors with a column %q", lake.LakeName(), column).
		WithHint("Name one of them, such as %s.", parse.QuoteName(mirrors[0].Name))
}

// placeOfLike returns the place in a table's list of a user's index with the same method and columns as another, or -1.
func placeOfLike(table *catalog.Table, index catalog.Index) int {
	return slices.IndexFunc(table.Indexes, func(other catalog.Index) bool {
		return other.Owner == 0 && !other.Unique && other.Method == index.Method && slices.Equal(other.Columns, index.Columns)
	})
}

// createGlobalIndex may be called again, as it is in Paimon to index new rows, which are indexed here anyway.
func (e *Env) createGlobalIndex(name *pg.RangeVar, arguments []string) error {
	table, index, err := e.globalIndex(name, arguments[0], arguments[1])
	if err != nil {
		return err
	}
	if index.Options, err = globalIndexOptions(index.Method, arguments[1], arguments[2]); err != nil {
		return err
	}
	if i := placeOfLike(table, index); i >= 0 {
		return e.skip(arguments[2] == "" || maps.Equal(table.Indexes[i].Options, index.Options), relationExists(table.Indexes[i].Name))
	}
	if err := e.addIndex(table, index); err != nil {
		return err
	}
	return e.annotate(table)
}

// globalIndexOptions reads a list like ivf-pq.nlist=64,ivf-pq.distance.metric=l2.
func globalIndexOptions(method catalog.IndexMethod, indexType, list string) (map[string]string, error) {
	var nodes []*pg.Node
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, value, ok := strings.Cut(item, "=")
		if !ok {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %q has no value", item).WithHint("Write name=value,name=value.")
		}
		name = strings.TrimPrefix(strings.TrimSpace(name), strings.ToLower(indexType)+".")
		nodes = append(nodes, pg.MakeSimpleDefElemNode(name, pg.MakeStrNode(strings.TrimSpace(value)), -1))
	}
	options, err := optionValues(nodes)
	measured := method == catalog.IVFPQ || method == catalog.HGraph
	if err != nil || !measured || cmp.Or(options["distance.metric"], options["metric"], options["distance_method"]) != "" {
		return options, err
	}
	withMetric := map[string]string{"metric": "inner_product"} // Paimon's default
	maps.Copy(withMetric, options)
	return withMetric, nil
}

func (e *Env) dropGlobalIndex(name *pg.RangeVar, arguments []string) error {
	table, index, err := e.globalIndex(name, arguments[0], arguments[1])
	if err != nil {
		return err
	}
	i := placeOfLike(table, index)
	if i < 0 {
		return sqlerr.New(sqlerr.UndefinedObject, "%s has no %s index on column %q", e.describe(table), arguments[1], arguments[0])
	}
	return e.removeIndex(table, i)
}
