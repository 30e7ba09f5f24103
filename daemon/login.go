package daemon

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/sqlerr"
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
		if address, err := c.readLine(addressFile); err == nil {
			c.Listen = address
		}
	}
	if c.Password == "" && role != user {
		return "", fmt.Errorf("no password for %s: set TARN_PASSWORD", role)
	}
	if c.Password == "" {
		var err error
		if c.Password, err = c.readLine(passwordFile); err != nil {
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
	d.config.Password, err = d.config.readLine(passwordFile)
	if errors.Is(err, fs.ErrNotExist) {
		d.config.Password = rand.Text()
		if err = d.config.writeLine(passwordFile, d.config.Password); err == nil {
			d.logger.Info("made a password for the user tarn", zap.String("file", d.path(passwordFile)))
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
	if d.identity, err = d.config.readIdentity(); errors.Is(err, fs.ErrNotExist) {
		d.identity = strings.ToLower(rand.Text()[:length])
		err = durable.WriteSealed(d.config.disk(), d.path(identityFile), []byte(d.identity))
	}
	return err
}

func (c Config) readIdentity() (string, error) {
	identity, err := durable.ReadSealed(c.disk(), filepath.Join(c.DataDir, identityFile))
	if sqlerr.Is(err, sqlerr.DataCorrupted) {
		err = fmt.Errorf("%w: restore a backup, or delete the file to go on under a new identity", err)
	}
	return string(identity), err
}

func (c Config) readLine(name string) (string, error) {
	path := filepath.Join(c.DataDir, name)
	content, err := durable.ReadFile(c.disk(), path)
	line := strings.TrimRight(string(content), "\r\n")
	if err == nil && line == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return line, err
}

func (c Config) writeLine(name, line string) error {
	return durable.WriteFile(c.disk(), filepath.Join(c.DataDir, name), []byte(line+"\n"))
}
