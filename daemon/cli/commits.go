package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	commitsMemory = 256 << 20
	tablesAtOnce  = 8
	// slowestEvent is how long Kafka has to take an event.
	slowestEvent = 30 * time.Second
)

// lakeCommits is the part of tarn publish that follows a lake.
type lakeCommits struct {
	warehouse, catalogType, table string
	options                       []string
	interval                      time.Duration
	once                          bool
}

func (c *lakeCommits) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.warehouse, "warehouse", "", "the lake's `location`: a folder, s3:// or oss://")
	flags.StringVar(&c.catalogType, "catalog-type", "paimon", "the lake's `format`: paimon, iceberg or files")
	flags.StringVar(&c.table, "table", "", "follow only this `schema.table`")
	flags.StringArrayVar(&c.options, "option", nil, "another option of CREATE EXTERNAL DATABASE, as `name=value`; may be repeated")
	flags.DurationVar(&c.interval, "interval", time.Second, "how often to look for commits")
	flags.BoolVar(&c.once, "once", false, "send an event for each table's latest snapshot, and stop")
}

func (c *lakeCommits) open() (lake.Catalog, error) {
	options := map[string]string{"catalog_type": c.catalogType}
	for _, option := range c.options {
		name, value, ok := strings.Cut(option, "=")
		if !ok {
			return nil, errors.New("an --option is written name=value")
		}
		options[name] = value
	}
	if c.warehouse != "" {
		options["warehouse"] = c.warehouse
	}
	switch {
	case options["warehouse"] == "" && options["uri"] == "":
		return nil, errors.New("publish needs a file or --warehouse")
	case c.table != "" && !strings.Contains(c.table, "."):
		return nil, errors.New("--table is written schema.table")
	case c.interval <= 0:
		return nil, errors.New("--interval must be more than 0")
	}
	if err := warehouse.Settle(options); err != nil {
		return nil, err
	}
	return warehouse.Open(lake.Config{Options: options, Cache: lake.NewCache(memory.NewBudget(commitsMemory))})
}

// publish fails if its first look at the lake does. After that it reports each new failure, and goes on.
func (c *lakeCommits) publish(ctx context.Context, command *cobra.Command, publisher *changelog.Publisher, topic string) error {
	catalog, err := c.open()
	if err != nil {
		return err
	}
	var printing sync.Mutex
	w := &commitWatch{Catalog: catalog, only: c.table, send: func(event changelog.CommitEvent) error {
		ctx, stop := context.WithTimeoutCause(ctx, slowestEvent, fmt.Errorf("the brokers have not answered in %s", slowestEvent))
		defer stop()
		err := publisher.PublishCommit(ctx, topic, event)
		printing.Lock()
		defer printing.Unlock()
		if err == nil {
			fmt.Fprintf(command.OutOrStdout(), "%s: snapshot %d\n", event.Table, event.SnapshotID)
		}
		return err
	}}
	for first, reported := true, ""; ; first = false {
		switch err := w.look(ctx); {
		case c.once:
			return err
		case ctx.Err() != nil:
			return nil
		case err == nil:
			reported = ""
		case first && !w.answered():
			return err
		case err.Error() != reported:
			reported = err.Error()
			fmt.Fprintln(command.ErrOrStderr(), "tarn:", reported)
		}
		select {
		case <-time.After(c.interval):
		case <-ctx.Done():
			return nil
		}
	}
}

// commitWatch remembers the snapshot that was last announced for each table of a lake.
type commitWatch struct {
	lake.Catalog
	only   string
	send   func(changelog.CommitEvent) error
	tables map[[2]string]*watchedTable
}

type watchedTable struct {
	lake.Table
	// announced is nil before the first event.
	announced *warehouse.Mark
}

func (w *commitWatch) answered() bool {
	for _, t := range w.tables {
		if t.announced != nil {
			return true
		}
	}
	return false
}

func (w *commitWatch) names(ctx context.Context) (names [][2]string, err error) {
	if schema, table, ok := strings.Cut(w.only, "."); ok {
		return [][2]string{{schema, table}}, nil
	}
	schemas, err := w.Schemas(ctx)
	for i := 0; i < len(schemas) && err == nil; i++ {
		var tables []string
		tables, err = w.Tables(ctx, schemas[i])
		for _, table := range tables {
			names = append(names, [2]string{schemas[i], table})
		}
	}
	return names, err
}

// look sends an event for each table whose latest snapshot is not the one last announced.
func (w *commitWatch) look(ctx context.Context) error {
	names, err := w.names(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(tablesAtOnce)
	tables, failures := map[[2]string]*watchedTable{}, make([]error, len(names))
	for i, name := range names {
		t := w.tables[name]
		if t == nil {
			t = &watchedTable{Table: w.Table(name[0], name[1])}
		}
		tables[name] = t
		group.Go(func() error {
			failures[i] = w.announce(ctx, name[0]+"."+name[1], t)
			return nil
		})
	}
	w.tables = tables
	return errors.Join(group.Wait(), errors.Join(failures...))
}

func (w *commitWatch) announce(ctx context.Context, name string, t *watchedTable) error {
	snapshot, err := t.Latest(ctx)
	if sqlerr.Is(err, sqlerr.UndefinedTable) && w.only == "" { // it is being made or dropped
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	mark := warehouse.Mark{Ref: snapshot.Ref, Identity: snapshot.Identity}
	if t.announced != nil && *t.announced == mark {
		return nil
	}
	if err := w.send(changelog.CommitEvent{Table: name, SnapshotID: mark.Ref.ID}); err != nil {
		return err
	}
	t.announced = &mark
	return nil
}
