package daemon

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"
)

// The name of the superuser and of the database.
const (
	user     = "tarn"
	database = "tarn"
)

// ClientURL is ClientURLAs for the superuser.
func (c Config) ClientURL() (string, error) { return c.ClientURLAs(user) }

// ClientURLAs returns the connection string for a role of the daemon that runs with these settings. The superuser's
// password, if it is not set, comes from the data directory, and so does the address, if it is at its default.
func (c Config) ClientURLAs(role string) (string, error) {
	if c.Listen == DefaultConfig().Listen {
		if address, err := readLine(filepath.Join(c.DataDir, addressFile)); err == nil {
			c.Listen = address
		}
	}
	if c.Password == "" && role != user {
		return "", fmt.Errorf("no password for %s: set TARN_PASSWORD", role)
	}
	if c.Password == "" {
		var err error
		if c.Password, err = readLine(filepath.Join(c.DataDir, passwordFile)); err != nil {
			return "", fmt.Errorf("no password: set TARN_PASSWORD, or give the server's --data-dir (%w)", err)
		}
	}
	return connectionURL(c.Listen, role, c.Password), nil
}

func connectionURL(address, role, password string) string {
	u := url.URL{Scheme: "postgres", User: url.UserPassword(role, password), Host: address, Path: database, RawQuery: "sslmode=prefer"}
	return u.String()
}

// settlePassword falls back on the password in the data directory, making one at first start.
func (d *Daemon) settlePassword() (err error) {
	if d.config.Password != "" {
		return nil
	}
	path := d.path(passwordFile)
	d.config.Password, err = readLine(path)
	if errors.Is(err, fs.ErrNotExist) {
		d.config.Password = rand.Text()
		if err = writeFile(path, d.config.Password+"\n"); err == nil {
			d.logger.Info("made a password for the user tarn", zap.String("file", path))
		}
	}
	if err != nil {
		return fmt.Errorf("settle the password: %w", err)
	}
	return nil
}

// settleIdentity reads the name that tells this data directory from every other, making one at first start.
func (d *Daemon) settleIdentity() (err error) {
	const length = 16
	if d.identity, err = readLine(d.path(identityFile)); errors.Is(err, fs.ErrNotExist) {
		d.identity = strings.ToLower(rand.Text()[:length])
		err = writeFile(d.path(identityFile), d.identity+"\n")
	}
	return err
}

func readLine(path string) (string, error) {
	content, err := os.ReadFile(path)
	line := strings.TrimRight(string(content), "\r\n")
	if err == nil && line == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return line, err
}

// writeFile replaces a file whole or not at all. Only its owner can read the result.
func writeFile(path, content string) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
