package serverless

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/shared"
)

const owner = "owner"

// rig is a broker, a shared folder and a dispatcher.
type rig struct {
	*testing.T
	*Dispatcher
}

func newRig(t *testing.T, patience time.Duration) rig {
	t.Parallel()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(broker.Close)
	options := Options{Kafka: changelog.Config{Brokers: broker.ListenAddrs()}, Prefix: "t.", Shared: newLocation(t), Logger: zap.NewNop()}
	d := NewDispatcher(options, owner, patience, func(context.Context) error { return nil })
	t.Cleanup(d.Close)
	return rig{t, d}
}

func newLocation(t *testing.T) *shared.Location {
	location, err := shared.Open(t.TempDir(), objstore.Options{}, "a key for these tests")
	must(t, err)
	return location
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r rig) startWorker(name string, options Options, handle Handler) {
	var running sync.WaitGroup
	ready := make(chan struct{})
	running.Go(func() { NewWorker(options, name, nil, handle).Run(r.Context(), func() { close(ready) }) })
	r.Cleanup(running.Wait)
	<-ready
}

func echo(_ context.Context, a *Assignment) ([][]byte, error) { return a.Input, nil }

// run returns a job's output.
func (r rig) run(input string) (output string, err error) {
	err = r.Dispatcher.Run(r.Context(), Job{Input: [][]byte{[]byte(input)}, Watch: func(Status) {}}, func(result Result) error {
		output += string(result.Output[0])
		return nil
	})
	return output, err
}

// dieOnJobs plays workers that each begin a job and are heard of no more, as many times as there are lives.
func (r rig) dieOnJobs(lives int) (dead <-chan struct{}) {
	joined, done := make(chan struct{}), make(chan struct{})
	taker, err := changelog.JoinWorkers(r.Context(), r.options.Kafka, r.options.Prefix, "doomed", sync.OnceFunc(func() { close(joined) }))
	must(r.T, err)
	ctx, die := context.WithCancel(r.Context())
	go func() {
		defer close(done)
		defer taker.Close()
		_ = taker.Take(ctx, func(message []byte) {
			var p posting
			if !r.options.open(postingPurpose, message, &p) {
				die()
				return
			}
			began := news{Owner: owner, Job: p.Job, Run: strings.Repeat("r", lives), Worker: "doomed", State: running}
			_ = taker.Tell(ctx, r.options.Shared.Seal(newsPurpose, marshal(began)))
			if lives--; lives == 0 {
				// By the time that this comes, the job's offset is committed, and Kafka will give it to no other worker.
				_ = r.withBoard(ctx, func(ctx context.Context, board *changelog.JobBoard) error { return board.Post(ctx, 0, []byte("die")) })
			}
		})
	}()
	r.Cleanup(func() { <-done })
	<-joined
	return done
}

func TestTheJobOfASilentWorkerGoesToAnother(t *testing.T) {
	r := newRig(t, time.Second)
	dead := r.dieOnJobs(1)
	var starting sync.WaitGroup
	defer starting.Wait()
	starting.Go(func() {
		<-dead
		r.startWorker("heir", r.options, echo)
	})
	start := time.Now()
	if output, err := r.run("once"); output != "once" || err != nil || time.Since(start) < r.patience {
		t.Fatalf("got %q, %v after %s", output, err, time.Since(start))
	}
}

func TestAJobThatKillsItsWorkersFails(t *testing.T) {
	r := newRig(t, 300*time.Millisecond)
	r.dieOnJobs(100)
	if _, err := r.run("poison"); !sqlerr.Is(err, sqlerr.ConnectionFailure) || !strings.Contains(err.Error(), "4 workers have fallen silent") {
		t.Fatal(err)
	}
}

func TestAJobOutlastsRebalancesAndItsWorkersExpulsion(t *testing.T) {
	r := newRig(t, 2*time.Second)
	var runs atomic.Int32
	began, finish := make(chan struct{}, 10), make(chan struct{})
	slow := func(ctx context.Context, a *Assignment) ([][]byte, error) {
		runs.Add(1)
		began <- struct{}{}
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return a.Input, nil
	}
	r.startWorker("first", r.options, slow)
	ended := make(chan error, 1)
	go func() {
		_, err := r.run("long")
		ended <- err
	}()
	<-began
	outlasted := time.After(r.patience + r.patience/4)
	r.startWorker("second", r.options, slow)

	// To the worker, being removed is the same as a session that has timed out.
	members, err := r.members(t.Context())
	must(t, err)
	client, err := r.options.Kafka.NewClient()
	must(t, err)
	defer client.Close()
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group, leave.Members = "t.workers", []kmsg.LeaveGroupRequestMember{{MemberID: members[0].ID}}
	left, err := leave.RequestWith(t.Context(), client)
	must(t, err)
	must(t, kerr.ErrorForCode(left.Members[0].ErrorCode))

	<-outlasted
	close(finish)
	if err := <-ended; err != nil || runs.Load() != 1 || members[0].Name != "first" {
		t.Fatalf("after %s was removed, the job ran %d times and ended in %v", members[0].Name, runs.Load(), err)
	}
}

func TestAnErrorComesBackWholeAndKafkaSeesNeitherItNorTheJob(t *testing.T) {
	r := newRig(t, 10*time.Second)
	r.startWorker("w", r.options, func(_ context.Context, a *Assignment) ([][]byte, error) {
		return nil, sqlerr.New(sqlerr.IOError, "lost %s: %w", a.Input[0], objstore.ErrGone).WithDetail("detail").WithHint("hint")
	})
	_, err := r.run("secret")
	if e := sqlerr.From(err); e.Code != sqlerr.IOError || e.Message != "lost secret: no such file" || e.Detail != "detail" || e.Hint != "hint" ||
		!errors.Is(err, objstore.ErrGone) {
		t.Errorf("got %+v", *e)
	}
	client, err := r.options.Kafka.NewClient(kgo.ConsumeTopics("t.jobs", "t.job-news"))
	must(t, err)
	defer client.Close()
	for posted, over := false, false; !posted || !over; {
		client.PollFetches(t.Context()).EachRecord(func(record *kgo.Record) {
			purpose := map[string]string{"t.jobs": postingPurpose, "t.job-news": newsPurpose}[record.Topic]
			text, err := r.options.Shared.Unseal(purpose, record.Value)
			if err != nil || bytes.Contains(text, []byte("secret")) {
				t.Errorf("%s has %s (%v)", record.Topic, text, err)
			}
			posted, over = posted || purpose == postingPurpose, over || bytes.Contains(text, []byte(ended))
		})
	}
}

func TestAWorkerWithAnotherLocationIsNamed(t *testing.T) {
	r := newRig(t, 10*time.Second)
	astray := r.options
	astray.Shared = newLocation(t)
	r.startWorker("astray", astray, echo)
	if _, err := r.run("job"); !sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) || !strings.Contains(err.Error(), "worker astray does not find the job") {
		t.Fatal(err)
	}
}

func TestLeftoversAreDeletedUnlessAnotherOwnerHasTakenOver(t *testing.T) {
	location := newLocation(t)
	left := location.Join(posting{Owner: owner, Job: "old"}.jobFile())
	must(t, location.Objects.Put(t.Context(), left, nil))
	for _, fenced := range []error{errors.New("fenced"), nil} {
		NewDispatcher(Options{Shared: location, Logger: zap.NewNop()}, owner, time.Second, func(context.Context) error { return fenced }).Close()
		if _, err := os.Stat(left); (err == nil) != (fenced != nil) {
			t.Errorf("after a dispatcher that was told %v, the file gives %v", fenced, err)
		}
	}
}
