package kafka

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/tarndb/tarn/testenv"
)

// User and Password log in to a broker by PLAIN. SCRAM's users are made through Broker.Admin, and OAUTHBEARER takes
// any unsigned token that has not expired.
const (
	User     = "reader"
	Password = "plain-secret"
)

// Secure describes a broker's listeners that need TLS.
type Secure struct {
	// MutualAddress asks clients for a certificate, and SASLAddress for a login.
	MutualAddress, SASLAddress string
	// Certificate and Key are PEM. The certificate signs itself, and is the broker's as well as the one that it accepts.
	Certificate, Key string
}

const secureProperties = `listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.certificate.chain=%[1]s
ssl.keystore.key=%[2]s
ssl.truststore.type=PEM
ssl.truststore.certificates=%[1]s
listener.name.ssl.ssl.client.auth=required
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_ssl.plain.sasl.jaas.config=%[3]s.plain.PlainLoginModule required user_%[4]s="%[5]s";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=%[3]s.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=%[3]s.scram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=%[3]s.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
`

func newSecure() (s Secure, err error) {
	for _, address := range []*string{&s.MutualAddress, &s.SASLAddress} {
		port, err := testenv.FreePort()
		if err != nil {
			return s, err
		}
		*address = port.Address()
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return s, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "testenv"}, IPAddresses: []net.IP{net.ParseIP(testenv.Host)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return s, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	s.Certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	s.Key = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	return s, err
}

func (s Secure) listeners() string {
	return fmt.Sprintf("SSL://%s,SASL_SSL://%s", s.MutualAddress, s.SASLAddress)
}

func (s Secure) properties() string {
	oneLine := strings.NewReplacer("\n", `\n`).Replace
	return fmt.Sprintf(secureProperties, oneLine(s.Certificate), oneLine(s.Key), "org.apache.kafka.common.security", User, Password)
}
