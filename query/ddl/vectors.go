package ddl

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonopt"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

const metricOption, dimensionOption = "distance_method", "dimension"

var vectorAlgorithms = map[string]catalog.IndexMethod{"hgraph": catalog.HGraph, "graph": catalog.HGraph, "ivfpq": catalog.IVFPQ, "ivf-pq": catalog.IVFPQ}

// readVectors reads Hologres's property: an object with the algorithm, distance_method and builder_params of each column.
func readVectors(table *catalog.Table, value string) (indexes []catalog.Index, _ error) {
	columns, err := jsonopt.Parse("the value", value)
	if err != nil {
		return nil, err
	}
	for _, name := range columns.Names() {
		i, err := ordinalOf(table, name)
		if err != nil {
			return nil, err
		}
		entry := columns.Open("the entry of "+name, columns.Take(name))
		algorithm, metric := entry.Text("HGraph", "algorithm"), entry.Text("", metricOption)
		method, known := vectorAlgorithms[strings.ToLower(algorithm)]
		if !known {
			entry.Fail("the algorithm must be HGraph or IVFPQ, not %q", algorithm)
		} else if metric == "" {
			entry.Fail("the entry of %s needs a distance_method: Euclidean, Cosine or InnerProduct", name)
		}
		index := catalog.Index{Method: method, Columns: []catalog.ColumnID{table.Columns[i].ID}, Options: map[string]string{metricOption: metric}}
		var parameters map[string]json.RawMessage
		entry.Decode(&parameters, "an object", "builder_params")
		for key, parameter := range parameters {
			var text string
			if json.Unmarshal(parameter, &text) != nil {
				text = string(parameter)
			}
			index.Options[strings.ToLower(key)] = text
		}
		indexes = append(indexes, index)
	}
	return indexes, columns.Finish()
}

func spellVectors(table *catalog.Table, indexes []catalog.Index) (string, error) {
	columns := map[string]any{}
	for _, index := range indexes {
		parameters := maps.Clone(index.Options)
		delete(parameters, metricOption)
		algorithm := map[catalog.IndexMethod]string{catalog.HGraph: "HGraph", catalog.IVFPQ: "IVFPQ"}[index.Method]
		columns[table.Column(index.Columns[0]).Name] = map[string]any{"algorithm": algorithm, metricOption: index.Options[metricOption], "builder_params": parameters}
	}
	text, err := json.Marshal(columns)
	return string(text), err
}

// withDimension gives a vector index on a real[] the length that a CHECK constraint holds the column to.
func withDimension(table *catalog.Table, index catalog.Index) catalog.Index {
	c := table.Column(index.Columns[0])
	if !index.Method.OfVectors() || !c.Type.IsArray || index.Options[dimensionOption]+index.Options["dimensions"] != "" {
		return index
	}
	for _, check := range table.Checks {
		condition, _ := parse.Expr(check.Expr) // it was parsed when it was stored
		if length := requiredLength(condition, c.Name); length > 0 {
			given := index.Options
			index.Options = map[string]string{dimensionOption: strconv.Itoa(int(length))}
			maps.Copy(index.Options, given)
		}
	}
	return index
}

// requiredLength returns the n of a conjunct array_length(name, 1) = n or cardinality(name) = n, or 0.
func requiredLength(condition *pg.Node, name string) (length int32) {
	if and := condition.GetBoolExpr(); and.GetBoolop() == pg.BoolExprType_AND_EXPR {
		for _, conjunct := range and.Args {
			length = max(length, requiredLength(conjunct, name))
		}
		return length
	}
	equality := condition.GetAExpr()
	if equality.GetKind() != pg.A_Expr_Kind_AEXPR_OP || !slices.Equal(option.Names(equality.Name), []string{"="}) {
		return 0
	}
	for _, sides := range [][2]*pg.Node{{equality.Lexpr, equality.Rexpr}, {equality.Rexpr, equality.Lexpr}} {
		call := sides[0].GetFuncCall()
		if len(call.GetArgs()) == 0 || !slices.Contains(option.Names(call.Args[0].GetColumnRef().GetFields()), name) {
			continue
		}
		if function := option.Names(call.Funcname); slices.Contains(function, "array_length") || slices.Contains(function, "cardinality") {
			length = sides[1].GetAConst().GetIval().GetIval()
		}
	}
	return length
}

// admitVectors holds the rows that a table has to a new vector index, and reports the memory that the index will take.
func (e *Env) admitVectors(table *catalog.Table, index catalog.Index) error {
	const million = 1_000_000
	config, err := vector.Configure(table, index)
	if err != nil {
		return err
	}
	var rows int64
	if old := e.catalog().Table(table.ID); old != nil {
		rows = e.Txn.View().Table(table.ID).Rows()
		if old.Ordinal(config.Column) >= 0 && old.Column(config.Column).Type.IsArray {
			stored := plan.NewScan(plan.Source{Table: old}, old.Name, index.Columns)
			misfits := plan.Where(stored, &plan.Not{Arg: &plan.Call{Func: vectorfn.Admit(stored.Cols[0].Name, config.Dimensions), Args: plan.Exprs(stored.Cols)}})
			if err := e.Run(plan.Query{Root: misfits}, func(*column.Batch) error { return nil }); err != nil {
				return err
			}
		}
	}
	size := humanize.IBytes(uint64(config.Size(million))) + " of memory for each million rows"
	if rows > 0 {
		size += ", and " + humanize.IBytes(uint64(config.Size(rows))) + " for the " + humanize.Comma(rows) + " that the table has"
	}
	e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "vector index %q will take about %s", index.Name, size))
	return nil
}
