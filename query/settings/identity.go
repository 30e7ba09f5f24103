package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Identity is a role, as it was when the session took it on.
type Identity struct {
	ID    uint32
	Name  string
	Super bool
}

// IsIdentity reports whether a setting names a role. With cannot change those, since that takes a check of privileges.
func IsIdentity(name string) bool {
	return strings.EqualFold(name, "role") || strings.EqualFold(name, "session_authorization")
}

// As returns the values for a session user, who has become another role unless that is the zero Identity.
func (v *Values) As(session, role Identity) *Values {
	next := v.clone()
	next.SessionUser, next.Role = session, role
	next.changed["session_authorization"], next.changed["role"], next.changed["is_superuser"] = session.Name, cmp.Or(role.Name, "none"), off
	if cmp.Or(role, session).Super {
		next.changed["is_superuser"] = on
	}
	return next.derive()
}

// Starting returns the values of a session that starts with some settings.
func Starting(initial map[string]string) (values *Values, err error) {
	values = Defaults()
	for _, name := range slices.Sorted(maps.Keys(initial)) {
		if s := Find(name); s != nil && s.OfTransaction {
			return nil, sqlerr.Unsupported("setting %s on connecting", name).WithHint("Set default_%s.", name)
		}
		if values, err = values.With(name, initial[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}
