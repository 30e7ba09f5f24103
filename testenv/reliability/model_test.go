package reliability

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// state is the model: what the tables hold after some steps of a history.
type state struct {
	steps int
	// items is indexed by id, and shelves by number.
	items   []item
	shelves [shelfCount]string
	// extra is the default of the column that comes and goes, or 0 while it is gone.
	extra int
	// copyName is the table that comes, is renamed and goes, and copied its rows.
	copyName string
	copied   []string
	// made has the dynamic tables and indexes that exist.
	made map[string]bool
}

const shelfCount = 8

func (s *state) clone() *state {
	next := *s
	next.items, next.made = slices.Clone(s.items), maps.Clone(s.made)
	return &next
}

// live returns the rows of the table items, in order of id.
func (s *state) live() []item {
	return slices.DeleteFunc(slices.Clone(s.items), func(i item) bool { return i.rev == 0 })
}

// item is a row whose columns all follow from its id, the step that wrote it, and the rises in its price since.
type item struct{ id, rev, rises int }

// itemColumns declares the columns after id, each with the SQL for what item's method of that name computes.
var itemColumns = []struct{ name, kind, value string }{
	{"rev", "int NOT NULL", "$rev"},
	{"shelf", "int", "CASE WHEN (id + $rev) % 11 > 0 THEN (id * 7 + $rev) % 8 END"},
	{"price", "numeric(12,2)", "(id * 37 + $rev * 101) % 10000 * 0.01"},
	{"label", "text", "'label-' || (id * 13 + $rev) % 500"},
	{"note", "text", "(ARRAY['red', 'green', 'blue'])[1 + (id + $rev) % 3] || ' box w' || (id + $rev) % 41 || ' n' || id"},
	{"tags", "text[]", "ARRAY['t' || id % 5, 'u' || (id + $rev) % 23]"},
	{"sold", "boolean", "(id + $rev) % 4 = 0"},
	{"at", "timestamp", "TIMESTAMP '2024-01-01' + (id * 60 + $rev) * INTERVAL '1 second'"},
	{"weight", "float8", "id % 64 / 4.0"},
	{"doc", "jsonb", "jsonb_build_object('rev', $rev)"},
	{"place", "vector(3)", "ARRAY[id % 31, id / 31 % 13, $rev % 2]::real[]::vector"},
}

// noShelf stands for NULL.
const noShelf = -1

func (i item) shelf() int {
	if (i.id+i.rev)%11 == 0 {
		return noShelf
	}
	return (i.id*7 + i.rev) % shelfCount
}

func (i item) cents() int    { return (i.id*37+i.rev*101)%10000 + 100*i.rises }
func (i item) label() string { return "label-" + strconv.Itoa((i.id*13+i.rev)%500) }
func (i item) word() int     { return (i.id + i.rev) % 41 }
func (i item) tag() int      { return (i.id + i.rev) % 23 }
func (i item) sold() bool    { return (i.id+i.rev)%4 == 0 }
func (i item) place() [3]int { return [3]int{i.id % 31, i.id / 31 % 13, i.rev % 2} }

// text spells the row as `TABLE items` does.
func (i item) text() string {
	at, place := time.Date(2024, 1, 1, 0, i.id, i.rev, 0, time.UTC), i.place()
	return fmt.Sprintf(`%d|%d|%s|%s|%s|%s box w%d n%d|{t%d,u%d}|%.1s|%s|%g|{"rev": %d}|[%d,%d,%d]`,
		i.id, i.rev, shelfText(i.shelf()), money(i.cents()), i.label(), []string{"red", "green", "blue"}[(i.id+i.rev)%3], i.word(), i.id,
		i.id%5, i.tag(), strconv.FormatBool(i.sold()), at.Format(time.DateTime), float64(i.id%64)/4, i.rev, place[0], place[1], place[2])
}

func shelfText(shelf int) string {
	if shelf == noShelf {
		return null
	}
	return strconv.Itoa(shelf)
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

// event is the record with an offset in the topic.
type event int

func (e event) sku() int    { return int(e) * 7 % 53 }
func (e event) amount() int { return int(e) * 31 % 100 }

func (e event) json() string {
	return fmt.Sprintf(`{"n": %d, "sku": %d, "amount": %d}`, e, e.sku(), e.amount())
}
