package console

// A login is proved by two halves. One is in a cookie, which scripts cannot read. The other is in a header that the page
// adds, because a browser sends a cookie to every port of its host. A login lasts while its role has the same password.

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
)

const (
	keyHeader         = "Tarn-Key"
	loginLife         = 12 * time.Hour
	maxLoginRequest   = 10_000
	maxLoginsOfRole   = 32
	maxLogins         = 4096
	maxPasswordChecks = 2
)

var errNoLogin = sqlerr.New(sqlerr.InvalidAuthorization, "log in first")

type login struct {
	proof [sha256.Size]byte
	user  string
	// secret is what the password was checked against.
	secret  string
	expires time.Time
}

func proofOf(cookie, key string) [sha256.Size]byte { return sha256.Sum256([]byte(cookie + " " + key)) }

// logins lists the logins, oldest first.
type logins struct {
	mutex sync.Mutex
	list  []login
}

// add ends the oldest login of a role that has all that it may.
func (l *logins) add(added login) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	now, held := time.Now(), 0
	l.list = slices.DeleteFunc(l.list, func(other login) bool { return now.After(other.expires) })
	for i, other := range slices.Backward(l.list) {
		if other.user != added.user {
			continue
		}
		if held++; held == maxLoginsOfRole {
			l.list = slices.Delete(l.list, i, i+1)
			break
		}
	}
	if len(l.list) >= maxLogins {
		return sqlerr.New(sqlerr.TooManyConnections, "the console has %d logins already", maxLogins)
	}
	l.list = append(l.list, added)
	return nil
}

func (l *logins) of(r *http.Request) (login, error) {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return login{}, errNoLogin
	}
	proof := proofOf(cookie.Value, r.Header.Get(keyHeader))
	l.mutex.Lock()
	defer l.mutex.Unlock()
	i := slices.IndexFunc(l.list, func(other login) bool { return other.proof == proof })
	if i < 0 || time.Now().After(l.list[i].expires) {
		return login{}, errNoLogin
	}
	return l.list[i], nil
}

func (l *logins) remove(ended login) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.list = slices.DeleteFunc(l.list, func(other login) bool { return other.proof == ended.proof })
}

// cookieName tells apart the daemons of one host.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "tarn" + port
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"), // the latter behind a proxy
	})
}

// admit checks a password, and that its role may open a session. It returns the secret that the password matches.
func (c *Console) admit(r *http.Request, user, password string) (secret string, superuser bool, err error) {
	select {
	case c.checking <- struct{}{}:
		defer func() { <-c.checking }()
	case <-r.Context().Done():
		return "", false, r.Context().Err()
	}
	stored := c.engine.Secret(user)
	if right, err := c.guesses.check(r.RemoteAddr, user, func() bool { return stored.Matches(password) }); !right {
		return "", false, cmp.Or(err, query.ErrPassword(user))
	}
	session, err := c.engine.Open(new(collector), user, nil)
	if err != nil {
		return "", false, err
	}
	defer session.Close()
	return stored.Text(), session.Settings().SessionUser.Super, nil
}

func (c *Console) logIn(w http.ResponseWriter, r *http.Request) (any, error) {
	var request struct{ User, Password string }
	if err := c.decode(w, r, maxLoginRequest, &request); err != nil {
		return nil, err
	}
	secret, _, err := c.admit(r, request.User, request.Password)
	if err != nil {
		return nil, err
	}
	cookie, key := rand.Text(), rand.Text()
	if err := c.logins.add(login{proofOf(cookie, key), request.User, secret, time.Now().Add(loginLife)}); err != nil {
		return nil, err
	}
	setCookie(w, r, cookie, loginLife)
	return map[string]string{"user": request.User, "key": key}, nil
}

func (c *Console) logOut(w http.ResponseWriter, r *http.Request) (any, error) {
	ended, err := c.logins.of(r)
	if err != nil {
		return nil, err
	}
	c.logins.remove(ended)
	setCookie(w, r, "", -time.Second)
	return struct{}{}, nil
}

// open starts a session of a login's role, or ends the login if the role has lost its password or its right to log in.
func (c *Console) open(l login, client query.Client) (*query.Session, error) {
	if c.engine.Secret(l.user).Text() == l.secret {
		session, err := c.engine.Open(client, l.user, map[string]string{"application_name": "tarn console"})
		if !sqlerr.Is(err, sqlerr.InvalidAuthorization) {
			return session, err
		}
	}
	c.logins.remove(l)
	return nil, errNoLogin
}

// ForSuperusers puts a handler behind HTTP's basic authentication, which tools such as pprof and curl can give.
func (c *Console) ForSuperusers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var superuser bool
		var err error = errNoLogin
		if user, password, given := r.BasicAuth(); given {
			_, superuser, err = c.admit(r, user, password)
		}
		switch {
		case err != nil:
			w.Header().Set("WWW-Authenticate", `Basic realm="tarn", charset="UTF-8"`)
			http.Error(w, err.Error(), statusOf(err))
		case !superuser:
			http.Error(w, "only a superuser may see this", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
