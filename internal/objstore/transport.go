package objstore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"
)

const (
	maxConnections = 64 // to one host, all kept alive
	stallTimeout   = 30 * time.Second
)

var errStalled = errors.New("the connection stalled")

// connections is shared by all stores, so that tables in one bucket share their connections.
var connections = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	MaxConnsPerHost:     maxConnections,
	MaxIdleConnsPerHost: maxConnections,
	IdleConnTimeout:     time.Minute,
	ReadBufferSize:      32 << 10,
	DisableCompression:  true,
}

// meter counts traffic, and breaks off a request or a response that stops moving. The client sends a request again if this
// fails it.
type meter struct{ stallTimeout time.Duration }

func (m meter) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	count(ctx, 1, 0)
	stall := time.AfterFunc(m.stallTimeout, func() { cancel(errStalled) })
	moved := func() { stall.Reset(m.stallTimeout) }
	stall.Stop() // Waiting for a free connection is no stall.
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { moved() }})
	if request = request.WithContext(traced); request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, moved}
	}
	response, err := connections.RoundTrip(request)
	if err != nil {
		stall.Stop()
		cancel(nil)
		return nil, err
	}
	moved()
	response.Body = &meteredBody{ReadCloser: response.Body, ctx: ctx, cancel: cancel, stall: stall, moved: moved}
	if response.StatusCode == http.StatusOK && request.URL.Query().Has("list-type") {
		return wholeListing(response)
	}
	return response, nil
}

// wholeListing requires a page of a listing to be one. S3 may answer 200 with XML that is cut short, and the client takes
// any other document, such as an error or a proxy's page, for an empty folder.
func wholeListing(response *http.Response) (*http.Response, error) {
	const mostBytes = 64 << 20
	page, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if !bytes.HasSuffix(bytes.TrimSpace(page), []byte("</ListBucketResult>")) {
		return nil, errors.New("the service sent something other than a whole listing")
	}
	response.Body = io.NopCloser(bytes.NewReader(page))
	return response, nil
}

type sentBody struct {
	io.ReadCloser
	moved func()
}

func (b sentBody) Read(p []byte) (int, error) {
	b.moved()
	return b.ReadCloser.Read(p)
}

type meteredBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  *time.Timer
	moved  func()
}

func (b *meteredBody) Read(p []byte) (int, error) {
	b.moved()
	n, err := b.ReadCloser.Read(p)
	count(b.ctx, 0, n)
	return n, err
}

func (b *meteredBody) Close() error {
	b.stall.Stop()
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
