//go:build !linux

package process

import (
	"errors"
	"os"
	"os/exec"
	"time"
)

var errNotLinux = errors.New("the benchmarks run only on Linux")

func forgetOwnPeak() error { return errNotLinux }

func peakMiB(*os.ProcessState) float64 { return 0 }

// WarmMemory makes the next command's memory cost what it does on a real machine.
func WarmMemory(float64) (release func(), err error) { return nil, errNotLinux }

// RemoveWarm removes a file that is in memory, and keeps its pages warm as WarmMemory does.
func RemoveWarm(string) (release func(), err error) { return nil, errNotLinux }

// CPUSoFar returns the CPU time that a running process has used.
func CPUSoFar(*os.Process) (time.Duration, error) { return 0, errNotLinux }

// InMemory reports whether the directory is on tmpfs.
func InMemory(string) (bool, error) { return false, errNotLinux }

// Group is a process and all that it starts.
type Group struct{}

// StartGroup starts the command.
func StartGroup(*exec.Cmd) (Group, error) { return Group{}, errNotLinux }

// Suspend keeps the group off the cores until Resume.
func (Group) Suspend() error { return errNotLinux }

// Resume undoes Suspend.
func (Group) Resume() error { return errNotLinux }

// Kill ends the group.
func (Group) Kill() {}
