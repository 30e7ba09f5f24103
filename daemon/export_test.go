package daemon

import (
	"maps"
	"slices"

	"github.com/tarndb/tarn/daemon/console"
)

// Patterns lists the routes of the HTTP address.
func (d *Daemon) Patterns() []string {
	return slices.Sorted(maps.Keys(d.routes(console.New(d.engine, nil), nil)))
}
