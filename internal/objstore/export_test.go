package objstore

import "time"

// StallingAfter returns options under which a connection counts as stalled after a time.
func StallingAfter(timeout time.Duration) Options { return Options{stallTimeout: timeout} }
