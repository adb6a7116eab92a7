package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/workload"
)

type options struct {
	workloads  []choice
	runs       int
	memory     float64
	forms      []dataset.Form
	only, skip []string
	parts      []string
	keep       bool
	codec      broker.Codec
}

// choice is a workload that is to be run.
type choice struct {
	workload.Workload
	name  string
	scale float64
	dir   string
}

// parseOptions takes flags on either side of the workloads' names.
func parseOptions(args []string) (options, error) {
	var opts options
	usage := "usage: go run -C bench . WORKLOAD[@SCALE]... [flags]\nworkloads: " + strings.Join(slices.Sorted(maps.Keys(workload.All)), " ")
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), usage)
		flags.PrintDefaults()
	}
	flags.IntVar(&opts.runs, "runs", 3, "turns of each engine")
	scale := flags.Float64("scale", 1, "share of the events, keys and large tables' rows, where no @SCALE gives one")
	flags.Float64Var(&opts.memory, "memory", 1, "multiple of Garnish's memory limit (w4, w5, w7, growth)")
	dir := flags.String("dir", "", "where data, outputs and state go (default /dev/shm, or /var/tmp for state on disk)")
	flags.BoolVar(&opts.keep, "keep", false, "keep the generated data for later runs, and the pipeline, output and state of the last turn")
	flags.StringVar((*string)(&opts.codec), "codec", "snappy", "compression of every topic: none, snappy, lz4 or zstd")
	forms := flags.String("forms", "plain,rough", "forms of the data")
	only := flags.String("only", "", "engines and probes to run, such as garnish,flink; tenfold (w1, w6), watched (w1) and sessions (windows) run only if named")
	skip := flags.String("skip", "", "engines and probes to leave out")
	flags.Func("parts", "parts of a suite to run, such as q5,q7 (nexmark)", func(list string) error {
		opts.parts = strings.Split(list, ",")
		return nil
	})
	var names []string
	for len(args) > 0 {
		_ = flags.Parse(args) // it exits on an error
		args = flags.Args()
		if len(args) > 0 {
			names = append(names, args[0])
			args = args[1:]
		}
	}
	if len(names) == 0 {
		return opts, errors.New(usage)
	}
	if opts.runs < 1 || *scale <= 0 || opts.memory <= 0 {
		return opts, errors.New("-runs, -scale and -memory must be above zero")
	}
	if broker.Codecs[opts.codec] == nil {
		return opts, fmt.Errorf("-codec: %q is not none, snappy, lz4 or zstd", opts.codec)
	}
	for name := range strings.SplitSeq(*forms, ",") {
		form := dataset.Form(name)
		if form != dataset.Plain && form != dataset.Rough {
			return opts, fmt.Errorf("-forms: %q is not plain or rough", name)
		}
		opts.forms = append(opts.forms, form)
	}
	if *only != "" {
		opts.only = strings.Split(*only, ",")
	}
	opts.skip = strings.Split(*skip, ",")
	for _, name := range names {
		chosen, err := parseChoice(name, *scale, *dir)
		if err != nil {
			return opts, fmt.Errorf("%w\n%s", err, usage)
		}
		opts.workloads = append(opts.workloads, chosen)
	}
	return opts, nil
}

// parseChoice reads NAME or NAME@SCALE.
func parseChoice(text string, scale float64, dir string) (choice, error) {
	name, ownScale, scaled := strings.Cut(text, "@")
	found, known := workload.All[name]
	if !known {
		return choice{}, fmt.Errorf("there is no workload %q", name)
	}
	if scaled {
		scale, _ = strconv.ParseFloat(ownScale, 64) // 0 if it is no number
	}
	if scale <= 0 || math.IsNaN(scale) {
		return choice{}, fmt.Errorf("%s: the scale must be a number above zero", text)
	}
	defaultDir := "/dev/shm"
	if found.OnDisk {
		defaultDir = "/var/tmp"
	}
	dir, err := filepath.Abs(cmp.Or(dir, defaultDir))
	return choice{found, name, scale, dir}, err
}
