//go:build integration

package open

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

func publishedAt(location string) string {
	return fmt.Sprintf("orientation = parquet, publish = 'iceberg', publish_location = '%s'", location)
}

// refresh publishes a table, and returns the id of its snapshot.
func refresh(t *testing.T, conn *pgx.Conn, table string) (snapshot int64) {
	t.Helper()
	run(t, conn, "REFRESH TABLE "+table)
	testenv.Require(t, conn.QueryRow(t.Context(), "SELECT snapshot_id FROM tarn.published_tables WHERE table_name = $1", table).Scan(&snapshot))
	return snapshot
}

// model is a table t of integers, some of whose columns have become text. Its rows are in order of id.
type model struct {
	answer
	types         []string
	random        *rand.Rand
	lastID, names int
}

func (m *model) state() answer {
	state := answer{Columns: slices.Clone(m.Columns)}
	for _, row := range m.Rows {
		state.Rows = append(state.Rows, slices.Clone(row))
	}
	return state
}

func (m *model) newName() string {
	m.names++
	return fmt.Sprint("c", m.names)
}

// step changes the model at random, and returns the statement that does the same.
func (m *model) step() string {
	c, modulus, value := 1+m.random.IntN(len(m.Columns)-1), []int{2, 5, 40, 300}[m.random.IntN(4)], strconv.Itoa(m.random.IntN(1000))
	remainder := m.random.IntN(modulus)
	chosen, where := func(row []string) bool { return idOf(row)%modulus == remainder }, fmt.Sprintf(" WHERE id %% %d = %d", modulus, remainder)
	switch kind := m.random.IntN(24); {
	case kind < 6 || len(m.Rows) == 0:
		return m.insert([]int{1, 20, 300, 3000}[m.random.IntN(4)])
	case kind < 10:
		m.Rows = slices.DeleteFunc(m.Rows, chosen)
		return "DELETE FROM t" + where
	case kind < 15:
		for _, row := range m.Rows {
			if chosen(row) {
				row[c] = value
			}
		}
		return fmt.Sprintf("UPDATE t SET %s = '%s'%s", m.Columns[c], value, where)
	case kind < 17:
		return "VACUUM t"
	case kind == 17:
		m.Rows = nil
		return "TRUNCATE t"
	case kind == 18:
		return fmt.Sprintf("ALTER TABLE t SET (compresstype = '%s')", []string{"none", "snappy", "gzip", "zstd"}[m.random.IntN(4)])
	}
	return "ALTER TABLE t " + m.alter(c, value)
}

func (m *model) insert(n int) string {
	values := "i"
	for c := 1; c < len(m.Columns); c++ {
		values += fmt.Sprintf(", (i %% %d)::%s", 10*c*c*c, m.types[c])
	}
	for range n {
		m.lastID++
		row := []string{strconv.Itoa(m.lastID)}
		for c := 1; c < len(m.Columns); c++ {
			row = append(row, strconv.Itoa(m.lastID%(10*c*c*c)))
		}
		m.Rows = append(m.Rows, row)
	}
	return fmt.Sprintf("INSERT INTO t SELECT %s FROM generate_series(%d, %d) i", values, m.lastID-n+1, m.lastID)
}

func (m *model) alter(c int, value string) string {
	name := m.Columns[c]
	switch kind := m.random.IntN(5); {
	case kind == 0:
		m.Columns[c] = m.newName()
		return fmt.Sprintf("RENAME %s TO %s", name, m.Columns[c])
	case kind == 1 && len(m.Columns) > 2:
		m.Columns, m.types = slices.Delete(m.Columns, c, c+1), slices.Delete(m.types, c, c+1)
		for i, row := range m.Rows {
			m.Rows[i] = slices.Delete(row, c, c+1)
		}
		return "DROP " + name
	case kind == 2 && m.types[c] != "text":
		m.types[c] = map[string]string{"int": "bigint", "bigint": "text"}[m.types[c]]
		return fmt.Sprintf("ALTER %s TYPE %s", name, m.types[c])
	case kind == 3:
		value = "null"
	}
	m.Columns, m.types = append(m.Columns, m.newName()), append(m.types, "int")
	for i, row := range m.Rows {
		m.Rows[i] = append(row, value)
	}
	return fmt.Sprintf("ADD %s int DEFAULT %s", m.Columns[len(m.Columns)-1], value)
}

// history is what a table has been: its states in order, and the one that each REFRESH must have published.
type history struct {
	states    []answer
	refreshed map[int64]int
	kills     int
}

// makeHistory publishes a table as fast as it changes, and now and then kills the server just after a commit.
func makeHistory(t *testing.T, server *tarn.Server, location string, steps int) (h history, metadata string) {
	m := &model{answer: answer{Columns: []string{"id", "a", "b"}}, types: []string{"int", "int", "int"}, random: rand.New(rand.NewPCG(uint64(steps), 9))}
	conn := server.Connect(t)
	run(t, conn, "CREATE TABLE t (id int PRIMARY KEY, a int, b int) WITH (publish_interval = '1 ms', "+publishedAt(location)+")")
	h = history{states: []answer{m.state()}, refreshed: map[int64]int{}}
	for step := range steps {
		run(t, conn, m.step())
		if h.states = append(h.states, m.state()); m.random.IntN(8) == 0 {
			time.Sleep(time.Duration(m.random.IntN(8000)) * time.Microsecond)
			server.Kill()
			testenv.Require(t, server.Restart(t.Context()))
			conn, h.kills = server.Connect(t), h.kills+1
		}
		if m.random.IntN(3) > 0 || step == steps-1 {
			h.refreshed[refresh(t, conn, "t")] = len(h.states) - 1
			ask(t, conn, "SELECT * FROM t ORDER BY id").check(t, fmt.Sprint("tarn after step ", step), m.answer)
		}
	}
	metadata = ask(t, conn, "SELECT metadata_location FROM tarn.published_tables").Rows[0][0]
	server.Stop()
	return h, metadata
}

// snapshotsIn returns the ids of the snapshots of a metadata file, oldest first.
func snapshotsIn(t *testing.T, metadata string, options objstore.Options) (ids []int64) {
	store, err := objstore.Open(metadata, options)
	testenv.Require(t, err)
	data, err := store.Get(t.Context(), metadata)
	testenv.Require(t, err)
	var parsed struct {
		Snapshots []struct {
			ID int64 `json:"snapshot-id"`
		}
	}
	testenv.Require(t, json.Unmarshal(data, &parsed))
	for _, snapshot := range parsed.Snapshots {
		ids = append(ids, snapshot.ID)
	}
	return ids
}

// check has a reader read every snapshot, each of which must be a state that the table had, and in order. It reads the last
// with a filter too.
func (h history) check(t *testing.T, r reader, table request, snapshots []int64) {
	var requests []request
	for _, table.Snapshot = range snapshots {
		requests = append(requests, table)
	}
	last := h.states[len(h.states)-1]
	table.Least = idOf(last.Rows[len(last.Rows)/2])
	answers, reached, found := r.ask(t, append(requests, table)), 0, 0
	for i, id := range snapshots {
		if state, isKnown := h.refreshed[id]; isKnown {
			answers[i].check(t, fmt.Sprint("the snapshot of state ", state), h.states[state])
			found++
		}
		next := slices.IndexFunc(h.states[reached:], answers[i].equals)
		if next < 0 {
			t.Fatalf("snapshot %d, with %d rows of %v, is no state from %d on", i, len(answers[i].Rows), answers[i].Columns, reached)
		}
		reached += next
	}
	if answers[len(snapshots)].check(t, "the last snapshot with a filter", last.from(table.Least)); found != len(h.refreshed) {
		t.Errorf("only %d of the %d snapshots that REFRESH waited for are there", found, len(h.refreshed))
	}
	t.Logf("read %d snapshots of %d states, with %d kills", len(snapshots), len(h.states), h.kills)
}

func TestEverySnapshotOfARandomHistoryIsAStateOfTheTable(t *testing.T) {
	t.Parallel()
	steps, location := 40, filepath.Join(t.TempDir(), "t")
	if testenv.Long() {
		steps = 200
	}
	h, metadata := makeHistory(t, tarn.New(t), location, steps)
	eachReader(t, func(t *testing.T, r reader, _ bool) {
		h.check(t, r, request{Format: "iceberg", Path: location}, snapshotsIn(t, metadata, objstore.Options{}))
	})
}
