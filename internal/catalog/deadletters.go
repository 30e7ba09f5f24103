package catalog

// DeadLetters is the kind of table that holds what its Owner, a source table or a mirror, could not take in.
const DeadLetters Kind = "dead letters"

// DeadLettersOf returns the table of dead letters that a table owns, or nil.
func (c *Catalog) DeadLettersOf(owner ID) *Table {
	for _, t := range c.tables {
		if t.Kind == DeadLetters && t.Owner == owner {
			return t
		}
	}
	return nil
}
