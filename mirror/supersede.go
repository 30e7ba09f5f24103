package mirror

import "github.com/tarndb/tarn/internal/catalog"

// Supersede starts a dependent table afresh: it no longer follows any source. At commit, its rows, progress and pins,
// and those of the tables that it owns, replace whatever other transactions have made of them since this one began. So
// a long rebuild does not lose to the refreshes that go on meanwhile. It still conflicts with a new definition.
func (t *Txn) Supersede(dependent catalog.ID) {
	t.handIn()
	if _, ok := t.stateOf(dependent); !ok {
		return
	}
	for _, stored := range t.version.tables {
		state := stored.tableState
		if def := state.snapshot.def; def.ID == dependent || def.Owner == dependent {
			state.supersedeStamp = t.store.lastSerial.Add(1)
		} else if state.pinOf(dependent) == nil {
			continue
		}
		state.dropPin(dependent)
		t.put(state)
	}
}

func (m *tableMerge) superseded() bool { return m.ours.supersedeStamp != m.base.supersedeStamp }

// supersede keeps nothing of theirs but the pins that we have not moved.
func (m *tableMerge) supersede(moved []pin) error {
	before, theirs := m.base.snapshot.def, m.theirs.snapshot
	if !sameShape(before, theirs.def) || before.Query != theirs.def.Query {
		return ddlConflict(before.Name)
	}
	def, pins := m.result.snapshot.def, m.result.pins
	m.result = m.ours
	m.result.snapshot, m.result.pins = carry(m.ours.snapshot, theirs.parts).under(def), pins
	for _, p := range moved {
		m.result.setPin(p.dependent, carry(p.snapshot, theirs.parts))
	}
	return nil
}

// takePins gives a dependent exactly the pins that it has in another version.
func (v *Version) takePins(dependent catalog.ID, from *Version) {
	for _, t := range v.tables {
		state, source := t.tableState, from.state(t.id())
		switch wanted := source.pinOf(dependent); wanted {
		case state.pinOf(dependent):
			continue
		case nil:
			state.dropPin(dependent)
		default:
			state.setPin(dependent, carry(wanted, state.snapshot.parts))
		}
		v.put(state)
	}
}
