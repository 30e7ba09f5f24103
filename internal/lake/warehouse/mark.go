package warehouse

import (
	"bytes"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/lake"
)

// The hidden columns with which a copy of a lake table addresses its rows there: UnitID of the unit's name, and the
// row's locator.
const (
	UnitColumn    = "lake_unit"
	LocatorColumn = "lake_row"
)

// UnitID returns the number that stands for a unit's name. View.Units refuses two names with the same one.
func UnitID(name string) int64 { return int64(xxh3.HashString(name)) }

// Mark is the progress of a copy of a lake table: the snapshot that it equals. Marks compare with ==.
type Mark struct {
	Ref      lake.Ref `json:"snapshot"`
	Identity string   `json:"identity"`
}

// Marshal returns the mark as it is stored.
func (m Mark) Marshal() []byte {
	data, _ := json.Marshal(m) // numbers and strings cannot fail
	return data
}

// ParseMark reads the mark with which a copy's progress starts, and returns false if the copy has not been filled.
func ParseMark(progress []byte) (m Mark, filled bool) {
	err := json.NewDecoder(bytes.NewReader(progress)).Decode(&m)
	return m, err == nil
}
