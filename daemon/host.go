package daemon

// A web page can have its own name resolve to this machine, and then read whatever answers under that name. So without
// TLS, where no certificate vouches for a name, only names that are known to be this machine's are answered.

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// hostNames lists the names under which HTTP is served.
type hostNames []string

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

func (names hostNames) has(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(hostOf(name), host) })
}

func (names hostNames) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil && !names.has(hostOf(r.Host)) {
			http.Error(w, "tarn is not known by this name: add it to http_hosts, or use TLS or an IP address", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}
