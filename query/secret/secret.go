// Package secret keeps passwords as SCRAM-SHA-256 does, in the text form that PostgreSQL has for them.
package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

// Iterations is the number of rounds in a new secret.
const Iterations = 4096

const saltSize = 16

// mostIterations bounds the work that a secret given by a client can ask of a login.
const mostIterations = 1 << 20

// Secret is enough to check a password, and not to recover it.
type Secret struct{ scram.StoredCredentials }

// New returns the secret of a password, under a new salt.
func New(password string) (Secret, error) {
	return derive(password, scram.KeyFactors{Salt: rand.Text()[:saltSize], Iters: Iterations})
}

// derive returns the secret of a password. Like PostgreSQL, it takes a password that SASLprep refuses as it is.
func derive(password string, factors scram.KeyFactors) (Secret, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return Secret{}, err
		}
	}
	credentials, err := client.GetStoredCredentialsWithError(factors)
	return Secret{credentials}, err
}

// Decoy returns a secret that no password has, with a salt made of the seed as a real one's might be.
func Decoy(seed []byte) Secret {
	salt := base32.StdEncoding.EncodeToString(seed)[:saltSize]
	return Secret{scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: salt, Iters: Iterations}, StoredKey: []byte(rand.Text() + rand.Text())[:sha256.Size]}}
}

// Matches reports whether the secret is that of a password.
func (s Secret) Matches(password string) bool {
	other, err := derive(password, s.KeyFactors)
	return err == nil && subtle.ConstantTimeCompare(s.StoredKey, other.StoredKey) == 1
}

// Text returns the form in which the secret is stored.
func (s Secret) Text() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", s.Iters, encode([]byte(s.Salt)), encode(s.StoredKey), encode(s.ServerKey))
}

var form = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]+):(.+)$`)

// Parse undoes Text, and returns false for any other text.
func Parse(text string) (s Secret, ok bool) {
	match := form.FindStringSubmatch(text)
	if match == nil {
		return s, false
	}
	var parts [3][]byte
	iterations, err := strconv.Atoi(match[1])
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = base64.StdEncoding.DecodeString(match[i+2])
	}
	s.KeyFactors, s.StoredKey, s.ServerKey = scram.KeyFactors{Salt: string(parts[0]), Iters: iterations}, parts[1], parts[2]
	return s, err == nil && iterations > 0 && iterations <= mostIterations
}
