package query

import (
	"strings"
	"sync"
	"sync/atomic"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/settings"
)

// transactionModes are the settings that BEGIN and SET TRANSACTION give.
var transactionModes = []string{"transaction_isolation", "transaction_read_only", "transaction_deferrable"}

// settingsState is the settings in force, and those that would outlast a commit.
type settingsState struct{ now, lasting *settings.Values }

// sessionSettings makes settings transactional. It is safe for concurrent use, since set_config runs on
// whichever goroutine evaluates it.
type sessionSettings struct {
	now atomic.Pointer[settings.Values]

	mutex                       sync.Mutex
	initial, committed, lasting *settings.Values
}

func (s *sessionSettings) start(values *settings.Values) {
	s.initial, s.committed, s.lasting = values, values, values
	s.now.Store(values)
}

func (s *sessionSettings) current() *settings.Values { return s.now.Load() }

func (s *sessionSettings) save() settingsState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return settingsState{s.current(), s.lasting}
}

func (s *sessionSettings) restore(state settingsState) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.now.Store(state.now)
	s.lasting = state.lasting
}

// commit and rollback are called when no query is running.
func (s *sessionSettings) commit() {
	s.committed = s.lasting
	s.now.Store(s.lasting)
}

func (s *sessionSettings) rollback() { s.restore(settingsState{s.committed, s.committed}) }

// set changes a setting, or resets it if value is nil. Queried says that the transaction has its snapshot.
func (s *Session) set(name string, value *string, local, queried bool) error {
	initial := s.settings.initial
	return s.settings.set(name, local, queried, func(values *settings.Values) (*settings.Values, error) {
		switch identity := settings.IsIdentity(name); {
		case identity && value != nil:
			return s.assume(s.objects().Catalog.Access(), values, strings.ToLower(name), *value)
		case strings.EqualFold(name, "role") && values.SessionUser != initial.SessionUser:
			return values.As(values.SessionUser, settings.Identity{}), nil
		case identity:
			return values.As(initial.SessionUser, initial.Role), nil
		case value == nil:
			return values.Reset(name, initial)
		}
		return values.With(name, *value)
	})
}

func (s *sessionSettings) set(name string, local, queried bool, change func(*settings.Values) (*settings.Values, error)) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before := s.current()
	now, err := change(before)
	if err != nil {
		return err
	}
	if setting := settings.Find(name); setting != nil && setting.OfTransaction {
		if local = true; queried {
			err = checkLateMode(before, now)
		}
	} else if strings.HasPrefix(strings.ToLower(name), "default_transaction_") {
		now, err = withModes(now, before)
	}
	if err == nil && !local {
		s.lasting, err = change(s.lasting)
	}
	if err == nil {
		s.now.Store(now)
	}
	return err
}

// checkLateMode refuses the changes that must come before a transaction's first query.
func checkLateMode(before, after *settings.Values) error {
	was, _ := before.Get("transaction_isolation")
	is, _ := after.Get("transaction_isolation")
	switch {
	case was != is:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	case before.ReadOnly && !after.ReadOnly:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "transaction read-write mode must be set before any query")
	}
	return nil
}

// withModes returns values with the transaction modes of from.
func withModes(values, from *settings.Values) (*settings.Values, error) {
	for _, name := range transactionModes {
		mode, err := from.Get(name)
		if err != nil {
			return nil, err
		}
		if values, err = values.With(name, mode); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// keepModes gives the transaction the modes of from.
func (s *sessionSettings) keepModes(from *settings.Values) error {
	state := s.save()
	now, err := withModes(state.now, from)
	if err == nil {
		s.restore(settingsState{now, state.lasting})
	}
	return err
}

// resetAll returns to the session's first settings, but for the modes of the transaction and the roles of keep.
func (s *sessionSettings) resetAll(keep settingsState) error {
	before := s.current()
	s.restore(settingsState{s.initial.As(keep.now.SessionUser, keep.now.Role), s.initial.As(keep.lasting.SessionUser, keep.lasting.Role)})
	return s.keepModes(before)
}

// setModes sets the modes of this transaction or, with the prefix default_, of later ones.
func (s *Session) setModes(prefix string, modes []*pg.Node) error {
	for _, node := range modes {
		mode := node.GetDefElem()
		value := settings.ConstantText(mode.Arg.GetAConst())
		if err := s.set(prefix+mode.Defname, &value, false, s.tx.store != nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) set(stmt *pg.VariableSetStmt) (Tag, error) {
	s, tag := c.session, Tag{Command: "SET"}
	if !s.tx.block && !c.among && stmt.Name == "TRANSACTION" {
		s.warn(needsBlock("SET TRANSACTION"))
	} else if !s.tx.block && !c.among && stmt.IsLocal {
		s.warn(needsBlock("SET LOCAL"))
	}
	var value *string
	switch stmt.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL:
		return Tag{Command: "RESET"}, s.settings.resetAll(s.settings.save())
	case pg.VariableSetKind_VAR_SET_MULTI:
		if stmt.Name == "TRANSACTION" {
			return tag, s.setModes("", stmt.Args)
		}
		if stmt.Name == "SESSION CHARACTERISTICS" && !stmt.IsLocal {
			return tag, s.setModes("default_", stmt.Args)
		}
		return Tag{}, sqlerr.Unsupported("SET %s", stmt.Name)
	case pg.VariableSetKind_VAR_RESET:
		tag.Command = "RESET"
	case pg.VariableSetKind_VAR_SET_CURRENT:
		text, err := c.settings.Get(stmt.Name)
		if value = &text; err != nil {
			return Tag{}, err
		}
	case pg.VariableSetKind_VAR_SET_VALUE:
		text, err := settings.TextOf(stmt.Name, stmt.Args)
		if value = &text; err != nil {
			return Tag{}, err
		}
	}
	return tag, s.set(stmt.Name, value, stmt.IsLocal, s.tx.store != nil)
}

func (s *Session) showFields(name string) ([]Field, error) {
	if name == "all" {
		return textFields("name", "setting", "description"), nil
	}
	if setting := settings.Find(name); setting != nil {
		name = setting.Name
	}
	_, err := s.Settings().Get(name)
	return textFields(name), err
}

func (c *call) show(stmt *pg.VariableShowStmt) (Tag, error) {
	fields, err := c.session.showFields(stmt.Name)
	if err != nil {
		return Tag{}, err
	}
	if stmt.Name != "all" {
		value, _ := c.settings.Get(stmt.Name)
		return Tag{Command: "SHOW"}, c.emitText(fields, []string{value})
	}
	var names, values, descriptions []string
	for setting := range settings.All() {
		value, _ := c.settings.Get(setting.Name)
		names, values, descriptions = append(names, setting.Name), append(values, value), append(descriptions, setting.Description)
	}
	return Tag{Command: "SHOW"}, c.emitText(fields, names, values, descriptions)
}

// discard has nothing to do for PLANS, which look after themselves.
func (c *call) discard(stmt *pg.DiscardStmt) (Tag, error) {
	s, tag := c.session, Tag{Command: strings.ReplaceAll(stmt.Target.String(), "_", " ")}
	if stmt.Target == pg.DiscardMode_DISCARD_SEQUENCES {
		s.drawn.forget()
	}
	if stmt.Target == pg.DiscardMode_DISCARD_TEMP {
		return tag, c.discardTemporary()
	}
	if stmt.Target != pg.DiscardMode_DISCARD_ALL {
		return tag, nil
	}
	if s.tx.block || c.among {
		return Tag{}, refusedInBlock(tag.Command)
	}
	if err := c.discardTemporary(); err != nil {
		return Tag{}, err
	}
	s.closePortals(func(p *Portal) bool { return p != c.portal })
	s.closeAllPrepared()
	s.drawn.forget()
	return tag, s.settings.resetAll(settingsState{s.settings.initial, s.settings.initial})
}
