// Package delta derives, from the plan of a query, the plans that keep its result up to date.
//
// The query is cut into stages. Each stage keeps one table: the last one the result, and the others operator state.
// A stage reads the changes of the tables before it, just as the first reads those of the query's inputs, and yields
// the rows to write and the keys to delete. All of it is ordinary plans, for the executor that runs queries.
//
// Every row of every relation has an identity, made of the ids of the stored rows that it comes from. A change is
// therefore two plain sets, the rows added and the rows removed, and an update is in both under one identity. No
// plan ever combines rows that did not exist together, so a refresh fails only where the query would.
package delta

import (
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// Program maintains one dynamic table.
type Program struct {
	// Stages run in this order. The last keeps the dynamic table itself.
	Stages []*Stage
	// Inputs are the tables whose changes the program follows.
	Inputs []catalog.ID
	// Indexes has, for each table of the query, the secondary indexes that the program searches it by.
	Indexes map[catalog.ID][]catalog.Index
	// Searches lists the uses of indexes, those of keys and of state tables too. It may have repeats.
	Searches []Search
	// Clock lists the expressions that depend on the time. Parameter 2i of a plan is the value of Clock[i] now, and
	// parameter 2i+1 its value at the last refresh.
	Clock []plan.Expr
	// Parameters counts those of the clock and those of the thresholds, which come after them.
	Parameters int
	// Historic says that the result depends on when rows arrived, so that a rebuild would change it.
	Historic bool
}

// Search is a use of an index. Unique says that it is by the table's whole key.
type Search struct {
	Table  catalog.ID
	Index  []catalog.ColumnID
	Unique bool
}

// Stage keeps one table.
type Stage struct {
	// Table has the columns, key and indexes that the stage needs.
	Table *catalog.Table
	// Reads lists the tables whose changes the stage takes in.
	Reads []catalog.ID
	// Thresholds are to be read once the stage has run.
	Thresholds []*Threshold

	sink sink
	// columns holds the values of Table.Columns, and key those of its key.
	columns, key []*plan.Column
}

// sink computes the rows of a stage's table. Its nodes yield the stage's columns, or for deletes its key.
type sink interface {
	fill(d *derivation) plan.Node
	// change returns nil for a part that is empty.
	change(d *derivation) (upserts, deletes plan.Node)
}

// Changes says which tables have changed since the last refresh.
type Changes struct {
	// Tables reports whether rows were added to a table, and whether any were removed.
	Tables func(catalog.ID) (added, removed bool)
	// Clock says that an expression of Program.Clock has a new value.
	Clock bool
}

// Everything is the Changes in which all that can change has.
var Everything = Changes{Tables: func(catalog.ID) (bool, bool) { return true, true }, Clock: true}

// Compile derives the program for a dynamic table, which has only its visible columns, from its bound query. The
// n-th state table gets the ID that stateID gives. The same query always gives the same tables. An error with
// SQLSTATE 0A000 says why the query cannot be maintained incrementally.
func Compile(table *catalog.Table, q plan.Query, stateID func(n int) catalog.ID) (*Program, error) {
	q, err := optimize.Normalize(q)
	if err != nil {
		return nil, err
	}
	c := &compiler{Program: &Program{}, owner: table, stateID: stateID, drafts: map[catalog.ID]*catalog.Table{}, shared: map[*plan.Query]relation{}}
	c.result(q)
	if c.err != nil {
		return nil, c.err
	}
	c.numberThresholds()
	// Deriving every plan once finds the tables that each stage reads, and the indexes that it searches.
	for _, stage := range c.Stages {
		reads := Changes{Clock: true, Tables: func(id catalog.ID) (bool, bool) {
			if !slices.Contains(stage.Reads, id) {
				stage.Reads = append(stage.Reads, id)
			}
			return true, true
		}}
		stage.sink.change(&derivation{owner: table.ID, changes: reads, program: c.Program})
	}
	c.Indexes = map[catalog.ID][]catalog.Index{}
	for id, draft := range c.drafts {
		c.Indexes[id] = draft.Indexes
	}
	return c.Program, nil
}

// Fill returns the query for all the rows of the stage's table.
func (s *Stage) Fill() plan.Query {
	return plan.Clone(plan.Query{Root: s.sink.fill(&derivation{filling: true}), Output: s.columns})
}

// Delta returns the query for the change to the stage's table, or false if there can be none. It yields the table's
// columns and then a boolean that is true for a delete, whose other columns than the key are NULL. No key occurs
// twice. The plan is meant for optimize.AsOrdered.
func (s *Stage) Delta(owner catalog.ID, changes Changes) (plan.Query, bool) {
	upserts, deletes := s.sink.change(&derivation{owner: owner, changes: changes})
	var parts []plan.Query
	for _, part := range []struct {
		rows    plan.Node
		deleted bool
	}{{upserts, false}, {deletes, true}} {
		if part.rows == nil {
			continue
		}
		project := &plan.Project{Input: part.rows}
		var output []*plan.Column
		for _, c := range s.columns {
			if part.deleted && !slices.Contains(s.key, c) {
				output = append(output, project.Add(plan.Null(c.Type())))
			} else {
				output = append(output, project.Add(c))
			}
		}
		output = append(output, project.Add(plan.Bool(part.deleted)))
		parts = append(parts, plan.Clone(plan.Query{Root: project, Output: output}))
	}
	if len(parts) == 0 {
		return plan.Query{}, false
	}
	return plan.UnionOf(parts...), true
}

// addStage appends a stage whose table holds the columns under the key. With output, that table is the result: the
// output is its visible columns, and the rest are hidden.
func (c *compiler) addStage(s sink, output, columns, key []*plan.Column) *Stage {
	stage := &Stage{sink: s, key: key, columns: slices.Clone(output)}
	if output == nil {
		n := len(c.Stages)
		name := fmt.Sprintf("%s$%d", c.owner.Name, n+1)
		stage.Table = &catalog.Table{ID: c.stateID(n), Schema: c.owner.Schema, Name: name, Kind: catalog.State, Owner: c.owner.ID}
	} else {
		stage.Table = c.owner.Clone()
	}
	for _, col := range slices.Concat(key, columns) {
		if !slices.Contains(stage.columns, col) {
			stage.columns = append(stage.columns, col)
			name := fmt.Sprintf("%s$%d", col.Name, len(stage.columns))
			stage.Table.AddColumn(catalog.Column{Name: name, Type: col.Type(), Hidden: output != nil})
		}
	}
	stage.Table.Key = nil
	for _, col := range key {
		stage.Table.Key = append(stage.Table.Key, stage.Table.Columns[slices.Index(stage.columns, col)].ID)
	}
	c.Stages = append(c.Stages, stage)
	return stage
}

// read returns some columns of the stage's table as a relation.
func (s *Stage) read(columns []*plan.Column) *table {
	t := &table{source: plan.Source{Table: s.Table}}
	for _, c := range plan.SetOf(columns...).List() {
		t.ids, t.cols = append(t.ids, s.Table.Columns[slices.Index(s.columns, c)].ID), append(t.cols, c)
	}
	return t.withRowID()
}
