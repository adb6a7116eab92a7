package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/app/demo"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/server"
	"example.com/garnish/internal/base/memory"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
)

const demoPort = "8080"

func newDemo() *cobra.Command {
	var listen listenFlags
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run a live pipeline and its dashboard, with nothing installed",
		Long: `Run a live pipeline on a Kafka broker inside this process, and print the address
of its dashboard: port ` + demoPort + ` on loopback, or any free one if that is taken.

Orders stream in, new customers' rows come late, and the rules are edited now and
then. Ctrl-C stops it all and removes its files.`,
		Args: takes(),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			shop, err := demo.Open(context.WithoutCancel(command.Context()))
			if err != nil {
				return failed(err)
			}
			defer func() { err = errors.Join(err, failed(shop.Close())) }()
			return runDemo(command, shop, listen)
		},
	}
	listen.register(command)
	return command
}

func runDemo(command *cobra.Command, shop *demo.Shop, listen listenFlags) error {
	pipeline, err := config.Load(shop.Pipeline())
	if err != nil {
		return err
	}
	limit, err := limitMemory(fmt.Sprint(2*memory.MinLimit/memory.MiB, "MiB"))
	if err != nil {
		return err
	}
	// The engine's news would bury the demo's.
	job, err := launch.New(pipeline, launch.Options{MemoryLimit: limit, Options: plan.Options{Log: slog.New(newConsole(true))}})
	if err != nil {
		return failed(err)
	}
	server, err := serveDemo(job, listen)
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Fprintf(command.OutOrStdout(), "Dashboard  %s\nPipeline   %s\nBroker     %s\n\nPress Ctrl-C to stop.\n", server.URL, shop.Pipeline(), shop.Broker())

	group, ctx := errgroup.WithContext(command.Context())
	group.Go(func() error { return shop.Run(ctx, slog.New(newConsole(false))) })
	group.Go(func() error {
		summary, err := job.Run(ctx)
		if err == nil && summary != nil {
			command.PrintErr(report.Text(summary))
		}
		return err
	})
	return failed(group.Wait())
}

func serveDemo(job *launch.Job, listen listenFlags) (*server.Server, error) {
	if listen.address != "" {
		return listen.serve(job)
	}
	listen.address = demoPort
	server, err := listen.serve(job)
	if _, unavailable := errors.AsType[syscall.Errno](err); unavailable {
		listen.address = "0"
		return listen.serve(job)
	}
	return server, err
}
