package console

// Each request is a session of its own, which is terminated if the client goes away. That is how the page cancels.

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/parse"
)

const (
	maxSQLRequest     = 1 << 20
	maxRequestsOfRole = 16
	maxRequests       = 64
)

func (c *Console) runSQL(w http.ResponseWriter, r *http.Request) (any, error) {
	l, err := c.logins.of(r)
	if err != nil {
		return nil, err
	}
	var request struct {
		SQL string
		// Single refuses a text of several statements, of which an EXPLAIN in front would hold back only the first.
		Single bool
	}
	if err := c.decode(w, r, maxSQLRequest, &request); err != nil {
		return nil, err
	}
	if err := codec.CheckText(request.SQL); err != nil {
		return nil, err
	}
	if request.Single {
		// Run reports a text that does not parse.
		if statements, _ := parse.Parse(request.SQL); len(statements) > 1 {
			return nil, sqlerr.New(sqlerr.SyntaxError, "only one statement can be explained").WithHint("Select it in the editor.")
		}
	}
	client := new(collector)
	if client.session, err = c.open(l, client); err != nil {
		return nil, err
	}
	if err := c.requests.begin(client.session, l.user); err != nil {
		client.session.Close()
		return nil, err
	}
	defer c.requests.end(client.session)
	defer client.session.Close()
	defer context.AfterFunc(r.Context(), client.session.Terminate)()

	started := time.Now()
	if err := client.session.Run(request.SQL); err != nil {
		client.Error = messageOf("ERROR", err, request.SQL)
	} else if client.session.Status() != query.Idle {
		client.Error = messageOf("ERROR", sqlerr.New(sqlerr.ActiveSQLTransaction, "the open transaction was rolled back").
			WithHint("Each run is a session of its own. Send BEGIN and COMMIT together."), "")
	}
	client.Milliseconds = time.Since(started).Seconds() * 1000
	return client, nil
}

// requests knows the sessions that are running SQL, and their users.
type requests struct {
	mutex   sync.Mutex
	users   map[*query.Session]string
	closed  bool
	running sync.WaitGroup
}

func (q *requests) begin(session *query.Session, user string) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	held := 0
	for _, other := range q.users {
		if other == user {
			held++
		}
	}
	switch {
	case q.closed:
		return query.ErrTerminated
	case held >= maxRequestsOfRole || len(q.users) >= maxRequests:
		return sqlerr.New(sqlerr.TooManyConnections, "the console is running too many requests")
	case q.users == nil:
		q.users = map[*query.Session]string{}
	}
	q.users[session] = user
	q.running.Add(1)
	return nil
}

func (q *requests) end(session *query.Session) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	delete(q.users, session)
	q.running.Done()
}

func (q *requests) close() {
	q.mutex.Lock()
	q.closed = true
	for session := range q.users {
		session.Terminate()
	}
	q.mutex.Unlock()
	q.running.Wait()
}
