package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Host is the address that every part listens on.
const Host = "127.0.0.1"

// Ports come from below the range that kernels give to outgoing connections, so that none is taken from a server
// while it restarts.
const (
	firstPort = 12000
	portCount = 20000
)

var handedOut sync.Map

// Port is a TCP port on [Host].
type Port int

// String returns the port's number.
func (p Port) String() string { return strconv.Itoa(int(p)) }

// Address returns host:port.
func (p Port) Address() string { return net.JoinHostPort(Host, p.String()) }

// FreePort returns a port that nothing listens on and that this process has not returned before.
func FreePort() (Port, error) {
	var err error
	for range 100 {
		port := Port(firstPort + rand.IntN(portCount))
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", port.Address()); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}
