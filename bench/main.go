// Command bench measures Garnish beside its peers and prints the results as Markdown:
//
//	go run -C bench . WORKLOAD[@SCALE]... [flags]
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

// run goes on after a workload has failed, so that one fault does not cost the others' figures.
func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	binDir, err := os.MkdirTemp("", "garnish-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binDir)
	engines, err := engine.NewSet(ctx, binDir)
	if err != nil {
		return err
	}
	var failures []error
	for _, chosen := range opts.workloads {
		if err := runWorkload(ctx, opts, chosen, engines); err != nil {
			log.Printf("%s has failed: %v", chosen.name, err)
			failures = append(failures, fmt.Errorf("%s has failed", chosen.name))
		}
		if ctx.Err() != nil {
			break
		}
	}
	slices.Sort(engines.Versions)
	_, err = fmt.Printf("\n%s. %s.\n", contest.Machine(), strings.Join(slices.Compact(engines.Versions), "; "))
	return errors.Join(append(failures, err)...)
}

func runWorkload(ctx context.Context, opts options, chosen choice, engines *engine.Set) (err error) {
	storage, err := checkStorage(chosen)
	if err != nil {
		return err
	}
	setup := workload.Setup{Data: chosen.Data.Scaled(chosen.scale), Engines: engines, MemoryScale: opts.memory}
	if chosen.Publish != nil {
		setup.Broker, err = broker.Start(ctx, chosen.dir, opts.codec)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, setup.Broker.Stop(ctx)) }()
		engines.Versions = append(engines.Versions, "one Kafka "+broker.Version+" broker on the same cores, with "+string(opts.codec))
	}
	for _, form := range opts.forms {
		setup.Data.Form = form
		title := fmt.Sprintf("%s, %s, %s", strings.ToUpper(chosen.name), form, storage)
		if err := runForm(ctx, opts, chosen, setup, title); err != nil {
			return err
		}
	}
	return nil
}

// checkStorage says where the files are, and refuses memory for a workload about the disk.
func checkStorage(chosen choice) (string, error) {
	if err := os.MkdirAll(chosen.dir, 0o755); err != nil {
		return "", err
	}
	switch inMemory, err := process.InMemory(chosen.dir); {
	case err != nil:
		return "", err
	case !inMemory:
		return "on disk", nil
	case chosen.OnDisk:
		return "", fmt.Errorf("%s is in memory, but %s keeps state on disk; choose another -dir", chosen.dir, chosen.name)
	default:
		return "in memory", nil
	}
}

func runForm(ctx context.Context, opts options, chosen choice, setup workload.Setup, title string) (err error) {
	dir := filepath.Join(chosen.dir, fmt.Sprintf("garnish-bench-%s-%s-%g", chosen.name, setup.Data.Form, chosen.scale))
	scratch := filepath.Join(dir, "scratch")
	setup.DataDir = filepath.Join(dir, "data")
	c := newContest(chosen, setup)
	c.Title = title
	if chosen.Parts == nil {
		c.Contestants, c.Probes = chosen.Entries(ctx, setup)
		if err := choose(&c, opts); err != nil {
			return err
		}
	}
	if !opts.keep {
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	if chosen.Publish != nil {
		log.Printf("%s: filling the topics", c.Title)
		err = chosen.Publish(ctx, setup)
	} else {
		log.Printf("%s: preparing %s", c.Title, setup.DataDir)
		err = setup.Data.Ensure(setup.DataDir)
	}
	if err != nil {
		return err
	}
	if chosen.Parts != nil {
		return runParts(c, chosen.Parts(ctx, setup), opts, scratch)
	}
	_, err = c.Run(scratch, opts.runs, os.Stdout)
	return err
}

func newContest(chosen choice, setup workload.Setup) contest.Contest {
	c := contest.Contest{
		Scale:   chosen.scale,
		Events:  setup.Data.Events,
		Figures: chosen.Figures,
	}
	if chosen.Results != nil {
		c.Results = chosen.Results(setup.Data)
	}
	if sample := chosen.Sample; sample != nil {
		c.Events = sample(setup.Data)
	}
	return c
}

// choose keeps the contestants and probes of -only, or else the usual ones, less those of -skip.
func choose(c *contest.Contest, opts options) error {
	var known []string
	skip := func(name string, usual bool) bool {
		known = append(known, name)
		wanted := slices.Contains(opts.only, name) || usual && len(opts.only) == 0
		return !wanted || slices.Contains(opts.skip, name)
	}
	c.Contestants = slices.DeleteFunc(c.Contestants, func(c contest.Contestant) bool { return skip(c.Name, true) })
	c.Probes = slices.DeleteFunc(c.Probes, func(p contest.Probe) bool { return skip(p.Name, !p.OnRequest) })
	if len(c.Contestants)+len(c.Probes) == 0 {
		return fmt.Errorf("-only and -skip leave none of %s", strings.Join(known, ", "))
	}
	for _, name := range opts.only {
		if len(opts.workloads) == 1 && !slices.Contains(known, name) {
			return fmt.Errorf("-only: %q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
