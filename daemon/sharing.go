package daemon

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/mirror/shared"
)

// Sharing holds the settings by which a writer, its replicas and its workers find each other.
type Sharing struct {
	Location     string `yaml:"shared"`
	Endpoint     string `yaml:"shared_endpoint"`
	Region       string `yaml:"shared_region"`
	PathStyle    bool   `yaml:"shared_path_style"`
	InstanceRole bool   `yaml:"shared_instance_role"`
	KeyFile      string `yaml:"shared_key_file"`
	TopicPrefix  string `yaml:"topic_prefix"`

	Ship               bool          `yaml:"ship"`
	Follow             bool          `yaml:"follow"`
	AcceptLoss         bool          `yaml:"accept_loss"`
	CheckpointInterval time.Duration `yaml:"checkpoint_interval"`
	Lease              time.Duration `yaml:"lease"`
	MaxLag             time.Duration `yaml:"max_lag"`

	WorkerTimeout time.Duration `yaml:"worker_timeout"`
	WorkerName    string        `yaml:"worker_name"`

	// Key seals what they exchange, unless there is a KeyFile.
	Key string `yaml:"-"`
	// AccessKey and SecretKey reach the location, in place of the usual AWS variables.
	AccessKey string `yaml:"-"`
	SecretKey string `yaml:"-"`
}

func defaultSharing() Sharing {
	return Sharing{TopicPrefix: "tarn.", CheckpointInterval: time.Minute, Lease: 5 * time.Minute, MaxLag: 30 * time.Second, WorkerTimeout: 10 * time.Second}
}

func (s *Sharing) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Location, "shared", s.Location, "the folder or s3:// `URL` that a writer, its replicas and its workers share")
	flags.StringVar(&s.Endpoint, "shared-endpoint", s.Endpoint, "the `URL` of its S3 service")
	flags.StringVar(&s.Region, "shared-region", s.Region, "its `region`")
	flags.BoolVar(&s.PathStyle, "shared-path-style", s.PathStyle, "put its bucket in the path of requests")
	flags.BoolVar(&s.InstanceRole, "shared-instance-role", s.InstanceRole, "reach it with the machine's or the container's role")
	flags.StringVar(&s.KeyFile, "shared-key-file", s.KeyFile, "a `file` with the key that seals what they exchange, in place of TARN_SHARED_KEY")
	flags.StringVar(&s.TopicPrefix, "topic-prefix", s.TopicPrefix, "the `text` that starts the names of their topics")
	flags.BoolVar(&s.Ship, "ship", s.Ship, "be the writer that replicas follow, taking over from any other")
	flags.BoolVar(&s.Follow, "follow", s.Follow, "be a read replica")
	flags.BoolVar(&s.AcceptLoss, "accept-loss", s.AcceptLoss, "take over even though Kafka has lost commits that no checkpoint has")
	flags.DurationVar(&s.CheckpointInterval, "checkpoint-interval", s.CheckpointInterval, "how often a writer puts a checkpoint in the shared location")
	flags.DurationVar(&s.Lease, "lease", s.Lease, "how long the writer keeps the files of a replica that has gone silent")
	flags.DurationVar(&s.MaxLag, "max-lag", s.MaxLag, "the lag at which a replica's /readyz fails; 0 is never")
	flags.DurationVar(&s.WorkerTimeout, "worker-timeout", s.WorkerTimeout, "how long a refresh waits while there is no worker, or its worker is silent")
	flags.StringVar(&s.WorkerName, "worker-name", s.WorkerName, "the `name` by which the history of refreshes knows a worker (default: its host and process ID)")
}

func (c *Config) checkSharing() error {
	switch s := &c.Sharing; {
	case s.Ship && s.Follow:
		return errors.New("give ship or follow, not both")
	case s.AcceptLoss && !s.Ship:
		return errors.New("accept_loss needs ship")
	case (s.Ship || s.Follow) && (s.Location == "" || len(c.Brokers) == 0):
		return errors.New("ship and follow need shared and brokers; embedded_kafka would not outlive the writer")
	case s.CheckpointInterval <= 0 || s.Lease < time.Second || s.MaxLag < 0:
		return errors.New("checkpoint_interval must be positive, lease at least 1s, and max_lag not negative")
	case s.WorkerTimeout < 100*time.Millisecond:
		return errors.New("worker_timeout must be at least 100ms")
	case (s.AccessKey == "") != (s.SecretKey == ""):
		return errors.New("set both TARN_SHARED_ACCESS_KEY_ID and TARN_SHARED_SECRET_ACCESS_KEY, or neither")
	}
	return changelog.CheckTopicName("topic_prefix", c.Sharing.Topic("commits"))
}

// Topic returns the whole name of one of the topics that they share.
func (s *Sharing) Topic(name string) string { return s.TopicPrefix + name }

// Open returns the shared location, or nil if there is none.
func (s *Sharing) Open() (*shared.Location, error) {
	if s.Location == "" {
		return nil, nil
	}
	key := s.Key
	if s.KeyFile != "" {
		content, err := os.ReadFile(s.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("shared_key_file: %w", err)
		}
		key = strings.TrimSpace(string(content))
	}
	if len(key) < shared.MinKeyLength {
		return nil, fmt.Errorf("shared needs TARN_SHARED_KEY or shared_key_file, with at least %d random characters", shared.MinKeyLength)
	}
	location, err := shared.Open(s.Location, objstore.Options{
		Endpoint: s.Endpoint, Region: s.Region, PathStyle: s.PathStyle, InstanceRole: s.InstanceRole, AccessKey: s.AccessKey, SecretKey: s.SecretKey,
	}, key)
	if err != nil {
		return nil, fmt.Errorf("shared: %w", err)
	}
	return location, nil
}
