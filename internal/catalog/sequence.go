package catalog

// Generation says how a column uses its sequence.
type Generation string

// The generations. Those of an identity column are spelt as in SQL.
const (
	Always    Generation = "ALWAYS"     // an identity column that takes no other values
	ByDefault Generation = "BY DEFAULT" // an identity column that does
	Serial    Generation = "serial"     // the next value is the column's default
	Unused    Generation = "unused"     // the column was serial, until its default was changed
)

// Sequence numbers the rows of the column that owns it. It never changes once it is in a Catalog.
type Sequence struct {
	ID         ID         `json:"id"`
	Name       string     `json:"name"`
	Generation Generation `json:"generation"`
	// Counter names the store's record of the values handed out. A restart takes a new one, and so can be rolled back.
	Counter   ID    `json:"counter"`
	Start     int64 `json:"start"`
	Increment int64 `json:"increment"`
	Min       int64 `json:"min"`
	Max       int64 `json:"max"`
}

// Generation returns how the column uses its sequence, which is Unused if it has none.
func (c Column) Generation() Generation {
	if c.Sequence == nil {
		return Unused
	}
	return c.Sequence.Generation
}

// IsIdentity reports whether the column is GENERATED AS IDENTITY.
func (c Column) IsIdentity() bool { return c.Generation() == Always || c.Generation() == ByDefault }

// HasDefault reports whether the column has a DEFAULT, which a serial one does and an identity column does not.
func (c Column) HasDefault() bool { return c.Default != "" || c.Generation() == Serial }

// Sequences returns those that the table's columns own.
func (t *Table) Sequences() (sequences []*Sequence) {
	for _, c := range t.Columns {
		if c.Sequence != nil {
			sequences = append(sequences, c.Sequence)
		}
	}
	return sequences
}
