package rows

import (
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
)

// PostgreSQL leaves a large value out of an update that does not change it. For vectors and most arrays Debezium has no
// placeholder, and sends null.

func doubtfulColumns(table *catalog.Table) (columns []int, _ error) {
	identity, given := table.Options[format.ReplicaIdentityOption]
	if strings.EqualFold(identity, "full") || len(table.Key) == 0 && !given {
		return nil, nil
	} else if given && !strings.EqualFold(identity, "default") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", format.ReplicaIdentityOption, identity).
			WithHint("The choices are default and full.")
	}
	for i, c := range table.Columns {
		if c.Type.Is(types.Vector) || c.Type.IsArray && (c.Type.Kind == types.Int2 || assign.PlaceholderFor(c.Type, assign.BinaryBase64) == nil) {
			columns = append(columns, i)
		}
	}
	return columns, nil
}

// NoteDoubts marks the nulls of the update just appended that may stand for unchanged values. An event that has a
// column's earlier value would have had the later one too.
func (s *Stream) NoteDoubts(dst *format.Changes, before, after Object) {
	for _, i := range s.doubtful {
		if s.Keyed() && after.Tokens[i].Kind == wire.Null && (before.Tokens == nil || before.Tokens[i].Kind <= wire.Null) {
			dst.Gaps = append(dst.Gaps, format.Gap{Row: dst.Rows.Rows - 1, Column: i, Fill: format.Doubtful})
		}
	}
}
