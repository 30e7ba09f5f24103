package objstore

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	maxConnections = 64 // to one host, all kept alive
	stallTimeout   = 30 * time.Second
)

var errStalled = errors.New("the response stalled")

// connections is shared by all stores, so that tables in one bucket share their connections.
var connections = &http.Transport{
	Proxy:                 http.ProxyFromEnvironment,
	DialContext:           (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
	TLSHandshakeTimeout:   10 * time.Second,
	ResponseHeaderTimeout: stallTimeout,
	MaxConnsPerHost:       maxConnections,
	MaxIdleConnsPerHost:   maxConnections,
	IdleConnTimeout:       time.Minute,
	ReadBufferSize:        32 << 10,
	DisableCompression:    true,
}

// meter counts traffic, and breaks off a response that stops arriving.
type meter struct{}

func (meter) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	count(ctx, 1, 0)
	response, err := connections.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	response.Body = &meteredBody{ReadCloser: response.Body, ctx: ctx, cancel: cancel, stall: stall}
	return response, nil
}

type meteredBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  *time.Timer
}

func (b *meteredBody) Read(p []byte) (int, error) {
	b.stall.Reset(stallTimeout)
	n, err := b.ReadCloser.Read(p)
	count(b.ctx, 0, n)
	return n, err
}

func (b *meteredBody) Close() error {
	b.stall.Stop()
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
