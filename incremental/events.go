package incremental

import (
	"context"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
)

const optionCommitTopic = "commit_topic"

// listenLocked reads each topic that a catalog's databases name, and no other.
func (e *Engine) listenLocked(ctx context.Context, cat *catalog.Catalog) {
	listeners := map[string]context.CancelFunc{}
	for _, database := range cat.Databases() {
		topic := database.Options[optionCommitTopic]
		if topic == "" || listeners[topic] != nil {
			continue
		}
		if listeners[topic] = e.lakes.listeners[topic]; listeners[topic] == nil {
			ctx, stop := context.WithCancel(ctx)
			listeners[topic] = stop
			e.running.Go(func() { e.listen(ctx, topic) })
		}
	}
	for topic, stop := range e.lakes.listeners {
		if listeners[topic] == nil {
			stop()
		}
	}
	e.lakes.listeners = listeners
}

func (e *Engine) listen(ctx context.Context, topic string) {
	logger := e.options.Logger.With(zap.String("topic", topic))
	err := changelog.ListenForCommits(ctx, e.options.Kafka, topic, logger, func(table string) {
		if !e.announce(topic, table) {
			logger.Info("a commit event names a table that nothing reads", zap.String("table", table))
		}
	})
	if ctx.Err() == nil {
		logger.Warn("commit events cannot be read, so lake tables are only polled", zap.Error(err))
	}
}

// announce has a lake table polled at once, in each database of a topic, and reports whether any stored query reads it.
func (e *Engine) announce(topic, name string) (known bool) {
	cat := e.latestViews().catalog
	e.lakes.mutex.Lock()
	defer e.lakes.mutex.Unlock()
	for _, t := range cat.Tables() {
		if t.Kind != catalog.Lake || t.Schema+"."+t.Name != name && t.LakeName() != name {
			continue
		}
		if database, _ := cat.Database(t.Database); database.Options[optionCommitTopic] != topic {
			continue
		}
		if known = true; e.lakes.pollers[t.ID] != nil {
			select {
			case e.lakes.pollers[t.ID].event <- struct{}{}:
			default:
			}
		}
	}
	return known
}
