package changelog

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const tokenTimeout = 10 * time.Second

// Security says how connections to the brokers are encrypted, and who tarn is to them. The zero value is plain text
// with no login. Certificates of the client and passwords are read from their files for each new connection.
type Security struct {
	// TLS is implied by any of the three PEM files after it. Without CAFile, the system's authorities are trusted.
	TLS      bool   `yaml:"kafka_tls"`
	CAFile   string `yaml:"kafka_tls_ca"`
	CertFile string `yaml:"kafka_tls_cert"`
	KeyFile  string `yaml:"kafka_tls_key"`

	// SASL is plain, scram-sha-256, scram-sha-512 or oauthbearer.
	SASL string `yaml:"kafka_sasl"`
	User string `yaml:"kafka_user"`
	// Password, or else the content of PasswordFile, is the user's. For oauthbearer it is the token, unless there is a
	// TokenURL: then User and the password are the client credentials by which that issues tokens for Scope.
	Password     string `yaml:"-"`
	PasswordFile string `yaml:"kafka_password_file"`
	TokenURL     string `yaml:"kafka_token_url"`
	Scope        string `yaml:"kafka_token_scope"`
}

// Check fails if the settings contradict each other, or name files that cannot be used.
func (s Security) Check() error {
	_, err := s.clientOptions()
	return err
}

func (s Security) clientOptions() (options []kgo.Opt, err error) {
	if s.TLS || s.CAFile != "" || s.CertFile != "" || s.KeyFile != "" {
		config, err := s.tlsConfig()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if s.SASL == "" {
		if s.User+s.Password+s.PasswordFile+s.TokenURL+s.Scope != "" {
			return nil, errors.New("a user, password or token for Kafka needs kafka_sasl")
		}
		return options, nil
	}
	mechanism, err := s.mechanism()
	if err == nil {
		_, err = s.password()
	}
	return append(options, kgo.SASL(mechanism)), err
}

func (s Security) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.CAFile != "" {
		authorities, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("kafka_tls_ca: %w", err)
		} else if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("kafka_tls_ca: %s holds no PEM certificate", s.CAFile)
		}
	}
	if (s.CertFile == "") != (s.KeyFile == "") {
		return nil, errors.New("give both kafka_tls_cert and kafka_tls_key, or neither")
	} else if s.CertFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("kafka_tls_cert and kafka_tls_key: %w", err)
		}
		return &certificate, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

func (s Security) password() (string, error) {
	switch {
	case (s.Password == "") == (s.PasswordFile == ""):
		return "", errors.New("kafka_sasl needs either TARN_KAFKA_PASSWORD or kafka_password_file")
	case s.Password != "":
		return s.Password, nil
	}
	content, err := os.ReadFile(s.PasswordFile)
	if err != nil {
		return "", fmt.Errorf("kafka_password_file: %w", err)
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

func (s Security) mechanism() (sasl.Mechanism, error) {
	login := func(context.Context) (scram.Auth, error) {
		password, err := s.password()
		return scram.Auth{User: s.User, Pass: password}, err
	}
	name := strings.ToLower(s.SASL)
	mechanism, known := map[string]sasl.Mechanism{
		"plain": plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := s.password()
			return plain.Auth{User: s.User, Pass: password}, err
		}),
		"scram-sha-256": scram.Sha256(login), "scram-sha-512": scram.Sha512(login), "oauthbearer": oauth.Oauth(s.bearer()),
	}[name]
	switch isBearer := name == "oauthbearer"; {
	case !known:
		return nil, fmt.Errorf("kafka_sasl is %q, and must be plain, scram-sha-256, scram-sha-512 or oauthbearer", s.SASL)
	case s.TokenURL != "" && !isBearer, s.Scope != "" && s.TokenURL == "":
		return nil, errors.New("kafka_token_scope needs kafka_token_url, and that needs kafka_sasl to be oauthbearer")
	case (s.User == "") != (isBearer && s.TokenURL == ""):
		return nil, errors.New("kafka_sasl needs kafka_user, except with a ready token, which takes none")
	}
	return mechanism, nil
}

// bearer returns the source of OAUTHBEARER's tokens. An issued token is kept until it is about to expire.
func (s Security) bearer() func(context.Context) (oauth.Auth, error) {
	tokens := oauth2.ReuseTokenSource(nil, tokenSource{s})
	return func(context.Context) (oauth.Auth, error) {
		if s.TokenURL == "" {
			token, err := s.password()
			return oauth.Auth{Token: token}, err
		}
		token, err := tokens.Token()
		if err != nil {
			return oauth.Auth{}, err
		}
		return oauth.Auth{Token: token.AccessToken}, nil
	}
}

type tokenSource struct{ Security }

// Token asks for a new token. Its errors leave out the issuer's answer, which may quote the request.
func (s tokenSource) Token() (*oauth2.Token, error) {
	secret, err := s.password()
	if err != nil {
		return nil, err
	}
	client := clientcredentials.Config{ClientID: s.User, ClientSecret: secret, TokenURL: s.TokenURL, Scopes: strings.Fields(s.Scope)}
	token, err := client.Token(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout}))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, fmt.Errorf("kafka_token_url answers %d %s", refusal.Response.StatusCode, http.StatusText(refusal.Response.StatusCode))
	}
	return token, err
}
