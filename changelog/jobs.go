package changelog

// Jobs go to workers through two topics. The workers are a consumer group on the first, and whoever posts a job reads
// their news from the second. A worker commits a job's offset as soon as it has the job, so that no rebalance repeats
// one that is under way; it is for the poster to post again if the news ceases.

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	jobsTopic, newsTopic, workersGroup = "jobs", "job-news", "workers"
	// jobPartitions is how many a new topic of jobs has, and so how many workers can have jobs.
	jobPartitions = 32
	// jobRetention is in milliseconds. A message is of no use for long.
	jobRetention = "3600000"
	// workerSession is within the 6 seconds to 30 minutes that brokers allow by default.
	workerSession = 6 * time.Second
	// workerClient begins the client ID of a worker, which ends in its name.
	workerClient = "tarn-worker-"
)

// JobBoard posts jobs, and hears the workers' news. It is safe for concurrent use.
type JobBoard struct {
	client     *kgo.Client
	prefix     string
	partitions int
	listening  sync.WaitGroup
}

// Member is a worker in the group.
type Member struct {
	ID, Name string
	// Partitions is empty while the group rebalances.
	Partitions []int32
}

// jobTopics describes the two topics, making them if need be.
func jobTopics(ctx context.Context, client *kgo.Client, prefix string) (jobs, news Topic, err error) {
	retention := kmsg.CreateTopicsRequestTopicConfig{Name: "retention.ms", Value: new(jobRetention)}
	if jobs, err = describeOrCreate(ctx, client, prefix+jobsTopic, jobPartitions, retention); err == nil {
		news, err = describeOrCreate(ctx, client, prefix+newsTopic, 1, retention)
	}
	return jobs, news, err
}

func (c Config) newJobClient(options ...kgo.Opt) (*kgo.Client, error) {
	return c.NewClient(append(options,
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(slowestRetry/4), kgo.FetchMaxWait(slowestRetry/2),
		// A message may come twice, and without idempotence one that is on its way can be given up.
		kgo.DisableIdempotentWrite(),
	)...)
}

// OpenJobBoard passes to hear, one at a time, all news that is told after it returns.
func OpenJobBoard(ctx context.Context, config Config, prefix string, hear func(news []byte)) (*JobBoard, error) {
	client, err := config.newJobClient()
	if err != nil {
		return nil, err
	}
	var ends []int64
	jobs, news, err := jobTopics(ctx, client, prefix)
	if err == nil {
		ends, err = listOffsets(ctx, client, news, atEnd, readUncommitted)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{news.Name: {0: kgo.NewOffset().At(ends[0])}})
	b := &JobBoard{client: client, prefix: prefix, partitions: jobs.Partitions()}
	b.listening.Go(func() {
		for fetches := (kgo.Fetches{}); !fetches.IsClientClosed(); fetches = client.PollFetches(context.Background()) {
			fetches.EachRecord(func(r *kgo.Record) { hear(r.Value) })
		}
	})
	return b, nil
}

// Close returns once no more news will be heard.
func (b *JobBoard) Close() {
	b.client.Close()
	b.listening.Wait()
}

// Partitions returns how many the topic of jobs has.
func (b *JobBoard) Partitions() int { return b.partitions }

// Members asks the brokers for the workers. One that has been killed is listed until its session ends.
func (b *JobBoard) Members(ctx context.Context) ([]Member, error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{b.prefix + workersGroup}
	response, err := request.RequestWith(ctx, b.client)
	if err != nil {
		return nil, err
	}
	var members []Member
	for _, group := range response.Groups {
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return nil, err
		}
		for _, m := range group.Members {
			member := Member{ID: m.MemberID, Name: strings.TrimPrefix(m.ClientID, workerClient)}
			if assigned := kmsg.NewConsumerMemberAssignment(); assigned.ReadFrom(m.MemberAssignment) == nil && len(assigned.Topics) > 0 {
				member.Partitions = assigned.Topics[0].Partitions
			}
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members, nil
}

// Post sends a job to whichever worker has a partition.
func (b *JobBoard) Post(ctx context.Context, partition int32, job []byte) error {
	return b.client.ProduceSync(ctx, &kgo.Record{Topic: b.prefix + jobsTopic, Partition: partition, Value: job}).FirstErr()
}

// JobTaker is a worker's place in the group. It is safe for concurrent use.
type JobTaker struct {
	client *kgo.Client
	prefix string
}

// JoinWorkers joins the group under a name. It calls joined each time that the group has given out its partitions.
func JoinWorkers(ctx context.Context, config Config, prefix, name string, joined func()) (*JobTaker, error) {
	client, err := config.newJobClient(
		kgo.ClientID(workerClient+name), kgo.ConsumerGroup(prefix+workersGroup), kgo.DisableAutoCommit(), kgo.Balancers(kgo.StickyBalancer()),
		kgo.SessionTimeout(workerSession), kgo.RebalanceTimeout(workerSession), kgo.HeartbeatInterval(workerSession/20),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { joined() }),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err := jobTopics(ctx, client, prefix); err != nil {
		client.Close()
		return nil, err
	}
	client.AddConsumeTopics(prefix + jobsTopic)
	return &JobTaker{client, prefix}, nil
}

// Take passes each job to take, which must not wait for the job to end. It returns when the context ends, or with an
// error that joining afresh may cure.
func (t *JobTaker) Take(ctx context.Context, take func(job []byte)) error {
	for ctx.Err() == nil {
		fetches := t.client.PollFetches(ctx)
		fetches.EachRecord(func(r *kgo.Record) { take(r.Value) })
		if fetches.NumRecords() > 0 {
			_ = t.client.CommitUncommittedOffsets(ctx) // A job whose offset is not committed is only repeated.
		}
		for _, failure := range fetches.Errors() {
			if _, rejoins := errors.AsType[*kgo.ErrGroupSession](failure.Err); !rejoins || errors.Is(failure.Err, kerr.GroupAuthorizationFailed) {
				return failure.Err
			}
		}
	}
	return ctx.Err()
}

// Tell sends news to those who post jobs.
func (t *JobTaker) Tell(ctx context.Context, news []byte) error {
	return t.client.ProduceSync(ctx, &kgo.Record{Topic: t.prefix + newsTopic, Value: news}).FirstErr()
}

// Close leaves the group, if the brokers answer soon.
func (t *JobTaker) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	_ = t.client.LeaveGroupContext(ctx) // Otherwise its session ends.
	t.client.Close()
}
