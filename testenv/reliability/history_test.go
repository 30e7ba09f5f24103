package reliability

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
)

// style is how a history is spelt. It changes neither the history's choices nor any table's rows.
type style struct {
	// batch is the most ids that one statement covers, or 0 for no bound.
	batch     int
	noIndexes bool
	// refresh has the options of dynamic tables. If it is empty, they differ among the tables.
	refresh string
	// form is the storage options of every table. If it is empty, items goes through one form after another.
	form                   string
	clustered, distributed bool
	// tablespace is the folder that holds every table, or empty.
	tablespace string
}

// history deals out steps. A seed and a number of ids determine them.
type history struct {
	style
	random *rand.Rand
	deck   []func(*history, *step)
	// state is the model after the latest step.
	state *state
}

// step is some records for the topic, then a transaction, then statements that change no answer.
type step struct {
	records int
	// writes end by adding the step's number to the table steps.
	writes        []string
	upkeep        []string
	before, after *state
}

func (s *step) write(format string, arguments ...any) {
	s.writes = append(s.writes, fmt.Sprintf(format, arguments...))
}

func (s *step) transaction() string { return strings.Join(s.writes, "; ") }

func newHistory(seed uint64, ids int, style style) *history {
	return &history{
		style: style, random: rand.New(rand.NewPCG(seed, 0)), state: &state{items: make([]item, ids), made: map[string]bool{}},
		deck: []func(*history, *step){(*history).createTables, (*history).load, (*history).createViews, (*history).createIndexes},
	}
}

// moves are the kinds of step. They are shuffled and dealt again and again, so a history of oneRound has them all.
var moves = []func(*history, *step){
	(*history).upsertFew, (*history).upsertFew, (*history).upsertMany, (*history).raisePrices, (*history).deleteSome,
	(*history).moveShelves, (*history).produce, (*history).produce, (*history).toggleColumn, (*history).cycleCopy,
	(*history).remakeIndex, (*history).remakeView, (*history).changeForm, (*history).rollBack, (*history).vacuum,
}

var oneRound = 4 + len(moves)

func (h *history) next() *step {
	if len(h.deck) == 0 {
		h.deck = slices.Clone(moves)
		h.random.Shuffle(len(h.deck), func(i, j int) { h.deck[i], h.deck[j] = h.deck[j], h.deck[i] })
	}
	move := h.deck[0]
	h.deck = h.deck[1:]
	return h.take(move)
}

func (h *history) take(move func(*history, *step)) *step {
	s := &step{before: h.state, after: h.state.clone()}
	h.state = s.after
	s.after.steps++
	move(h, s)
	s.write("INSERT INTO steps (n) VALUES (%d)", s.after.steps)
	return s
}

// forms returns the options for each storage model with each of its codecs.
func forms() (all []string) {
	for _, model := range catalog.Models {
		for _, codec := range model.Compressions() {
			all = append(all, fmt.Sprintf("orientation = '%s', compresstype = '%s'", model, codec))
		}
	}
	return all
}

// with returns the storage clauses of a table, which may be distributed by one column and clustered by another.
func (s style) with(distribution, clustering string, options ...string) string {
	options = append(options, cmp.Or(s.form, "orientation = 'column'"))
	if s.distributed && distribution != "" {
		options = append(options, "distribution_key = '"+distribution+"', bucketnum = 4")
	}
	if s.clustered && clustering != "" {
		options = append(options, "clustering_key = '"+clustering+"'")
	}
	clauses := "WITH (" + strings.Join(options, ", ") + ")"
	if s.tablespace != "" {
		clauses += " TABLESPACE folder"
	}
	return clauses
}

// preamble returns what must run, outside a transaction, before the first step.
func (s style) preamble() []string {
	if s.tablespace == "" {
		return nil
	}
	return []string{"CREATE TABLESPACE folder LOCATION '" + s.tablespace + "'"}
}

func (h *history) createTables(s *step) {
	columns := "id bigint PRIMARY KEY"
	for _, c := range itemColumns {
		columns += ", " + c.name + " " + c.kind
	}
	const source = "topic = '" + topic + "', format = 'json', consumer_group = ''"
	s.write("CREATE TABLE steps (n int, ticket bigserial)")
	s.write("CREATE TABLE items (%s) %s", columns, h.with("id", "shelf,price:desc"))
	s.write("CREATE TABLE shelves (shelf int PRIMARY KEY, aisle text) %s", h.with("shelf", "aisle"))
	s.write("CREATE TABLE events (n int, sku int, amount int) %s", h.with("sku", "amount", source))
	s.write("CREATE TABLE stock (sku int PRIMARY KEY, n int) %s", h.with("sku", "n", source))
	s.write("CREATE DYNAMIC TABLE by_sku %s AS SELECT sku, count(*), sum(amount) FROM events GROUP BY sku", h.viewOptions(0))
	s.writes = append(s.writes, bankTables...)
}

var refreshModes = []string{
	"freshness = '0 seconds', auto_refresh_mode = 'incremental'",
	"freshness = 'upstream', auto_refresh_mode = 'incremental'",
	"freshness = '1 hour', auto_refresh_mode = 'incremental'",
	"freshness = '1 hour', auto_refresh_mode = 'full'",
	"freshness = '1 second', auto_refresh_mode = 'auto'",
}

func (h *history) viewOptions(number int) string {
	return h.with("", "", cmp.Or(h.refresh, refreshModes[number]))
}

func (h *history) load(s *step) {
	h.upsert(s, 0, len(s.after.items))
	h.moveShelves(s)
}

func (h *history) createViews(s *step) {
	for number, v := range views {
		s.write("%s", v.create(h.viewOptions(number)))
		s.after.made[v.name] = true
	}
}

func (h *history) createIndexes(s *step) {
	for _, index := range indexes {
		if !h.noIndexes {
			s.write("CREATE INDEX %s ON items %s", index.name, index.on)
			s.after.made[index.name] = true
		}
	}
	s.upkeep = []string{"VACUUM"}
}

// span picks a range of at most so many ids.
func (h *history) span(most int) (from, to int) {
	length := 1 + h.random.IntN(most)
	from = h.random.IntN(len(h.state.items) - length + 1)
	return from, from + length
}

// inBatches writes a statement for each batch of a range of ids. Batches grow where a range would need very many.
func (h *history) inBatches(s *step, from, to int, statement func(first, last int) string) {
	const mostBatches = 12
	for size := max(cmp.Or(h.batch, to), (to-from)/mostBatches); from < to; from += size {
		s.writes = append(s.writes, statement(from, min(from+size, to)-1))
	}
}

func upsertStatement(rev, first, last int) string {
	var names, values, assignments string
	for _, c := range itemColumns {
		names, values = names+", "+c.name, values+", "+strings.ReplaceAll(c.value, "$rev", strconv.Itoa(rev))
		assignments += ", " + c.name + " = excluded." + c.name
	}
	return fmt.Sprintf("INSERT INTO items (id%s) SELECT id%s FROM generate_series(%d, %d) AS id ON CONFLICT (id) DO UPDATE SET %s",
		names, values, first, last, assignments[2:])
}

func (h *history) upsert(s *step, from, to int) {
	for id := from; id < to; id++ {
		s.after.items[id] = item{id: id, rev: s.after.steps}
	}
	h.inBatches(s, from, to, func(first, last int) string { return upsertStatement(s.after.steps, first, last) })
}

func (h *history) upsertFew(s *step) {
	from, to := h.span(4)
	h.upsert(s, from, to)
}

func (h *history) upsertMany(s *step) {
	from, to := h.span(len(s.after.items) / 2)
	h.upsert(s, from, to)
}

// edit changes every so-manieth item of a range.
func (h *history) edit(s *step, statement string, change func(*item)) {
	from, to := h.span(len(s.after.items) / 3)
	every := 1 + h.random.IntN(9)
	for id := from; id < to; id++ {
		if id%every == 0 {
			change(&s.after.items[id])
		}
	}
	h.inBatches(s, from, to, func(first, last int) string {
		return fmt.Sprintf("%s WHERE id BETWEEN %d AND %d AND id %% %d = 0", statement, first, last, every)
	})
}

func (h *history) raisePrices(s *step) {
	h.edit(s, "UPDATE items SET price = price + 1", func(i *item) { i.rises++ })
}

func (h *history) deleteSome(s *step) {
	h.edit(s, "DELETE FROM items", func(i *item) { i.rev = 0 })
	s.upkeep = []string{"REFRESH TABLE placed"}
}

func (h *history) moveShelves(s *step) {
	for range 4 {
		shelf, aisle := h.random.IntN(shelfCount), fmt.Sprint("aisle-", h.random.IntN(3))
		s.write("DELETE FROM shelves WHERE shelf = %d", shelf)
		if s.after.shelves[shelf] = ""; h.random.IntN(5) > 0 {
			s.write("INSERT INTO shelves VALUES (%d, '%s')", shelf, aisle)
			s.after.shelves[shelf] = aisle
		}
	}
}

func (h *history) produce(s *step) {
	s.records, s.upkeep = 1+h.random.IntN(200), []string{"REFRESH TABLE by_sku"}
}

func (h *history) toggleColumn(s *step) {
	if s.after.extra = 0; s.before.extra != 0 {
		s.write("ALTER TABLE items DROP COLUMN extra")
		return
	}
	s.after.extra = s.after.steps
	s.write("ALTER TABLE items ADD COLUMN extra int DEFAULT %d", s.after.extra)
}

func (h *history) cycleCopy(s *step) {
	switch after := s.after; after.copyName {
	case "":
		after.copyName, after.copied = "draft", selected(after.live(), item.sold, idAndPrice)
		s.write("CREATE TABLE draft %s AS SELECT id, price FROM items WHERE sold", h.with("id", "price"))
	case "draft":
		after.copyName, after.copied = "archive", []string{"1|2.50"}
		s.write("TRUNCATE draft; ALTER TABLE draft RENAME TO archive; INSERT INTO archive VALUES (1, 2.5)")
	default:
		after.copyName, after.copied = "", nil
		s.write("DROP TABLE archive")
	}
}

func (h *history) remakeIndex(s *step) {
	if index := indexes[h.random.IntN(len(indexes))]; !h.noIndexes {
		s.write("DROP INDEX %s; CREATE INDEX %[1]s ON items %s", index.name, index.on)
		s.upkeep = []string{"REINDEX INDEX " + index.name, "VACUUM items"}
	}
}

func (h *history) remakeView(s *step) {
	number := 1 + h.random.IntN(len(views)-1)
	s.write("DROP DYNAMIC TABLE %s; %s", views[number].name, views[number].create(h.viewOptions(number)))
	s.upkeep = []string{"REFRESH OVERWRITE TABLE by_shelf"}
}

func (h *history) changeForm(s *step) {
	if form := forms()[h.random.IntN(len(forms()))]; h.form == "" {
		s.write("ALTER TABLE items SET (%s)", form)
	}
}

func (h *history) rollBack(s *step) {
	from, to := h.span(len(s.after.items) / 4)
	s.upkeep = []string{"BEGIN; " + upsertStatement(1, from, to-1) + "; SELECT count(*) FROM items; ROLLBACK"}
}

func (h *history) vacuum(s *step) { s.upkeep = []string{"REFRESH TABLE dearest", "VACUUM"} }
