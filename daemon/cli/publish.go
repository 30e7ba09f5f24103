package cli

import (
	"errors"
	"fmt"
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
	var rows fileRows
	command := &cobra.Command{
		Use:   "publish [FILE]",
		Short: "Send the rows of a file, or a lake's commits, to a topic",
		Long: "Send each row of a JSON Lines, CSV or Parquet file to a topic, as JSON. The FILE - is standard input.\n\n" +
			"With --warehouse, send an event to a topic for each commit to the tables of a lake, until Ctrl-C.\n" +
			"An external database with that commit_topic then refreshes its mirrors at once.",
		Example: "  tarn publish --brokers localhost:9092 --topic orders orders.csv\n" +
			"  tarn publish --brokers localhost:9092 --topic lake.commits --warehouse s3://bucket/wh",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkMode(command.Flags(), len(args) > 0); err != nil {
				return err
			}
			publisher, err := to.open()
			if err != nil {
				return err
			}
			defer publisher.Close()
			ctx, stop := untilSignal(command.Context())
			defer stop()
			if len(args) > 0 {
				return rows.publish(ctx, command, publisher, to.topic, args[0])
			}
			return commits.publish(ctx, command, publisher, to.topic)
		},
	}
	to.kafka = daemon.KafkaFlags()
	command.Flags().AddFlagSet(to.kafka)
	command.Flags().StringVar(&to.topic, "topic", "", "the `topic` to send to")
	commits.addFlags(command.Flags())
	rows.addFlags(command.Flags())
	return command
}

// checkMode refuses the flags for a lake beside a file, and those for a file without one.
func checkMode(given *pflag.FlagSet, hasFile bool) (err error) {
	others, subject := new(pflag.FlagSet), "a lake, not a file"
	if hasFile {
		new(lakeCommits).addFlags(others)
	} else {
		new(fileRows).addFlags(others)
		subject = "a file, and none is named"
	}
	others.VisitAll(func(flag *pflag.Flag) {
		if given.Changed(flag.Name) {
			err = fmt.Errorf("--%s is for %s", flag.Name, subject)
		}
	})
	return err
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
