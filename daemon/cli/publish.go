package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/daemon"
)

// destination is where tarn publish sends things.
type destination struct {
	kafka *pflag.FlagSet
	topic string
}

func newPublish() *cobra.Command {
	var to destination
	var commits lakeCommits
	command := &cobra.Command{
		Use:   "publish",
		Short: "Send a lake's commits to a topic",
		Long: "Send an event to a topic for each commit to the tables of a lake, until Ctrl-C.\n" +
			"An external database with that commit_topic then refreshes its mirrors at once.",
		Example: "  tarn publish --brokers localhost:9092 --topic lake.commits --warehouse s3://bucket/wh",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			publisher, err := to.open()
			if err != nil {
				return err
			}
			defer publisher.Close()
			ctx, stop := untilSignal(command.Context())
			defer stop()
			return commits.publish(ctx, command, publisher, to.topic)
		},
	}
	to.kafka = daemon.KafkaFlags()
	command.Flags().AddFlagSet(to.kafka)
	command.Flags().StringVar(&to.topic, "topic", "", "the `topic` to send to")
	commits.addFlags(command.Flags())
	return command
}

func (d destination) open() (*changelog.Publisher, error) {
	config, err := daemon.LoadConfig(d.kafka, os.Getenv)
	if err != nil {
		return nil, err
	} else if len(config.Brokers) == 0 || d.topic == "" {
		return nil, errors.New("publish needs --brokers and --topic")
	}
	if err := changelog.CheckTopicName("--topic", d.topic); err != nil {
		return nil, err
	}
	return changelog.NewPublisher(config.KafkaConfig())
}
