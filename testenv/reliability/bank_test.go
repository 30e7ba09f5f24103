package reliability

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
)

// The bank is for writers that run side by side, and conflict. Each makes its own numbered series of transfers, so how far
// each has come determines every balance.

const tellers, accountCount = 2, 6

var bankTables = []string{
	"CREATE TABLE accounts (id int PRIMARY KEY, balance bigint)",
	fmt.Sprintf("INSERT INTO accounts SELECT id, 0 FROM generate_series(0, %d) AS id", accountCount-1),
	"CREATE TABLE transfers (teller int, n int)",
}

// bank has the transfers of each teller that anyone has been told of or has seen.
type bank [tellers]mark

// mark is a count that only grows.
type mark struct{ atomic.Int64 }

func (m *mark) get() int { return int(m.Load()) }

func (m *mark) raise(to int) {
	for old := m.Load(); old < int64(to) && !m.CompareAndSwap(old, int64(to)); {
		old = m.Load()
	}
}

func transferOf(teller, n int) (from, to, amount int) {
	return (teller + n) % accountCount, (teller + n + 1 + n%3) % accountCount, 1 + (n*7+teller)%50
}

// transfer makes a teller's next transfer.
func (b *bank) transfer(c *client, teller int) error {
	n := b[teller].get() + 1
	from, to, amount := transferOf(teller, n)
	err := c.commit(fmt.Sprintf("UPDATE accounts SET balance = balance + CASE id WHEN %d THEN -%d ELSE %[2]d END WHERE id IN (%[1]d, %[3]d); "+
		"INSERT INTO transfers VALUES (%d, %d)", from, amount, to, teller, n))
	if err == nil {
		b[teller].raise(n)
	}
	return err
}

// audit requires that one snapshot has every known transfer, each once, and the balances that its transfers make.
func (b *bank) audit(c *client) error {
	var known [tellers]int
	sql := "SELECT (SELECT array_agg(balance ORDER BY id) FROM accounts)"
	for teller := range known {
		known[teller] = b[teller].get()
		sql += fmt.Sprintf(", count(*) FILTER (WHERE teller = %d), coalesce(max(n) FILTER (WHERE teller = %[1]d), 0)", teller)
	}
	rows, err := c.query(sql + " FROM transfers")
	if err != nil {
		return err
	}
	var balances [accountCount]int
	fields := strings.Split(rows[0], "|")
	for teller := range known {
		count, _ := strconv.Atoi(fields[1+2*teller])
		if count < known[teller] || fields[1+2*teller] != fields[2+2*teller] {
			return wrongf("got %s, when the tellers had made %v transfers", rows[0], known)
		}
		for n := 1; n <= count; n++ {
			from, to, amount := transferOf(teller, n)
			balances[from], balances[to] = balances[from]-amount, balances[to]+amount
		}
		b[teller].raise(count)
	}
	if want := strings.NewReplacer("[", "{", " ", ",", "]", "}").Replace(fmt.Sprint(balances)); fields[0] != want {
		return wrongf("got %s, want the balances %s", rows[0], want)
	}
	return nil
}
