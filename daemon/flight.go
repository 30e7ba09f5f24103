package daemon

import (
	"fmt"

	"github.com/tarndb/tarn/changelog/arrowlog"
	"github.com/tarndb/tarn/query/flight"
)

// FlightAddress returns the host:port on which Flight SQL clients connect, or "" if there is none.
func (d *Daemon) FlightAddress() string { return d.config.Flight }

func (d *Daemon) serveFlight() error {
	if d.config.Flight == "" {
		return nil
	}
	listener, err := d.listen(d.config.Flight)
	if err != nil {
		return fmt.Errorf("listen for Flight SQL clients: %w", err)
	}
	d.config.Flight = listener.Addr().String()
	server := flight.NewServer(d.engine, flight.Options{
		TLS: d.tls, MaxConnections: d.config.MaxConnections, LoginTimeout: d.config.LoginTimeout, Memory: d.memory,
		NewVerifier: arrowlog.NewVerifier, Append: arrowlog.Append,
	})
	d.serve("Flight SQL clients", func() error { return server.Serve(listener) })
	d.onClose(server.Close)
	return nil
}
