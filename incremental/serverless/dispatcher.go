package serverless

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// sweepEvery is how often files are looked for that a killed worker left, or that could not be deleted.
	sweepEvery = time.Minute
	// lastSweep is the time that a closing dispatcher has to delete its files.
	lastSweep = 3 * time.Second
	// longJob is the age from which a job counts against its worker.
	longJob = time.Second
	// retryEvery is how often the brokers are asked while they list no worker, or do not answer.
	retryEvery = 100 * time.Millisecond
)

// Dispatcher has workers run the jobs of one data directory. It is safe for concurrent use.
type Dispatcher struct {
	options Options
	owner   string
	// patience is how long there may be no worker, or no news of a job.
	patience time.Duration
	confirm  func(context.Context) error

	// connecting holds a token while board is read or changed.
	connecting chan struct{}
	board      *changelog.JobBoard // nil until it is needed

	mutex sync.Mutex
	// wanted has the jobs whose files must stay, by name.
	wanted map[string]*flight

	dirty    chan struct{}
	stop     context.CancelFunc
	sweeping sync.WaitGroup
}

// NewDispatcher withdraws the jobs that an earlier dispatcher of the same owner left. It connects to Kafka only once
// there is a job, and deletes files only while confirm says that no other process has taken over as the owner.
func NewDispatcher(options Options, owner string, patience time.Duration, confirm func(context.Context) error) *Dispatcher {
	ctx, stop := context.WithCancel(context.Background())
	d := &Dispatcher{
		options: options, owner: owner, patience: patience, confirm: confirm, stop: stop,
		connecting: make(chan struct{}, 1), wanted: map[string]*flight{}, dirty: make(chan struct{}, 1),
	}
	d.sweeping.Go(func() {
		for ticks := time.Tick(sweepEvery); ctx.Err() == nil; {
			d.sweep(ctx)
			select {
			case <-ticks:
			case <-d.dirty:
			case <-ctx.Done():
			}
		}
	})
	return d
}

// Close deletes the files that are left. Every job must have ended.
func (d *Dispatcher) Close() {
	d.stop()
	d.sweeping.Wait()
	ctx, stop := context.WithTimeout(context.Background(), lastSweep)
	defer stop()
	d.sweep(ctx)
	if d.board != nil {
		d.board.Close()
	}
}

// Patience returns how long there may be no worker, or no news of a job.
func (d *Dispatcher) Patience() time.Duration { return d.patience }

func (d *Dispatcher) sweepSoon() {
	select {
	case d.dirty <- struct{}{}:
	default:
	}
}

// sweep deletes the files of the jobs that are not wanted.
func (d *Dispatcher) sweep(ctx context.Context) {
	objects := d.options.Shared.Objects
	files, err := objects.List(ctx, d.options.Shared.Join(jobsFolder, d.owner), false)
	if files = slices.DeleteFunc(files, d.wants); err == nil && len(files) > 0 {
		err = d.confirm(ctx)
	}
	for i := 0; i < len(files) && err == nil; i++ {
		err = objects.Delete(ctx, files[i].Location)
	}
	if err != nil && ctx.Err() == nil {
		d.options.Logger.Warn("the files of finished jobs cannot be deleted yet", zap.Error(err))
	}
}

func (d *Dispatcher) wants(file objstore.Object) bool {
	job, _, _ := strings.Cut(path.Base(file.Location), ".")
	d.mutex.Lock()
	defer d.mutex.Unlock()
	// In a folder, a file is hidden while it is being written.
	return d.wanted[job] != nil || job == "" && len(d.wanted) > 0 && time.Since(file.Modified) < time.Hour
}

func (d *Dispatcher) flightOf(job string) *flight {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.wanted[job]
}

func (d *Dispatcher) hear(message []byte) {
	var n news
	if !d.options.open(newsPurpose, message, &n) {
		return
	}
	if f := d.flightOf(n.Job); f != nil {
		f.hear(n)
	} else if n.Owner == d.owner && n.State != queued && n.State != running {
		d.sweepSoon()
	}
}

// withBoard uses the brokers, for no longer than the dispatcher's patience.
func (d *Dispatcher) withBoard(ctx context.Context, use func(context.Context, *changelog.JobBoard) error) error {
	ctx, stop := context.WithTimeout(ctx, d.patience)
	defer stop()
	board, err := d.connect(ctx)
	if err == nil {
		err = use(ctx, board)
	}
	if err != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "cannot reach the workers through Kafka at %s: %v", strings.Join(d.options.Kafka.Brokers, ","), err)
	}
	return nil
}

func (d *Dispatcher) connect(ctx context.Context) (_ *changelog.JobBoard, err error) {
	select {
	case d.connecting <- struct{}{}:
		defer func() { <-d.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d.board == nil {
		d.board, err = changelog.OpenJobBoard(ctx, d.options.Kafka, d.options.Prefix, d.hear)
	}
	return d.board, err
}

// disconnect has the next job connect afresh, which topics that were deleted and made again call for.
func (d *Dispatcher) disconnect() {
	d.connecting <- struct{}{}
	defer func() { <-d.connecting }()
	if d.board != nil {
		d.board.Close()
		d.board = nil
	}
}

// members returns at least one worker.
func (d *Dispatcher) members(ctx context.Context) (members []changelog.Member, err error) {
	err = d.withBoard(ctx, func(ctx context.Context, board *changelog.JobBoard) (err error) {
		members, err = board.Members(ctx)
		return err
	})
	if err == nil && len(members) == 0 {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no worker is running").
			WithHint("Start `tarn worker` with this daemon's brokers, shared location and topic prefix, or set computing_resource to 'local'.")
	}
	return members, err
}

// Workers returns how many workers there are. While there are none it waits, and then fails.
func (d *Dispatcher) Workers(ctx context.Context) (int, error) {
	for start := time.Now(); ; {
		members, err := d.members(ctx)
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		} else if err == nil || time.Since(start) >= d.patience {
			return len(members), err
		}
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
		}
	}
}

// post sends a job to a worker.
func (d *Dispatcher) post(ctx context.Context, f *flight) error {
	members, err := d.members(ctx)
	if err != nil {
		return err
	}
	return d.withBoard(ctx, func(ctx context.Context, board *changelog.JobBoard) error {
		return board.Post(ctx, d.choosePartition(f, members, board.Partitions()), d.options.Shared.Seal(postingPurpose, marshal(f.posting)))
	})
}

// choosePartition returns one of the worker with the fewest long jobs. Among equals, jobs with the same affinity and share go to
// the same worker, which has their inputs at hand.
func (d *Dispatcher) choosePartition(f *flight, members []changelog.Member, partitions int) int32 {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	members = slices.DeleteFunc(members, func(m changelog.Member) bool { return len(m.Partitions) == 0 })
	if len(members) == 0 {
		return int32(xxh3.HashString(f.Job) % uint64(partitions))
	}
	load := map[string]int{}
	for _, other := range d.wanted {
		if other != f && (other.job.Long || time.Since(other.start) > longJob) {
			load[other.member]++
		}
	}
	slices.SortFunc(members, func(a, b changelog.Member) int {
		return cmp.Compare(xxh3.HashStringSeed(a.ID, f.job.Affinity), xxh3.HashStringSeed(b.ID, f.job.Affinity))
	})
	first := f.job.Share % len(members)
	chosen := slices.MinFunc(slices.Concat(members[first:], members[:first]), func(a, b changelog.Member) int { return load[a.ID] - load[b.ID] })
	f.member = chosen.ID
	return chosen.Partitions[0]
}
