package lakes

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/tarndb/tarn/testenv/seaweed"
)

// Link stands before an S3 server, on loopback, and counts what passes.
type Link struct {
	// S3 is the server as reached through the link.
	S3 *seaweed.Server
	// Bytes counts those of the responses' bodies.
	Requests, Bytes atomic.Int64

	server *httptest.Server
}

// StartLink starts a link, which shows each request to observe first, unless that is nil.
func StartLink(s3 *seaweed.Server, observe func(*http.Request)) (*Link, error) {
	target, err := url.Parse(s3.Endpoint)
	if err != nil {
		return nil, err
	}
	l, proxy := new(Link), httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(response *http.Response) error {
		response.Body = countedBody{response.Body, &l.Bytes}
		return nil
	}
	l.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.Requests.Add(1); observe != nil {
			observe(r)
		}
		proxy.ServeHTTP(w, r)
	}))
	l.S3 = &seaweed.Server{Endpoint: l.server.URL}
	return l, nil
}

// Close stops the link, and leaves the server.
func (l *Link) Close() { l.server.Close() }

type countedBody struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(int64(n))
	return n, err
}
