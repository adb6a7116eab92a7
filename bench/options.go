package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/workload"
)

type options struct {
	name     string
	workload workload.Workload
	runs     int
	scale    float64
	memory   float64
	forms    []dataset.Form
	only     []string
	dir      string
	keep     bool
	codec    broker.Codec
}

// parseOptions takes flags on either side of the workload's name.
func parseOptions(args []string) (options, error) {
	var opts options
	usage := "usage: go run -C bench . " + strings.Join(slices.Sorted(maps.Keys(workload.All)), "|") + " [flags]"
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), usage)
		flags.PrintDefaults()
	}
	flags.IntVar(&opts.runs, "runs", 3, "turns of each engine")
	flags.Float64Var(&opts.scale, "scale", 1, "share of the events and of the large tables' rows")
	flags.Float64Var(&opts.memory, "memory", 1, "multiple of Garnish's memory limit (w4, w5, windows)")
	flags.StringVar(&opts.dir, "dir", "", "where data, outputs and state go (default /dev/shm, or /var/tmp for state on disk)")
	flags.BoolVar(&opts.keep, "keep", false, "keep the generated data for later runs, and the pipeline, output and state of the last turn")
	flags.StringVar((*string)(&opts.codec), "codec", "snappy", "compression of every topic: none, snappy, lz4 or zstd")
	forms := flags.String("forms", "plain,rough", "forms of the data")
	only := flags.String("only", "", "engines and probes to run, such as garnish,flink; tenfold (w1, w6) and watched (w1) run only if named")
	if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
		return opts, errors.New(usage)
	}
	opts.name = flags.Arg(0)
	var known bool
	opts.workload, known = workload.All[opts.name]
	if err := flags.Parse(flags.Args()[1:]); err != nil || !known || flags.NArg() > 0 {
		return opts, errors.New(usage)
	}
	if opts.runs < 1 || opts.scale <= 0 || opts.memory <= 0 {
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
	defaultDir := "/dev/shm"
	if opts.workload.OnDisk {
		defaultDir = "/var/tmp"
	}
	var err error
	opts.dir, err = filepath.Abs(cmp.Or(opts.dir, defaultDir))
	return opts, err
}
