package debezium

// A connector that is stopped before it has stored an offset takes its snapshot again. With a key, the rows replace
// themselves. With none they would be there twice, so the snapshot's first row empties the table.

import (
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
)

func snapshotsReplace(table *catalog.Table) (bool, error) {
	switch choice, given := table.Options[format.SnapshotsOption]; {
	case !given:
		return len(table.Key) == 0, nil
	case strings.EqualFold(choice, "replace"):
		return true, nil
	case strings.EqualFold(choice, "append"):
		return false, nil
	default:
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", format.SnapshotsOption, choice).
			WithHint("The choices are replace and append.")
	}
}

// beginsSnapshot reads source.snapshot. The only row of a table is marked as its last, and not as its first.
func beginsSnapshot(mark wire.Value) bool {
	return string(mark.Content()) == "first" || string(mark.Content()) == "first_in_data_collection"
}
