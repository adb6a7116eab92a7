package garnish_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"example.com/garnish"
	"example.com/garnish/connector"
)

// Events and rows come from iterators, and the results are one.
func ExampleResults() {
	type order struct {
		Buyer int    `json:"buyer"`
		Name  string `json:"name,omitempty"`
	}
	type customer struct {
		ID   int    `json:"id"`
		Name string `json:"name"`
	}
	orders := []order{{Buyer: 7}, {Buyer: 8}}
	customers := []customer{{7, "Ada"}, {8, "Grace"}}

	loader := garnish.Loader{Connectors: connector.Registry{Sources: connector.Sources{
		"orders":    connector.Fixed(connector.FromSeq(slices.Values(orders))),
		"customers": connector.Fixed(connector.FromSeq(slices.Values(customers))),
	}}}
	pipeline, err := loader.Parse([]byte(`
inputs: {orders: {use: orders}}
tables: {customers: {use: customers, key: id}}
steps: [join: {table: customers, key: buyer, into: ".", fields: [name]}]`), "orders.yaml")
	if err != nil {
		log.Fatal(err)
	}
	for result, err := range garnish.Results[order](context.Background(), pipeline, garnish.Options{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Buyer, result.Name)
	}
	// Output:
	// 7 Ada
	// 8 Grace
}

// Events go in on one channel, and each result comes out on another while the run goes on.
func ExampleLoader_channels() {
	type visit struct {
		User string `json:"user"`
		Seen int    `json:"seen,omitempty"`
	}
	visits := make(chan visit)
	counted := make(chan visit)

	loader := garnish.Loader{Connectors: connector.Registry{
		Sources: connector.Sources{"visits": connector.Fixed(connector.FromChannel(visits))},
		Sinks:   connector.Sinks{"counted": connector.Fixed(connector.ToChannel(counted))},
	}}
	pipeline, err := loader.Parse([]byte(`
inputs: {visits: {use: visits}}
steps: [features: {key: user, into: ".", compute: {seen: {fn: count}}}]
outputs: {counted: {use: counted}}`), "visits.yaml")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		defer close(counted)
		if _, err := pipeline.Run(context.Background(), garnish.Options{}); err != nil {
			log.Fatal(err)
		}
	}()

	for _, user := range []string{"ada", "grace", "ada"} {
		visits <- visit{User: user}
		fmt.Println(<-counted)
	}
	close(visits) // ends the input, and so the run
	<-counted
	// Output:
	// {ada 1}
	// {grace 1}
	// {ada 2}
}

type numbered struct {
	N int `json:"n"`
}

// counting returns a pipeline whose input counts from 1 to last.
func counting(t *testing.T, last int, rest string) *garnish.Pipeline {
	numbers := func(yield func(numbered) bool) {
		for n := range last {
			if !yield(numbered{n + 1}) {
				return
			}
		}
	}
	loader := garnish.Loader{Connectors: connector.Registry{Sources: connector.Sources{"numbers": connector.Fixed(connector.FromSeq(numbers))}}}
	return must(loader.Parse([]byte("inputs: {in: {use: numbers}}\ncommit_interval: 1ms\n"+rest), "p.yaml"))(t)
}

func TestLeavingTheLoopOfResultsSkipsNothing(t *testing.T) {
	const last = 50_000
	pipeline := counting(t, last, "")
	options := garnish.Options{StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	reached := 0
	for _, leaveAt := range []int{1, 30_000, last - 1, 0} {
		for event, err := range garnish.Results[numbered](t.Context(), pipeline, options) {
			if err != nil || event.N > reached+1 {
				t.Fatalf("after %d came %d, %v", reached, event.N, err)
			}
			reached = max(reached, event.N)
			if event.N == leaveAt {
				break
			}
		}
	}
	equal(t, "the last event", reached, last)
}

func TestAnErrorIsTheLastOfTheResults(t *testing.T) {
	for _, c := range []struct {
		rest   string
		stdout io.Writer
		events int
		want   string
	}{
		{rest: `steps: [{when: n == 3, set: {n: "date(string(n) + 'never')"}}]`, events: 2, want: "3never"},
		{rest: `steps: [{when: n == 2, set: {n: "'two'"}}]`, events: 1, want: "cannot unmarshal string"},
		{rest: `outputs: {out: {file: "-", format: csv}}`, want: "format jsonl"},
		{rest: `outputs: {out: {file: out.jsonl}}`, want: "nothing to yield"},
		{stdout: io.Discard, want: "Options.Stdout"},
	} {
		var errs []error
		options := garnish.Options{Stdout: c.stdout, Logger: slog.New(slog.DiscardHandler)}
		for _, err := range garnish.Results[numbered](t.Context(), counting(t, 5, c.rest), options) {
			errs = append(errs, err)
		}
		if len(errs) != c.events+1 || !strings.Contains(fmt.Sprint(errs[c.events]), c.want) {
			t.Errorf("%s: got %v, want %d events and %q", c.rest, errs, c.events, c.want)
		}
	}
}
