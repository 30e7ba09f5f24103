package cli

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndb/tarn/changelog"
)

// destination is where tarn publish sends things.
type destination struct {
	brokers, topic string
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
	command.Flags().StringVar(&to.brokers, "brokers", "", "Kafka's `addresses`, with commas between (default: TARN_BROKERS)")
	command.Flags().StringVar(&to.topic, "topic", "", "the `topic` to send to")
	commits.addFlags(command.Flags())
	return command
}

func (d destination) open() (*changelog.Publisher, error) {
	brokers := cmp.Or(d.brokers, os.Getenv("TARN_BROKERS"))
	if brokers == "" || d.topic == "" {
		return nil, errors.New("publish needs --brokers and --topic")
	}
	if err := changelog.CheckTopicName("--topic", d.topic); err != nil {
		return nil, err
	}
	return changelog.NewPublisher(changelog.Config{Brokers: strings.Split(brokers, ",")})
}
