package cli_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/garnish/cli"
	"example.com/garnish/connector"
)

// shop is the command of that name in scripts: a user's own program.
var shop = cli.Program{Connectors: connector.Registry{
	Sources: connector.Sources{
		"queue":   connector.WithSettings(func(q queue) (connector.Source, error) { return q, nil }),
		"channel": connector.Fixed(connector.FromChannel(make(chan int))),
	},
	Fetchers: connector.Fetchers{"cities": connector.Fixed[connector.Fetcher](cities{})},
	Sinks:    connector.Sinks{"printer": connector.Fixed[connector.Sink](printer{})},
	Functions: connector.Functions{
		"shout": connector.Func1(func(text string) (string, error) { return strings.ToUpper(text) + "!", nil }),
	},
}}

// queue is a finite source of a file's lines, and prints what is acknowledged.
type queue struct{ Path string }

func (q queue) Open(_ context.Context, _ string, after []byte) (connector.Reader, error) {
	text, err := os.ReadFile(q.Path)
	var records queueReader
	for i, line := range strings.Fields(string(text)) {
		records = append(records, connector.Record{JSON: []byte(line), Position: []byte(strings.Repeat("I", i+1))})
	}
	return records[len(after):], err
}

type queueReader []connector.Record

func (r queueReader) Read(context.Context) ([]connector.Record, error) { return r, io.EOF }
func (queueReader) Close() error                                       { return nil }

func (queueReader) Acknowledge(_ context.Context, position []byte) error {
	_, err := fmt.Printf("acknowledged %s\n", position)
	return err
}

type cities struct{}

func (cities) Fetch(_ context.Context, key []string) ([][]byte, error) {
	if key[0] != "ada" {
		return nil, &connector.KeyError{Err: errors.New("no such user")}
	}
	return [][]byte{[]byte(`{"id":"ada","city":"London"}`)}, nil
}

// printer is a sink that prints what it is asked to do.
type printer struct{}

func (p printer) Recover(context.Context, connector.Recovery) (connector.Writer, error) {
	_, err := fmt.Println("sink opened")
	return p, err
}

func (printer) Write(_ context.Context, events connector.Batch) error {
	_, err := os.Stdout.Write(events)
	return err
}

func (printer) Prepare(context.Context) ([]byte, error) { return nil, nil }
func (printer) Commit(context.Context, []byte) error    { return nil }
func (printer) Close() error                            { return nil }
