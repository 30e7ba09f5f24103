package daemon

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const httpHeaderTimeout = 10 * time.Second

func (d *Daemon) serveHTTP() error {
	listener, err := d.listen(d.config.HTTP)
	if err != nil {
		return fmt.Errorf("listen for HTTP: %w", err)
	}
	d.config.HTTP = listener.Addr().String()
	if d.tls != nil {
		listener = tls.NewListener(listener, d.tls)
	}
	server := &http.Server{Handler: d.routes(), ReadHeaderTimeout: httpHeaderTimeout, ErrorLog: zap.NewStdLog(d.logger.Named("http"))}
	d.serve("HTTP", func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	d.onClose(server.Close)
	return nil
}

func (d *Daemon) routes() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(d.collectMetrics))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !d.ready.Load() {
			http.Error(w, "not serving queries", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	if d.config.Pprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}
