// Silence is the garnish command with one more step.
package main

import (
	"os"

	"example.com/garnish/cli"
)

func main() { os.Exit(cli.Main(silence)) }
