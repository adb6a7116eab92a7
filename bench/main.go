// Command bench measures Garnish beside its peers and prints the results as Markdown:
//
//	go run -C bench . WORKLOAD [flags]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/engine"
	"example.com/garnish/bench/internal/process"
	"example.com/garnish/bench/internal/workload"
)

func main() {
	log.SetFlags(log.Ltime)
	opts, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if err := run(opts); err != nil {
		log.Fatal(err)
	}
}

func run(opts options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	storage, err := checkStorage(opts)
	if err != nil {
		return err
	}
	binDir, err := os.MkdirTemp("", "garnish-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binDir)
	engines, err := engine.NewSet(ctx, binDir)
	if err != nil {
		return err
	}
	var kafka *broker.Broker
	if opts.workload.Publish != nil {
		kafka, err = broker.Start(ctx, opts.dir, opts.codec)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, kafka.Stop(ctx)) }()
		engines.Versions = append(engines.Versions, "one Kafka "+broker.Version+" broker on the same cores, with "+string(opts.codec))
	}
	for _, form := range opts.forms {
		data := opts.workload.Data.Scaled(opts.scale)
		data.Form = form
		if err := runForm(ctx, opts, workload.Setup{Data: data, Engines: engines, Broker: kafka, MemoryScale: opts.memory}); err != nil {
			return err
		}
	}
	_, err = fmt.Printf("\n%s; files %s. %s.\n", contest.Machine(), storage, strings.Join(engines.Versions, "; "))
	return err
}

// checkStorage says where the files are, and refuses memory for a workload about the disk.
func checkStorage(opts options) (string, error) {
	if err := os.MkdirAll(opts.dir, 0o755); err != nil {
		return "", err
	}
	switch inMemory, err := process.InMemory(opts.dir); {
	case err != nil:
		return "", err
	case !inMemory:
		return "on disk", nil
	case opts.workload.OnDisk:
		return "", fmt.Errorf("%s is in memory, but %s keeps state on disk; choose another -dir", opts.dir, opts.name)
	default:
		return "in memory", nil
	}
}

func runForm(ctx context.Context, opts options, setup workload.Setup) (err error) {
	dir := filepath.Join(opts.dir, fmt.Sprintf("garnish-bench-%s-%s-%g", opts.name, setup.Data.Form, opts.scale))
	scratch := filepath.Join(dir, "scratch")
	setup.DataDir = filepath.Join(dir, "data")
	c := contest.Contest{
		Title:   fmt.Sprintf("%s, %s", strings.ToUpper(opts.name), setup.Data.Form),
		Events:  setup.Data.Events,
		Figures: opts.workload.Figures,
	}
	if opts.workload.Results != nil {
		c.Results = opts.workload.Results(setup.Data)
	}
	if sample := opts.workload.Sample; sample != nil {
		c.Events = sample(setup.Data)
	}
	c.Contestants, c.Probes = opts.workload.Entries(ctx, setup)
	if err := choose(&c, opts.only); err != nil {
		return err
	}
	if !opts.keep {
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	if opts.workload.Publish != nil {
		log.Printf("%s: filling the topics", c.Title)
		err = opts.workload.Publish(ctx, setup)
	} else {
		log.Printf("%s: preparing %s", c.Title, setup.DataDir)
		err = setup.Data.Ensure(setup.DataDir)
	}
	if err != nil {
		return err
	}
	return c.Run(scratch, opts.runs, os.Stdout)
}

// choose keeps the named contestants and probes, or the usual ones if there are no names.
func choose(c *contest.Contest, only []string) error {
	var known []string
	skip := func(name string, usual bool) bool {
		known = append(known, name)
		if len(only) == 0 {
			return !usual
		}
		return !slices.Contains(only, name)
	}
	c.Contestants = slices.DeleteFunc(c.Contestants, func(c contest.Contestant) bool { return skip(c.Name, true) })
	c.Probes = slices.DeleteFunc(c.Probes, func(p contest.Probe) bool { return skip(p.Name, !p.OnRequest) })
	for _, name := range only {
		if !slices.Contains(known, name) {
			return fmt.Errorf("-only: %q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
