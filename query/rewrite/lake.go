package rewrite

// Each use of a lake table takes one of three paths: a mirror that covers it, a mirror with the remaining columns
// fetched from the lake, or the lake. For fetch-back the mirror stands in for all of its source's columns while the
// query is optimised. If lazy projection then leaves those that it lacks to a fetch of few rows, the fetch is turned
// to the lake. If not, that use is barred from fetch-back and the query is rewritten again.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

const notFilled = "it has not been filled"

// Unready says why a mirror of a lake table cannot answer in a version, or returns "".
func Unready(version *mirror.Version, table *catalog.Table, failure func(catalog.ID) error) string {
	if len(version.Progress(table.ID)) == 0 {
		return notFilled
	}
	if cmp.Or(table.Options["on_stale"], "source") == "source" && failure(table.ID) != nil {
		return "its refreshes fail, and on_stale is 'source'"
	}
	return ""
}

// MarkOf returns the snapshot that a filled mirror of a lake table equals.
func MarkOf(version *mirror.Version, table *catalog.Table) warehouse.Mark {
	mark, _ := warehouse.ParseMark(version.Progress(table.ID))
	return mark
}

// committed returns when the lake snapshot that the table equals was made, or 0.
func (d *definition) committed(version *mirror.Version) int64 {
	if !d.ofLake {
		return 0
	}
	return MarkOf(version, d.table).Ref.Time
}

// Agree reports whether mirrors of the same lake table all have the same snapshot of it.
func Agree(version *mirror.Version, mirrors []*catalog.Table) bool {
	for i, a := range mirrors {
		for _, b := range mirrors[:i] {
			if a.Mirrors == b.Mirrors && MarkOf(version, a) != MarkOf(version, b) {
				return false
			}
		}
	}
	return true
}

// use is a scan of a lake table or a cold one, and a mirror for it.
type use struct {
	source *plan.Scan
	mirror *definition
}

// fetchBack is a use, and the table that stands in for the source in it.
type fetchBack struct {
	use
	standIn *catalog.Table
}

// answerForMirrored answers a block over one lake table, or one cold table, from a mirror, or returns nil.
func (s *search) answerForMirrored(query *block, columns []*plan.Column) plan.Node {
	if len(query.leaves) != 1 {
		return nil
	}
	source, ok := query.leaves[0].Node.(*plan.Scan)
	if !ok {
		return nil
	}
	try := func(d *definition, fetching bool) plan.Node {
		if d.table.Mirrors != source.Table.ID || !d.fetchesBack || slices.Contains(s.shunned, d) {
			return nil
		}
		return s.answerFromMirror(use{source, d}, query, columns, fetching)
	}
	for _, d := range s.preferred {
		if answer := try(d, true); answer != nil {
			return answer
		}
	}
	for _, fetching := range []bool{false, true} {
		for _, d := range s.candidates {
			if answer := try(d, fetching); answer != nil {
				return answer
			}
		}
	}
	return nil
}

func (s *search) answerFromMirror(u use, query *block, columns []*plan.Column, fetching bool) plan.Node {
	d := u.mirror
	answer := d.filterAndProject(query, columns)
	var standIn *catalog.Table
	if answer == nil && fetching && !slices.ContainsFunc(u.source.IDs, func(id catalog.ColumnID) bool { return id < 1 }) {
		answer = d.answerFrom(query, columns, func(names plan.Renaming) (*plan.Scan, []plan.Expr) {
			scan, values := u.scanWithRemoteColumns(names)
			standIn = scan.Table
			return scan, values
		})
	}
	switch {
	case answer == nil || !s.ready(d):
		return nil
	case standIn != nil && !s.options.FetchBack:
		s.reasons[d.table.ID] = "it lacks columns, and tarn.mirror_fetch_back is off"
		return nil
	case standIn != nil && s.barred[u] != "":
		s.reasons[d.table.ID] = s.barred[u]
		return nil
	case d.ofLake && !Agree(s.version, append(slices.Clip(s.Mirrors), d.table)):
		s.reasons[d.table.ID] = "another mirror that the query uses has another snapshot"
		return nil
	case standIn != nil:
		s.fetchBacks = append(s.fetchBacks, fetchBack{u, standIn})
	}
	if s.used = append(s.used, d.table.ID); d.ofLake && !slices.Contains(s.Mirrors, d.table) {
		s.Mirrors = append(s.Mirrors, d.table)
	}
	return answer
}

// scanWithRemoteColumns returns a scan of the mirror as if it had every column that the source's scan reads, and the
// value of each of its columns.
func (u use) scanWithRemoteColumns(names plan.Renaming) (*plan.Scan, []plan.Expr) {
	table, values := u.mirror.table.Clone(), slices.Clone(u.mirror.outputs)
	ids := table.ColumnIDs()[:len(values)]
	for i, id := range u.source.IDs {
		if value := names.Column(u.source.Cols[i]); plan.Index(values, value) < 0 {
			c := u.source.Table.Column(id)
			c.ID, c.Hidden = plan.RemoteID(id), true
			table.Columns, ids, values = append(table.Columns, c), append(ids, c.ID), append(values, value)
		}
	}
	return plan.NewScan(plan.Source{Table: table}, table.Name, ids), values
}

func (s *search) fetchBackOf(n plan.Node) *fetchBack {
	source, _ := plan.SourceOf(n)
	if i := slices.IndexFunc(s.fetchBacks, func(f fetchBack) bool { return f.standIn == source.Table }); i >= 0 {
		return &s.fetchBacks[i]
	}
	return nil
}

// fetchBacksHold bars the uses whose remote columns an optimised plan scans, or fetches for too many rows.
func (s *search) fetchBacksHold(q plan.Query, estimator *optimize.Estimator) bool {
	barred := len(s.barred)
	plan.Walk(q.Root, func(n plan.Node) {
		f := s.fetchBackOf(n)
		if f == nil {
			return
		}
		switch n := n.(type) {
		case *plan.Scan:
			if i := slices.IndexFunc(n.IDs, plan.IsRemote); i >= 0 {
				s.barred[f.use] = f.lacks(n.Table.Column(n.IDs[i]))
			}
		case *plan.Fetch:
			if slices.ContainsFunc(n.IDs, plan.IsRemote) && !estimator.WorthFetching(n, s.version.Table(n.Table.ID).Rows()) {
				s.barred[f.use] = "too many rows would be fetched from " + f.place()
			} else if slices.ContainsFunc(n.IDs, plan.IsRemote) && optimize.SearchesText(q) {
				s.barred[f.use] = "it lacks the column whose text is searched"
			}
		}
	})
	return len(s.barred) == barred
}

func (u use) place() string {
	if u.mirror.ofLake {
		return "the lake"
	}
	return "the tablespace"
}

// lacks says why the mirror does not serve a scan of one of the source's columns.
func (u use) lacks(c catalog.Column) string {
	if i := u.mirror.table.OrdinalOf(c.Name); i >= 0 && u.mirror.ofLake && u.mirror.table.Columns[i].Type != c.Type {
		return fmt.Sprintf("its column %s is %s, and the lake's is %s; a new mirror would take that type", c.Name, u.mirror.table.Columns[i].Type, c.Type)
	}
	return "it lacks the column " + c.Name + ", which is needed for too many rows"
}

// fetchFromSource parts a fetch from a stand-in into one from the mirror and one from its source.
func (s *search) fetchFromSource(n plan.Node) plan.Node {
	fetch, ok := n.(*plan.Fetch)
	if !ok || !slices.ContainsFunc(fetch.IDs, plan.IsRemote) {
		return n
	}
	f := s.fetchBackOf(n)
	near := &plan.Fetch{Input: fetch.Input, Source: fetch.Source, Position: fetch.Position}
	far := &plan.Fetch{Input: near, Source: plan.Source{Table: f.source.Table, Via: f.mirror.table}, Position: fetch.Position}
	for i, id := range fetch.IDs {
		to := near
		if plan.IsRemote(id) {
			to, id = far, plan.SourceID(id)
		}
		to.IDs, to.Cols = append(to.IDs, id), append(to.Cols, fetch.Cols[i])
	}
	if near.IDs == nil {
		far.Input = near.Input
	}
	return far
}
