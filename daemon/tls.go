package daemon

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"
)

// listen claims an address. One beyond loopback takes TLS, or leave to do without.
func (d *Daemon) listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() && d.tls == nil && !d.config.AllowPlaintext {
		return nil, fmt.Errorf("%s is beyond loopback: set tls_cert and tls_key, or allow_plaintext", address)
	}
	return net.ListenTCP("tcp", resolved)
}

func (d *Daemon) loadTLS() error {
	if d.config.TLSCert == "" {
		return nil
	}
	pair := &keyPair{certFile: d.config.TLSCert, keyFile: d.config.TLSKey}
	if _, err := pair.current(); err != nil {
		return fmt.Errorf("read tls_cert and tls_key: %w", err)
	}
	d.tls = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		certificate, err := pair.current()
		if err != nil {
			d.logger.Warn("cannot read tls_cert and tls_key again, and goes on with the last", zap.Error(err))
		}
		return certificate, nil
	}}
	return nil
}

// keyPair is a certificate that is read again when its files change.
type keyPair struct {
	certFile, keyFile string

	mutex       sync.Mutex
	changed     [2]time.Time
	certificate *tls.Certificate
}

// current returns the last certificate that could be read, and why a later one could not.
func (p *keyPair) current() (*tls.Certificate, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var changed [2]time.Time
	for i, name := range []string{p.certFile, p.keyFile} {
		info, err := os.Stat(name)
		if err != nil {
			return p.certificate, err
		}
		changed[i] = info.ModTime()
	}
	if changed == p.changed {
		return p.certificate, nil
	}
	certificate, err := tls.LoadX509KeyPair(p.certFile, p.keyFile)
	if p.changed = changed; err == nil {
		p.certificate = &certificate
	}
	return p.certificate, err
}
