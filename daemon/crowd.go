package daemon

import (
	"net"
	"net/http"
	"sync/atomic"
)

// crowd closes the HTTP connections beyond a number.
type crowd struct {
	most int64
	open atomic.Int64
}

// count is the ConnState of a server.
func (c *crowd) count(conn net.Conn, state http.ConnState) {
	switch {
	case state == http.StateClosed || state == http.StateHijacked:
		c.open.Add(-1)
	case state == http.StateNew && c.open.Add(1) > c.most:
		conn.Close()
	}
}
