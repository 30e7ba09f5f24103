package system

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// Rows collects the rows of a system table. These describe things, and so are few enough to add one at a time.
type Rows struct {
	batch     *column.Batch
	constants map[int]string
	varying   []*column.Vector
	err       error
}

func newRows(e *entry) *Rows {
	r := &Rows{batch: column.NewBatch(e.table.Types()), constants: e.constants}
	for i, v := range r.batch.Columns {
		if _, isConstant := e.constants[i]; !isConstant {
			r.varying = append(r.varying, v)
		}
	}
	return r
}

// Add appends a row, given a value for each column that was declared without one. A value is a bool, an integer, a
// float, a time.Time, a time.Duration, a slice of values, or a string in the text form of the column's type. Nil, a nil
// slice and the zero time are NULL. A value that does not fit fails the statement.
func (r *Rows) Add(values ...any) {
	if len(values) != len(r.varying) {
		r.err = fmt.Errorf("a row has %d values for %d columns", len(values), len(r.varying))
		return
	}
	for i, value := range values {
		r.err = cmp.Or(r.err, Append(r.varying[i], value))
	}
	r.batch.Rows++
}

func (r *Rows) finish() (*column.Batch, error) {
	firstRow := make([]uint32, r.batch.Rows)
	for i, text := range r.constants {
		constant := column.New(r.batch.Columns[i].Type)
		if text == "NULL" {
			constant.AppendNull()
		} else if err := codec.ParseText(constant, text, time.UTC); err != nil {
			return nil, err
		}
		r.batch.Columns[i].AppendRows(constant, firstRow)
	}
	return r.batch, r.err
}

// Append adds one value, of a form that Rows.Add takes, to a vector.
func Append(v *column.Vector, value any) error {
	switch value := value.(type) {
	case nil:
		v.AppendNull()
		return nil
	case time.Time:
		if value.IsZero() {
			return Append(v, nil)
		}
		return Append(v, value.UTC().Format("2006-01-02 15:04:05.999999Z07"))
	case time.Duration:
		return Append(v, fmt.Sprintf("%d microseconds", value.Microseconds()))
	case string:
		return codec.ParseText(v, value, time.UTC)
	}
	switch reflected := reflect.ValueOf(value); {
	case reflected.Kind() == reflect.Slice && v.Type.IsArray:
		return appendList(v, reflected)
	case reflected.Kind() == reflect.Bool && v.Type.Is(types.Bool):
		column.Append(v, reflected.Bool())
	case reflected.CanUint() && v.Type.Is(types.OID):
		column.Append(v, int64(reflected.Uint()))
	default:
		return Append(v, fmt.Sprint(value))
	}
	return nil
}

func appendList(v *column.Vector, list reflect.Value) error {
	if list.IsNil() {
		return Append(v, nil)
	}
	for i := range list.Len() {
		if err := Append(v.Elems, list.Index(i).Interface()); err != nil {
			return err
		}
	}
	v.EndList()
	return nil
}
