// Payments is the garnish command with a source, a sink and a function of its own.
package main

import (
	"os"

	"example.com/garnish/cli"
	"example.com/garnish/connector"
)

var connectors = connector.Registry{
	Sources:   connector.Sources{"inbox": connector.WithSettings(newInbox)},
	Sinks:     connector.Sinks{"outbox": connector.WithSettings(newOutbox)},
	Functions: connector.Functions{"luhn": connector.Func1(luhn)},
}

func main() { os.Exit(cli.Program{Connectors: connectors}.Main()) }
