package process

import (
	"os/exec"
	"syscall"
)

// Group is a process and all that it starts.
type Group struct{ leader *exec.Cmd }

// StartGroup starts the command. The caller must Kill the group, which a terminal's interrupt does not reach.
func StartGroup(cmd *exec.Cmd) (Group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return Group{cmd}, cmd.Start()
}

// Suspend keeps the group off the cores until Resume.
func (g Group) Suspend() error { return g.signal(syscall.SIGSTOP) }

// Resume undoes Suspend.
func (g Group) Resume() error { return g.signal(syscall.SIGCONT) }

// Kill ends the group, suspended or not.
func (g Group) Kill() {
	_ = g.signal(syscall.SIGKILL) // fails only if all have exited
	_ = g.leader.Wait()           // reports the signal
}

func (g Group) signal(signal syscall.Signal) error {
	return syscall.Kill(-g.leader.Process.Pid, signal)
}
