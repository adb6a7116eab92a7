//go:build !linux

package process

import (
	"errors"
	"os"
)

var errNotLinux = errors.New("the benchmarks run only on Linux")

func forgetOwnPeak() error { return errNotLinux }

func peakMiB(*os.ProcessState) float64 { return 0 }

// WarmMemory makes the next command's memory cost what it does on a real machine.
func WarmMemory() (release func(), err error) { return nil, errNotLinux }

// InMemory reports whether the directory is on tmpfs.
func InMemory(string) (bool, error) { return false, errNotLinux }
