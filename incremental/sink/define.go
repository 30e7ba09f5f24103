package sink

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/rowdiff"
)

// The options of a dynamic table that make its sink.
const (
	TopicOption = "sink_topic"
	KeyOption   = "sink_key"
)

// A sink is two state tables with no rows, which are there to hold pins. They have no Owner, so they outlast any
// rebuild of the dynamic table. The first holds the progress too, and has this option, with the dynamic table's ID.
const sinkOfOption = "sink_of"

const restartHint = "To start over, RESET sink_topic and then SET it, best to a new topic."

// progress is all that a sink knows, and is stored with its pins.
type progress struct {
	// Topic has only a name, and Partitions is 0, until the brokers have been reached. Partitions then stays as it
	// is, so that the events of a row stay in one.
	Topic      changelog.Identity `json:"topic"`
	Partitions int                `json:"partitions"`
	// Key lists the places of the columns in a record's key.
	Key []int `json:"key,omitempty"`

	// Published pins the snapshot that the topic has, if Commit is not 0, and Spare the one in Doubt.
	Published catalog.ID `json:"published"`
	Spare     catalog.ID `json:"spare"`
	Commit    uint64     `json:"commit"`
	Doubt     *doubt     `json:"doubt,omitempty"`

	// Name and Generation make the transactional ID.
	Name       string `json:"name"`
	Generation int    `json:"generation"`
}

// doubt is a Kafka transaction that may have committed.
type doubt struct {
	changelog.Receipt
	Commit uint64 `json:"commit"`
}

func (p *progress) transactionalID() string {
	return fmt.Sprintf("tarn-sink-%s-%d", p.Name, p.Generation)
}

// settle records what became of the transaction in doubt.
func (p *progress) settle(committed bool) {
	if committed {
		p.Published, p.Spare, p.Commit = p.Spare, p.Published, p.Doubt.Commit
	}
	p.Doubt = nil
}

func (p *progress) store(txn *mirror.Txn, id catalog.ID) {
	data, _ := json.Marshal(p) // Numbers and strings always marshal.
	txn.SetProgress(id, data)
}

func progressOf(version *mirror.Version, id catalog.ID) (p progress, err error) {
	if err := json.Unmarshal(version.Progress(id), &p); err != nil {
		return p, sqlerr.New(sqlerr.DataCorrupted, "the sink's progress cannot be read: %w", err)
	}
	return p, nil
}

// tableOf returns the dynamic table whose sink a table is, or 0.
func tableOf(sink *catalog.Table) catalog.ID {
	if sink.Kind != catalog.State {
		return 0
	}
	id, _ := strconv.ParseUint(sink.Options[sinkOfOption], 10, 32)
	return catalog.ID(id)
}

// Define checks the sink options of a new or altered dynamic table, has define put the table in the transaction's
// catalog, and makes or removes its sink to match.
func (m *Manager) Define(txn *mirror.Txn, table *catalog.Table, define func() error) error {
	cat := txn.View().Catalog()
	old := cat.Table(table.ID)
	topic, wanted := table.Options[TopicOption]
	kept := wanted && old != nil && old.Options[TopicOption] != "" && old.Options[TopicOption] == topic
	key, err := declaredKey(table)
	switch {
	case err != nil:
	case kept && (rowdiff.Redefined(old, table) || old.Options[KeyOption] != table.Options[KeyOption]):
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot change the query, columns or %s of %q while it is published to topic %s",
			KeyOption, table.Name, topic).WithHint(restartHint)
	case wanted && !kept:
		err = m.checkTopic(cat, topic)
	}
	if err != nil {
		return err
	}
	if err := define(); err != nil || kept {
		return err
	}
	if err := remove(txn, table.ID); err != nil || !wanted {
		return err
	}
	return create(txn, txn.View().Catalog().Table(table.ID), key)
}

func (m *Manager) checkTopic(cat *catalog.Catalog, topic string) error {
	if err := changelog.CheckTopicName(TopicOption, topic); err != nil {
		return err
	}
	for _, other := range cat.Tables() {
		if other.Options[TopicOption] == topic {
			return sqlerr.New(sqlerr.ObjectInUse, "%q is already published to topic %s", other.Name, topic)
		}
	}
	return m.options.Kafka.Check()
}

// declaredKey returns the places of the columns that sink_key names.
func declaredKey(table *catalog.Table) (key []int, err error) {
	names, given := table.Options[KeyOption]
	if !given {
		return nil, nil
	}
	for name := range strings.SplitSeq(names, ",") {
		name = strings.TrimSpace(name)
		switch i := table.OrdinalOf(name); {
		case i < 0:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q named in option %q does not exist", name, KeyOption)
		case slices.Contains(key, i):
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q is named twice in option %q", name, KeyOption)
		default:
			key = append(key, i)
		}
	}
	if _, ok := table.Options[TopicOption]; !ok {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %q needs option %q", KeyOption, TopicOption)
	}
	return key, nil
}

// visibleKey returns the places of the columns of the table's own key, or nil if any is hidden.
func visibleKey(table *catalog.Table) (key []int) {
	for _, id := range table.Key {
		if table.Column(id).Hidden {
			return nil
		}
		key = append(key, table.Ordinal(id))
	}
	return key
}

func create(txn *mirror.Txn, table *catalog.Table, key []int) error {
	if key == nil {
		key = visibleKey(table)
	}
	holder := func(options map[string]string) *catalog.Table {
		return &catalog.Table{ID: txn.NewID(), Schema: table.Schema, Name: table.Name + "$sink", Kind: catalog.State, Options: options}
	}
	first, second := holder(map[string]string{sinkOfOption: strconv.FormatUint(uint64(table.ID), 10)}), holder(nil)
	if err := txn.SetCatalog(txn.View().Catalog().Put(first).Put(second)); err != nil {
		return err
	}
	p := progress{Topic: changelog.Identity{Name: table.Options[TopicOption]}, Key: key, Published: first.ID, Spare: second.ID, Name: rand.Text()}
	p.store(txn, first.ID)
	return nil
}

// remove drops a table's sink, if it has one.
func remove(txn *mirror.Txn, table catalog.ID) error {
	version := txn.View()
	for _, sink := range version.Catalog().Tables() {
		if tableOf(sink) == table {
			p, err := progressOf(version, sink.ID)
			if err != nil {
				return err
			}
			return txn.SetCatalog(version.Catalog().Drop(p.Published).Drop(p.Spare))
		}
	}
	return nil
}
