package incremental

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// The values of computing_resource.
const resourceLocal, resourceServerless = "local", "serverless"

// The options that size the jobs of a serverless refresh.
const (
	optionCores   = tuningPrefix + "experimental_serverless_computing_required_cores"
	optionMemory  = "serverless_memory"
	optionJobRows = "serverless_rows_per_job"

	mostCores   = 1 << 16
	leastMemory = 16 << 20
)

// resources says where a table's refreshes run, and with what.
type resources struct {
	serverless bool
	// cores and memory are set aside for each job, unless they are 0.
	cores  int
	memory int64
	// jobRows is the fewest rows of its input that each job of a split rebuild has.
	jobRows int64
}

var defaultResources = resources{jobRows: 1_000_000}

var errNoWorkers = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s '%s' needs a shared location and Kafka", optionResource, resourceServerless).
	WithHint("Start the daemon and each `tarn worker` with --shared and --brokers, or set %s to '%s'.", optionResource, resourceLocal)

// with returns the resources as some options change them.
func (r resources) with(options map[string]string) (_ resources, err error) {
	if text, given := options[optionResource]; given {
		r.serverless = text == resourceServerless
	}
	if text, given := options[optionCores]; given {
		if r.cores, err = strconv.Atoi(text); err != nil || r.cores < 0 || r.cores > mostCores {
			return r, invalidOption(optionCores, text, "It is a number of cores, or 0 to share all of a worker's.")
		}
	}
	if text, given := options[optionMemory]; given {
		bytes, err := humanize.ParseBytes(text)
		if r.memory = int64(bytes); err != nil || bytes > math.MaxInt64 || bytes != 0 && bytes < leastMemory {
			return r, invalidOption(optionMemory, text, "It is a size of at least 16MiB, or 0 to share all of a worker's memory.")
		}
	}
	if text, given := options[optionJobRows]; given {
		if r.jobRows, err = strconv.ParseInt(text, 10, 64); err != nil || r.jobRows < 1 {
			return r, invalidOption(optionJobRows, text, "It is a positive number of rows.")
		}
	}
	return r, nil
}

// resourcesFor returns those of the table, as a REFRESH overrides them.
func (v *view) resourcesFor(t task) resources {
	r, _ := v.resources.with(t.placement) // newRequest has checked them
	return r
}

func (s step) onWorkers() bool { return s.resourcesFor(s.task).serverless }

// checkImmediates refuses a definition by which every commit to some table would have to wait for a worker.
func (e *Engine) checkImmediates(txn *mirror.Txn, defined catalog.ID) error {
	views := e.views.of(txn.View().Catalog())
	for _, id := range append([]catalog.ID{defined}, views.immediatesDownstream(defined)...) {
		if known := views.byID[id]; known == nil || !known.immediate {
			continue
		}
		lineage, _ := views.lineage(true, id) // What does not compile is reported by its refreshes.
		for _, v := range lineage {
			if v.resources.serverless {
				return sqlerr.Unsupported("zero freshness for %q while %q is serverless", views.byID[id].table.Name, v.table.Name).
					WithDetail("A table with zero freshness is refreshed within each commit, and so is every dynamic table that it reads.").
					WithHint("Give it a freshness such as '1 second', or 'upstream'.")
			}
		}
	}
	return nil
}
