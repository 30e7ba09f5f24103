package daemon

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon/console"
)

const (
	httpHeaderTimeout = 10 * time.Second
	// httpReadTimeout is for a whole request, and for the wait for the next. It does not limit the answer.
	httpReadTimeout = time.Minute
	httpHeaderBytes = 64 << 10
	// httpSpareConnections may be open beyond max_connections, since a browser opens several.
	httpSpareConnections = 256
)

func (d *Daemon) serveHTTP() error {
	listener, err := d.listen(d.config.HTTP)
	if err != nil {
		return fmt.Errorf("listen for HTTP: %w", err)
	}
	names := append(hostNames{"localhost", d.config.HTTP}, d.config.HTTPHosts...)
	d.config.HTTP = listener.Addr().String()
	if d.tls != nil {
		listener = tls.NewListener(listener, d.tls)
	}
	web, mux := console.New(d.engine, d.memory), http.NewServeMux()
	for pattern, handler := range d.routes(web, names) {
		mux.Handle(pattern, handler)
	}
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: httpHeaderTimeout, ReadTimeout: httpReadTimeout, MaxHeaderBytes: httpHeaderBytes,
		ConnState: (&crowd{most: int64(d.config.MaxConnections) + httpSpareConnections}).count, ErrorLog: zap.NewStdLog(d.logger.Named("http")),
	}
	d.serve("HTTP", func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	d.onClose(func() error {
		defer web.Close()
		return server.Close()
	})
	return nil
}

// ConsoleURL returns the address of the web console.
func (d *Daemon) ConsoleURL() string {
	address := d.config.HTTP
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("localhost", port)
	}
	if d.tls != nil {
		return "https://" + address + "/"
	}
	return "http://" + address + "/"
}

// routes returns every handler by its pattern.
func (d *Daemon) routes(web *console.Console, names hostNames) map[string]http.Handler {
	routes := web.Routes()
	for pattern, handler := range routes {
		routes[pattern] = names.guard(d.whenReady(handler))
	}
	if d.config.Pprof {
		for path, handler := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
			routes["GET /debug/pprof/"+path] = names.guard(web.ForSuperusers(handler))
		}
	}
	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes["GET /healthz"], routes["GET /readyz"] = ok, d.whenReady(d.whenCurrent(ok))

	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(d.collectMetrics))
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	// Beyond loopback the metrics are open to the network anyway, and scrapers come under all sorts of names.
	if net.ParseIP(hostOf(d.config.HTTP)).IsLoopback() {
		metrics = names.guard(metrics)
	}
	routes["GET /metrics"] = metrics
	return routes
}

// whenReady refuses requests until the init file has run.
func (d *Daemon) whenReady(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !d.ready.Load() {
			http.Error(w, "not serving queries", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
}
