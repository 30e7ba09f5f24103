// Command bench measures the real tarn program, over the wire, beside its peers in the same run. It checks every
// result and prints a Markdown table for each suite. docs/benchmarks.md gives the method.
//
//	go run ./testenv/bench [flags] [suite...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A suite returns what it measured even when part of it failed.
type suite struct {
	name string
	run  func(context.Context, *options) ([]measurement, error)
}

var suites = []suite{
	{"ingest", benchIngest},
	{"formats", benchFormats},
	{"latency", benchLatency},
	{"restart", benchRestart},
	{"tpch", benchTPCH},
	{"topk", benchTopK},
	{"lookup", benchLookup},
	{"storage", benchStorage},
	{"colocation", benchColocation},
	{"refresh", benchRefresh},
	{"nexmark", benchNexmark},
	{"lake", benchLake},
	{"vector", benchVector},
	{"text", benchText},
	{"flight", benchFlight},
	{"serverless", benchServerless},
	{"shapes", benchShapes},
	{"operations", benchOperations},
	{"crowds", benchCrowds},
	{"interfaces", benchInterfaces},
	{"soak", benchSoak},
}

type options struct {
	systems                             []system
	runs                                int
	duration, soak                      time.Duration
	events, limits, vectorRows          []int
	rate, formatEvents                  int
	scale                               float64
	memoryLimit                         string
	restartRows, wideRows, lookup       int
	refreshes, salesRows, nexmarkEvents int
	lakeRows, lakeRefreshRows           int
	joinRows                            int
	textRows                            int
	flightRows, visits                  int
	seed                                uint64
	only                                *regexp.Regexp
}

// includes reports whether this run has the view or query of that name.
func (o *options) includes(name string) bool { return o.only == nil || o.only.MatchString(name) }

// chosen returns those of a suite's systems that this run includes.
func (o *options) chosen(candidates ...system) []system {
	return slices.DeleteFunc(candidates, func(s system) bool { return !slices.Contains(o.systems, s) })
}

func parseFlags() *options {
	o := &options{systems: systems, events: []int{1_000_000, 10_000_000}, limits: []int{10, 100, 1000, 10_000, 100_000}}
	flag.Func("systems", "the `list` of systems to run (default all)", listFlag(&o.systems, parseSystem))
	flag.IntVar(&o.runs, "runs", 5, "tpch, topk, lake, vector: timed runs of each query; with 0, vector only makes what is kept")
	flag.DurationVar(&o.duration, "duration", 10*time.Second, "latency, lookup, serverless: length of each measurement; operations: five times that")
	flag.DurationVar(&o.soak, "soak", 30*time.Minute, "soak: its length")
	flag.Func("events", "ingest: the `list` of topic sizes (default 1000000,10000000)", listFlag(&o.events, parseSize))
	flag.IntVar(&o.formatEvents, "format-events", 1_000_000, "formats: events in each topic; a fifth as many with schemas")
	flag.IntVar(&o.rate, "rate", 20_000, "latency: changes a second")
	flag.IntVar(&o.restartRows, "restart-rows", 20_000_000, "restart: rows in the table")
	flag.Float64Var(&o.scale, "scale", 1, "tpch, refresh, storage: scale factor")
	flag.StringVar(&o.memoryLimit, "memory-limit", "512MiB", "tpch: tarn's limit in the second pass; empty for no such pass")
	flag.IntVar(&o.wideRows, "topk-rows", 10_000_000, "topk: rows in the table")
	flag.Func("limits", "topk: the `list` of k (default 10,100,1000,10000,100000)", listFlag(&o.limits, parseSize))
	flag.IntVar(&o.lookup, "lookup-rows", 1_000_000, "lookup: rows in the table")
	flag.IntVar(&o.joinRows, "join-rows", 4_000_000, "colocation: orders; there are three times as many items")
	flag.IntVar(&o.flightRows, "flight-rows", 4_000_000, "flight: rows in the result")
	flag.IntVar(&o.visits, "visits", 4_000_000, "shapes: rows in the largest table")
	flag.Uint64Var(&o.seed, "seed", 1, "shapes: the seed of the data")
	flag.IntVar(&o.refreshes, "refreshes", 11, "refresh, lake: rounds of changes")
	flag.IntVar(&o.salesRows, "sales-rows", 5_000_000, "refresh, serverless: rows in the table of sales")
	flag.IntVar(&o.nexmarkEvents, "nexmark-events", 2_000_000, "nexmark: events in the topics")
	flag.IntVar(&o.lakeRows, "lake-rows", 4_000_000, "lake: rows in the table that is queried")
	flag.IntVar(&o.lakeRefreshRows, "lake-refresh-rows", 10_000_000, "lake: rows in the larger of the tables that are followed")
	o.vectorRows = []int{100_000, 1_000_000}
	flag.Func("vector-rows", "vector: the `list` of sizes of the first set (default 100000,1000000)", listFlag(&o.vectorRows, parseSize))
	flag.IntVar(&o.textRows, "text-rows", 1_000_000, "text: rows in the derived set")
	flag.Func("only", "formats, refresh, nexmark, vector, text, shapes, operations, crowds: a `pattern` that the names of formats, views, queries and sets must match", func(pattern string) (err error) {
		o.only, err = regexp.Compile(pattern)
		return err
	})
	flag.Parse()
	return o
}

func listFlag[T any](list *[]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		*list = nil
		for field := range strings.SplitSeq(text, ",") {
			value, err := parse(field)
			if err != nil {
				return err
			}
			*list = append(*list, value)
		}
		return nil
	}
}

func parseSize(text string) (int, error) {
	size, err := strconv.Atoi(text)
	if err != nil || size < 1 {
		return 0, errors.New("want a positive integer")
	}
	return size, nil
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(parseFlags(), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(o *options, names []string) error {
	var chosen []suite
	for _, name := range names {
		at := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if at < 0 {
			return fmt.Errorf("there is no suite %q (flags go before the suites)", name)
		}
		chosen = append(chosen, suites[at])
	}
	if len(chosen) == 0 {
		chosen = suites
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("%d cores, %s/%s, %s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	var failures error
	for _, s := range chosen {
		measurements, err := s.run(ctx, o)
		if len(measurements) > 0 {
			fmt.Printf("\n### %s\n\n%s", s.name, table(measurements))
		}
		if err != nil {
			fmt.Printf("\nThe %s suite failed.\n", s.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return failures
}
