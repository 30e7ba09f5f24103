package console

import (
	"hash/maphash"
	"net"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// A host may give freeGuesses wrong passwords for a user at once, and then one in each guessPeriod.
const (
	freeGuesses = 10
	guessPeriod = 2 * time.Second
)

var errGuessing = sqlerr.New(sqlerr.TooManyConnections, "too many wrong passwords").WithHint("Wait a few seconds, and try again.")

// throttle slows the guessing of passwords, in a fixed amount of memory.
type throttle struct {
	mutex sync.Mutex
	// forgiven has, by the hash of a host and a user, the time at which their wrong passwords no longer count.
	forgiven [4096]time.Time
}

var throttleSeed = maphash.MakeSeed()

// check calls matches unless too many passwords have been wrong, and reports what it did.
func (t *throttle) check(address, user string, matches func() bool) (bool, error) {
	host, _, _ := net.SplitHostPort(address)
	forgiven := &t.forgiven[maphash.Comparable(throttleSeed, [2]string{host, user})%uint64(len(t.forgiven))]
	t.mutex.Lock()
	owed := max(time.Until(*forgiven), 0)
	t.mutex.Unlock()
	if owed > (freeGuesses-1)*guessPeriod {
		return false, errGuessing
	}
	if matches() {
		return true, nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	*forgiven = time.Now().Add(max(time.Until(*forgiven), 0) + guessPeriod)
	return false, nil
}
