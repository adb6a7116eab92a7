// Package simulation tests exactly once. It runs the driver, the exchange, the steps
// and the stores that ship, on one goroutine, under a clock and a broker of its own.
// A seed chooses the layout, the events, who runs next and what goes wrong, and the
// outputs are held to a model that knows none of that.
//
//	go test ./internal/testkit/simulation -faults 10000
//	go test ./internal/testkit/simulation -seed 42 -v    # replays one run, and tells it
package simulation
