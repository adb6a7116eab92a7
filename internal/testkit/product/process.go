package product

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience is how long anything may take. Only a test that fails waits so long.
const patience = time.Minute

// Process is one run of the binary. It is killed when its test ends.
type Process struct {
	t       testing.TB
	command *exec.Cmd
	exited  chan struct{}
	log     lockedBuffer
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

// Start starts a command, and keeps what it writes to standard error.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, exited: make(chan struct{})}
	command.Stderr = &p.log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = command.Wait() // Exit reads the status
	}()
	t.Cleanup(func() {
		p.Kill()
		if strings.Contains(p.Log(), "DATA RACE") || strings.Contains(p.Log(), "panic: ") {
			t.Errorf("garnish is at fault:\n%s", p.Log())
		}
	})
	return p
}

// ID returns the process's number.
func (p *Process) ID() int { return p.command.Process.Pid }

// Log returns standard error so far.
func (p *Process) Log() string {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return p.log.buffer.String()
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Await polls until done, and fails the test if the process ends first.
func (p *Process) Await(what string, done func() bool) {
	p.t.Helper()
	pause := 200 * time.Microsecond
	for began := time.Now(); ; pause = min(2*pause, 10*time.Millisecond) {
		running := p.Running()
		if done() {
			return
		}
		if !running || time.Since(began) > patience {
			p.t.Fatalf("waited in vain for %s (still running: %t); the log:\n%s", what, running, p.Log())
		}
		time.Sleep(pause)
	}
}

// AwaitLog waits until standard error holds a text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	p.Await("the message "+text, func() bool { return strings.Contains(p.Log(), text) })
}

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // it may have ended already
	<-p.exited
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(signal); err != nil {
		p.t.Fatalf("%v; the log:\n%s", err, p.Log())
	}
}

// Stop asks for a clean stop, and fails the test unless it gets one.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Exit(0)
}

// Exit waits for the end, and checks the status and that each text was logged.
func (p *Process) Exit(status int, texts ...string) {
	p.t.Helper()
	p.Await("the process to end", func() bool { return !p.Running() })
	if got := p.command.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("exit status %d, want %d; the log:\n%s", got, status, p.Log())
	}
	for _, text := range texts {
		if !strings.Contains(p.Log(), text) {
			p.t.Fatalf("the log lacks %q:\n%s", text, p.Log())
		}
	}
}
