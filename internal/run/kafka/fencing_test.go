//go:build services && unix

package kafka_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/proxytest"
)

// The frozen instance's request for a producer reaches the broker only after the
// task has moved, and so fences the rightful owner.
func TestF23FrozenBeforeItOpensItsProducer(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in", "rows", "out")
	r.pipeline(waiting)
	proxy := proxytest.Start(t, r.Brokers)
	path := filepath.Join(r.dir, "pipeline.yaml")
	text, err := os.ReadFile(path)
	r.Must(err)
	r.Must(os.WriteFile(path, []byte(strings.Replace(string(text), strings.Join(r.Brokers, ","), strings.Join(proxy.Brokers, ","), 1)), 0o666))
	fencing := proxy.Hold(kmsg.InitProducerID, "-task-0")
	zombie := r.start("zombie")
	select {
	case <-fencing.Caught:
	case <-time.After(testkit.Patience):
		t.Fatal("the task asked for no producer")
	}
	zombie.signal(syscall.SIGSTOP)

	r.pipeline(waiting)
	owner := r.start("owner")
	r.send("rows", 0, `{"k":"a","v":"A"}`)
	r.send("in", 0, `{"id":1,"k":"a"}`, `{"id":2,"k":"b"}`)
	r.awaitOffset(0, 2)
	r.expect("out", "1=A")
	// While a commit's markers are being written, the request is refused and fences nobody.
	testkit.Eventually(t, "the owner's transaction is complete", func() bool {
		id := r.prefix + "-task-0"
		described, err := r.Admin.DescribeTransactions(t.Context(), id)
		return err == nil && described[id].State == "CompleteCommit"
	})

	fencing.Release()
	zombie.signal(syscall.SIGCONT)
	zombie.says("joins again")
	r.send("in", 0, `{"id":3,"k":"a"}`)
	r.send("rows", 0, `{"k":"b","v":"B"}`)
	r.expect("out", "1=A", "2=B", "3=A")
	owner.says("starts again from its last commit")
	if strings.Contains(zombie.log(), "is running") {
		t.Error("the zombie ran a task that was not its own")
	}

	owner.stop()
	r.send("in", 0, `{"id":4,"k":"b"}`)
	r.expect("out", "1=A", "2=B", "3=A", "4=B")
	zombie.stop()
}
