//go:build ignore

// Profiled is cmd/garnish, but writes a CPU profile to the file that CPU_PROFILE names, if it names one.
// The harness builds it as part of the parent module.
package main

import (
	"log"
	"os"
	"runtime/pprof"

	"example.com/garnish/cli"
)

func main() {
	if path := os.Getenv("CPU_PROFILE"); path != "" {
		if err := startProfile(path); err != nil {
			log.Fatal(err)
		}
	}
	status := cli.Main()
	pprof.StopCPUProfile()
	os.Exit(status)
}

func startProfile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return pprof.StartCPUProfile(file)
}
