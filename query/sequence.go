package query

import (
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/object"
)

// The functions on the sequences of serial and identity columns. What they do is never rolled back.

func init() {
	function.Register("nextval(regclass) int8 volatile", nextValues)
	function.Register("setval(regclass, int8, bool = true) int8 volatile", function.Rows(setValue))
	function.Register("currval(regclass) int8 volatile", function.Rows(func(out *column.Vector, r *function.Row) error {
		sc, q, err := sequenceOf(r.Env, function.Arg[int64](r, 0), "")
		if err != nil {
			return err
		}
		return sc.session.drawn.appendTo(out, q)
	}))
	function.Register("lastval() int8 volatile", function.Rows(func(out *column.Vector, r *function.Row) error {
		sc, err := scopeOf(r.Env)
		if err != nil {
			return err
		}
		return sc.session.drawn.appendTo(out, nil)
	}))
}

func scopeOf(env *function.Env) (*Scope, error) {
	if sc, ok := env.Session.(*Scope); ok {
		return sc, nil
	}
	return nil, sqlerr.Unsupported("using a sequence outside a session")
}

// sequenceOf finds a sequence by its OID, for a command that changes it if one is named.
func sequenceOf(env *function.Env, oid int64, command string) (*Scope, *catalog.Sequence, error) {
	sc, err := scopeOf(env)
	if err != nil {
		return nil, nil, err
	}
	switch r := object.Find[object.Relation](sc.session.engine.directory(sc.version.Catalog()), oid); {
	case r == nil:
		return nil, nil, sqlerr.New(sqlerr.UndefinedTable, "relation with OID %d does not exist", oid)
	case r.Numbered == nil:
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a sequence", r.Name)
	case !sc.mayDraw(r.Table, r.Numbered.Sequence, command):
		return nil, nil, r.Numbered.Sequence.Object(r.Table).Denied()
	case command != "":
		return sc, r.Numbered.Sequence, sc.writable(command)
	default:
		return sc, r.Numbered.Sequence, nil
	}
}

// mayDraw reports whether the statement may run a command on a sequence. Whoever may fill an identity column may
// draw its values.
func (sc *Scope) mayDraw(table *catalog.Table, q *catalog.Sequence, command string) bool {
	wanted := map[string]catalog.Privileges{"": catalog.Usage | catalog.Select, "nextval()": catalog.Usage | catalog.Update, "setval()": catalog.Update}
	onTable, _ := sc.Access().Held(sc.User(), table.Object(), catalog.AnyColumn)
	fills := command == "nextval()" && (q.Generation == catalog.Always || q.Generation == catalog.ByDefault) && onTable&(catalog.Insert|catalog.Update) != 0
	return fills || sc.Access().Has(sc.User(), q.Object(table), wanted[command])
}

// nextValues draws a whole batch of values at once if they are of one sequence.
func nextValues(f *function.Function) function.Kernel {
	draw := func(env *function.Env, oid int64, out *column.Vector, n int) error {
		sc, q, err := sequenceOf(env, oid, "nextval()")
		if err != nil {
			return err
		}
		values := column.Extend[int64](out, n)
		if err := sc.session.engine.options.Store.NextValues(env.Context, q, values); err != nil {
			return err
		}
		sc.session.drawn.note(q, values[n-1], true)
		return nil
	}
	out, byRow := column.New(f.Result), function.Rows(func(out *column.Vector, r *function.Row) error {
		return draw(r.Env, function.Arg[int64](r, 0), out, 1)
	})(f)
	return func(env *function.Env, args []*column.Vector, n int) (*column.Vector, error) {
		if args[0].Len() > 1 || args[0].IsNull(0) {
			return byRow(env, args, n)
		}
		out.Reset()
		return out, draw(env, column.Values[int64](args[0])[0], out, n)
	}
}

func setValue(out *column.Vector, r *function.Row) error {
	sc, q, err := sequenceOf(r.Env, function.Arg[int64](r, 0), "setval()")
	if err != nil {
		return err
	}
	value, used := function.Arg[int64](r, 1), function.Arg[bool](r, 2)
	if err := sc.session.engine.options.Store.SetValue(r.Env.Context, q, value, used); err != nil {
		return err
	}
	if used {
		sc.session.drawn.note(q, value, false)
	}
	column.Append(out, value)
	return nil
}

// drawnValues has the last value that a session took of each sequence. A statement's goroutines share it.
type drawnValues struct {
	mutex  sync.Mutex
	values map[catalog.ID]int64
	// latest is the sequence of the last nextval.
	latest catalog.ID
}

func (d *drawnValues) note(q *catalog.Sequence, value int64, latest bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.values == nil {
		d.values = map[catalog.ID]int64{}
	}
	if d.values[q.ID] = value; latest {
		d.latest = q.ID
	}
}

// appendTo appends the value of a sequence, or for nil that of the latest.
func (d *drawnValues) appendTo(out *column.Vector, q *catalog.Sequence) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	id, what := d.latest, "lastval"
	if q != nil {
		id, what = q.ID, `currval of sequence "`+q.Name+`"`
	}
	value, drawn := d.values[id]
	if !drawn {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s is not yet defined in this session", what)
	}
	column.Append(out, value)
	return nil
}

func (d *drawnValues) forget() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.values = nil
}
