package daemon

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/tarndb/tarn/changelog/registry"
)

// SchemaRegistry holds the settings for the daemon's own schema registry.
type SchemaRegistry struct {
	URL  string `yaml:"schema_registry"`
	User string `yaml:"schema_registry_user"`
	CA   string `yaml:"schema_registry_ca"`
	Cert string `yaml:"schema_registry_cert"`
	Key  string `yaml:"schema_registry_key"`
	// Password comes only from the environment.
	Password string `yaml:"-"`
}

func (r *SchemaRegistry) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.URL, "schema-registry", r.URL, "the `URL` of the schema registry for tables that name none")
	flags.StringVar(&r.User, "schema-registry-user", r.User, "the `user` to log in there as, with TARN_SCHEMA_REGISTRY_PASSWORD")
	flags.StringVar(&r.CA, "schema-registry-ca", r.CA, "a PEM `file` with the authorities to trust there")
	flags.StringVar(&r.Cert, "schema-registry-cert", r.Cert, "a PEM `file` with a client certificate to show there")
	flags.StringVar(&r.Key, "schema-registry-key", r.Key, "a PEM `file` with that certificate's key")
}

// load checks the settings, and reads the files that they name.
func (r SchemaRegistry) load() (registry.Config, error) {
	config := registry.Config{URL: r.URL, User: r.User, Password: r.Password, TLS: &tls.Config{MinVersion: tls.VersionTLS12}}
	if r == (SchemaRegistry{}) {
		return config, nil
	} else if err := registry.CheckURL(r.URL); err != nil {
		return config, err
	} else if r.User == "" && r.Password != "" {
		return config, errors.New("TARN_SCHEMA_REGISTRY_PASSWORD needs schema_registry_user")
	}
	if r.CA != "" {
		text, err := os.ReadFile(r.CA)
		if err != nil {
			return config, fmt.Errorf("schema_registry_ca: %w", err)
		}
		if config.TLS.RootCAs = x509.NewCertPool(); !config.TLS.RootCAs.AppendCertsFromPEM(text) {
			return config, fmt.Errorf("schema_registry_ca: %s holds no certificate", r.CA)
		}
	}
	if r.Cert != "" || r.Key != "" {
		pair, err := tls.LoadX509KeyPair(r.Cert, r.Key)
		if err != nil {
			return config, fmt.Errorf("schema_registry_cert and schema_registry_key: %w", err)
		}
		config.TLS.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
