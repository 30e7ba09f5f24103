package query

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/secret"
	"github.com/tarndb/tarn/query/settings"
)

// decoyKey makes the salts of users who cannot log in.
var decoyKey = rand.Text()

func (e *Engine) catalog() *catalog.Catalog {
	version := e.options.Store.Pin()
	defer version.Release()
	return version.Catalog()
}

// Secret returns what a user's password is checked against. For a user who does not exist, or has no valid password,
// it is a decoy that looks the same at every try and that nothing matches.
func (e *Engine) Secret(user string) secret.Secret {
	role := e.catalog().Access().RoleNamed(user)
	if role != nil && role.ID == catalog.Superuser && e.options.Password != "" {
		if s, err := e.superuserSecret(); err == nil {
			return s
		}
	}
	if role != nil && (role.ValidUntil == nil || *role.ValidUntil > time.Now().UnixMicro()) {
		if s, ok := secret.Parse(role.Secret); ok {
			return s
		}
	}
	salt := hmac.New(sha256.New, []byte(decoyKey))
	salt.Write([]byte(user))
	return secret.Decoy(salt.Sum(nil))
}

// ErrPassword returns the error for a user who has not proved who they are.
func ErrPassword(user string) error {
	return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
}

// Authenticate checks a password, for the ports whose clients send it.
func (e *Engine) Authenticate(user, password string) error {
	if !e.Secret(user).Matches(password) {
		return ErrPassword(user)
	}
	return nil
}

// Open starts a session for a user who has been authenticated. The given settings, over the role's own, are also those
// that RESET returns to.
func (e *Engine) Open(client Client, user string, initial map[string]string) (*Session, error) {
	access := e.catalog().Access()
	role := access.RoleNamed(user)
	switch {
	case role == nil || !role.Login:
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q is not permitted to log in", user)
	case !access.Has(role.ID, catalog.OwnDatabase, catalog.Connect):
		return nil, catalog.OwnDatabase.Denied().WithDetail("User does not have CONNECT privilege.")
	}
	given := maps.Collect(maps.All(role.Settings))
	maps.Copy(given, initial)
	become, switches := given["role"]
	delete(given, "role")
	values, err := settings.Starting(given)
	if err != nil {
		return nil, err
	}
	if e.options.Store.Follows() {
		values = values.OnStandby()
	}
	s := &Session{engine: e, client: client, login: role.ID, prepared: map[string]*Prepared{}, portals: map[string]*Portal{}}
	if values = values.As(identityOf(role), settings.Identity{}); switches {
		if values, err = s.assume(access, values, "role", become); err != nil {
			return nil, err
		}
	}
	s.settings.start(values)
	s.activity.Opened, s.activity.Status = time.Now().UnixMicro(), Idle
	s.share = e.options.Memory.Share(func() { s.terminate(memory.ErrEvicted) })
	if err := e.register(s, role); err != nil {
		s.share.Close()
		return nil, err
	}
	return s, nil
}

func identityOf(role *catalog.Role) settings.Identity {
	return settings.Identity{ID: uint32(role.ID), Name: role.Name, Super: role.Super}
}

// assume returns the values after SET ROLE or SET SESSION AUTHORIZATION.
func (s *Session) assume(access *catalog.Access, values *settings.Values, setting, name string) (*settings.Values, error) {
	if setting == "role" && name == "none" {
		return values.As(values.SessionUser, settings.Identity{}), nil
	}
	switch role := access.RoleNamed(name); {
	case role == nil:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "role %q does not exist", name)
	case setting == "role" && access.MayBecome(catalog.ID(values.SessionUser.ID), role.ID):
		return values.As(values.SessionUser, identityOf(role)), nil
	case setting != "role" && (role.ID == s.login || access.IsSuper(s.login)):
		return values.As(identityOf(role), settings.Identity{}), nil
	}
	return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set %s %q", setting, name)
}
