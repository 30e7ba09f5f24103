// Package shared is the folder or bucket through which a writer, its replicas and its workers exchange files.
//
// Segment files are there as they are on disk. Everything else that they exchange, there or through Kafka, is sealed
// under a key that they all have, since it holds rows, the catalog's credentials and the roles' password hashes.
package shared

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	format = 1
	// MinKeyLength is the length of the shortest key.
	MinKeyLength = 16
)

// Location is an open folder or bucket. It is safe for concurrent use.
type Location struct {
	// Objects holds whatever lies beneath Root.
	Objects objstore.Store
	Root    string
	sealer  cipher.AEAD
}

// Open returns the location at an absolute path or an s3:// URL. It makes a folder, for its owner alone.
func Open(root string, options objstore.Options, key string) (*Location, error) {
	objects, err := objstore.Open(root, options)
	if err != nil {
		return nil, err
	}
	if !objects.Remote() {
		root = filepath.Clean(strings.TrimPrefix(root, "file:"))
		if err := os.MkdirAll(root, 0o700); err != nil {
			return nil, err
		}
	}
	secret, err := hkdf.Key(sha256.New, []byte(key), nil, "tarn shared", chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	sealer, err := chacha20poly1305.NewX(secret)
	return &Location{Objects: objects, Root: strings.TrimSuffix(root, "/"), sealer: sealer}, err
}

// Join returns the location of something beneath the root.
func (l *Location) Join(names ...string) string { return objstore.Join(l.Root, names...) }

// Seal encrypts and authenticates data. The purpose keeps one kind of message from passing for another.
func (l *Location) Seal(purpose string, data []byte) []byte {
	sealed := make([]byte, 1+l.sealer.NonceSize(), 1+l.sealer.NonceSize()+len(data)+l.sealer.Overhead())
	sealed[0] = format
	_, _ = rand.Read(sealed[1:]) // It never fails.
	return l.sealer.Seal(sealed, sealed[1:], data, []byte(purpose))
}

// Unseal undoes Seal.
func (l *Location) Unseal(purpose string, sealed []byte) ([]byte, error) {
	if start := 1 + l.sealer.NonceSize(); len(sealed) >= start && sealed[0] == format {
		if data, err := l.sealer.Open(nil, sealed[1:start], sealed[start:], []byte(purpose)); err == nil {
			return data, nil
		}
	}
	return nil, sqlerr.New(sqlerr.DataCorrupted, "a %s is damaged, or was sealed with another key", purpose).
		WithHint("Give a writer, its replicas and its workers the same TARN_SHARED_KEY, and a location and a topic prefix of their own.")
}

// Put durably stores data, sealed, under a name beneath the root.
func (l *Location) Put(ctx context.Context, purpose, name string, data []byte) error {
	return l.Objects.Put(ctx, l.Join(name), l.Seal(purpose, data))
}

// Get undoes Put.
func (l *Location) Get(ctx context.Context, purpose, name string) ([]byte, error) {
	sealed, err := l.Objects.Get(ctx, l.Join(name))
	if err != nil {
		return nil, err
	}
	data, err := l.Unseal(purpose, sealed)
	if err != nil {
		return nil, sqlerr.Prefix(err, "%s", l.Join(name))
	}
	return data, nil
}
