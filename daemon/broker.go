package daemon

import (
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// startBroker runs the trial broker, if one is asked for. It has no login, so it stays on loopback.
func (d *Daemon) startBroker() error {
	if d.config.EmbeddedKafka == "" {
		return nil
	}
	address, err := net.ResolveTCPAddr("tcp", d.config.EmbeddedKafka)
	if err != nil {
		return fmt.Errorf("embedded_kafka: %w", err)
	}
	if !address.IP.IsLoopback() {
		return fmt.Errorf("embedded_kafka is %s, and must be a loopback address such as 127.0.0.1:9092", d.config.EmbeddedKafka)
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.ClusterID("tarn-embedded"),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address.String()) }),
		kfake.DataDir(d.path(kafkaDir)), kfake.SyncWrites(), kfake.DefaultNumPartitions(1),
	)
	if err != nil {
		return fmt.Errorf("start the embedded broker: %w", err)
	}
	makeTopicsOnFirstUse(cluster)
	d.config.Brokers = cluster.ListenAddrs()
	d.onClose(func() error { cluster.Close(); return nil })
	return nil
}

// makeTopicsOnFirstUse stands in for kfake.AllowAutoTopicCreation, whose topics reach the disk only at a clean
// shutdown: after a kill they are gone, with every record.
func makeTopicsOnFirstUse(cluster *kfake.Cluster) {
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if metadata, ok := request.(*kmsg.MetadataRequest); ok && metadata.AllowAutoTopicCreation {
			for _, wanted := range metadata.Topics {
				if wanted.Topic != nil && *wanted.Topic != "" {
					_ = cluster.CreateTopic(*wanted.Topic, 1, nil) // It exists, or the response says that it does not.
				}
			}
		}
		return nil, nil, false
	})
}
