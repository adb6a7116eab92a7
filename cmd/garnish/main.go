// Garnish adds reference data to events. Run "garnish help" for its commands.
package main

import (
	"os"

	"example.com/garnish/cli"
)

func main() { os.Exit(cli.Main()) }
