package scenario

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/garnish/internal/testkit/product"
)

// host is what runs a script's pipeline, and keeps its time. A fault ends the test.
type host interface {
	start()
	stop() // does nothing unless it is running
	kill()
	fails(text string)
	logs(text string)
	await(what string, done func() bool)
	sleep(d time.Duration)
	now() time.Time
}

// binary is the real program, in real time.
type binary struct {
	t       *testing.T
	dir     string
	process *product.Process
}

func newBinary(t *testing.T, pipeline []byte) *binary {
	b := &binary{t: t, dir: t.TempDir()}
	if err := os.WriteFile(filepath.Join(b.dir, "pipeline.yaml"), pipeline, 0o600); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *binary) start() {
	b.process = product.Start(b.t, product.Command(b.dir, "run", "pipeline.yaml"))
	b.await("the first log line", func() bool { return b.process.Log() != "" })
}

func (b *binary) stop() {
	if b.process.Running() {
		b.process.Stop()
	}
}

func (b *binary) kill()                               { b.process.Kill() }
func (b *binary) fails(text string)                   { b.process.Exit(1, text) }
func (b *binary) logs(text string)                    { b.process.AwaitLog(text) }
func (b *binary) await(what string, done func() bool) { b.process.Await(what, done) }
func (*binary) sleep(d time.Duration)                 { time.Sleep(d) }
func (*binary) now() time.Time                        { return time.Now() }
