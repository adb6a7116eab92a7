//go:build services && unix

package kafka_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Main(m)) }

// rig is one pipeline's topics and instances. In its pipelines, @ stands for the
// prefix that keeps its topics from those of other tests.
type rig struct {
	*testkit.Kafka
	t           *testing.T
	prefix, dir string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, testkit.RealKafka(t))
}

func rigOn(t *testing.T, cluster *testkit.Kafka) *rig {
	r := &rig{Kafka: cluster, t: t, prefix: testkit.UniqueName("run"), dir: t.TempDir()}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		topics, _ := r.Admin.ListTopics(ctx)
		_, _ = r.Admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, r.prefix) })...)
	})
	return r
}

func (r *rig) name(topic string) string { return r.prefix + "." + topic }

func (r *rig) topics(partitions int32, names ...string) {
	for _, name := range names {
		r.Create(r.name(name), partitions)
	}
}

func (r *rig) send(topic string, partition int32, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, testkit.Record(partition, "", value))
	}
	r.Produce(r.name(topic), records...)
}

func (r *rig) pipeline(text string) { r.pipelineAt(r.Brokers, text) }

func (r *rig) pipelineAt(brokers []string, text string) {
	r.pipelineWith(brokers, "session_timeout: 3s", text)
}

func (r *rig) pipelineWith(brokers []string, settings, text string) {
	head := fmt.Sprintf("name: %s\nkafka: {brokers: %q, %s}\n", r.prefix, strings.Join(brokers, ","), settings)
	r.Must(os.WriteFile(filepath.Join(r.dir, "pipeline.yaml"), []byte(head+strings.ReplaceAll(text, "@", r.prefix+".")), 0o666))
}

// output is an event as the tests' pipelines write it.
type output struct {
	ID   int
	K    string
	Row  *struct{ V string }
	Miss map[string]string `json:"_miss"`
}

// expect waits for the committed events of a topic, given as "id=row's v", in any order.
func (r *rig) expect(topic string, want ...string) {
	r.t.Helper()
	var got []string
	for _, record := range r.Committed(r.name(topic), len(want)) {
		var event output
		r.Must(json.Unmarshal(record.Value, &event))
		if event.Row == nil {
			got = append(got, fmt.Sprint(event.ID))
		} else {
			got = append(got, fmt.Sprintf("%d=%s", event.ID, event.Row.V))
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.t.Fatalf("topic %s has %q, want %q", topic, got, want)
	}
}

// awaitOffset waits until the group's offset of a partition of the input is at least next.
func (r *rig) awaitOffset(partition int32, next int64) {
	r.t.Helper()
	testkit.Eventually(r.t, "the group's offset moves", func() bool {
		offsets, _ := r.Admin.FetchOffsets(r.t.Context(), r.prefix)
		offset, _ := offsets.Lookup(r.name("in"), partition)
		return offset.At >= next
	})
}

type instance struct {
	*rig
	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

func (r *rig) start(state string, flags ...string) *instance {
	log, err := os.CreateTemp(r.dir, "log")
	r.Must(err)
	defer log.Close()
	in := &instance{rig: r, logPath: log.Name(), exited: make(chan struct{})}
	in.command = exec.Command(product.Binary(), append([]string{"run", "pipeline.yaml", "--state", state, "--memory-limit", "256MiB"}, flags...)...)
	in.command.Dir, in.command.Stderr = r.dir, log
	in.command.Env = append(os.Environ(), "PREFIX="+r.prefix, "BROKERS="+strings.Join(r.Brokers, ","))
	r.Must(in.command.Start())
	go func() {
		_ = in.command.Wait() // the status is read from ProcessState
		close(in.exited)
	}()
	r.t.Cleanup(func() {
		if in.kill(); r.t.Failed() {
			r.t.Logf("instance %s:\n%s", state, in.log())
		}
	})
	return in
}

func (in *instance) signal(signal syscall.Signal) { _ = in.command.Process.Signal(signal) } // it may have exited

func (in *instance) kill() {
	in.signal(syscall.SIGKILL)
	<-in.exited
}

func (in *instance) stop() {
	in.t.Helper()
	in.says("running on") // from then on, a signal stops it cleanly
	in.signal(syscall.SIGTERM)
	in.exits(0)
}

func (in *instance) log() string {
	text, _ := os.ReadFile(in.logPath)
	return string(text)
}

func (in *instance) says(text string) *instance {
	in.t.Helper()
	testkit.Eventually(in.t, "the log says "+text, func() bool { return strings.Contains(in.log(), text) })
	return in
}

func (in *instance) exits(status int) *instance {
	in.t.Helper()
	select {
	case <-in.exited:
	case <-time.After(testkit.Patience):
		in.signal(syscall.SIGQUIT)
		<-in.exited
	}
	if got := in.command.ProcessState.ExitCode(); got != status {
		in.t.Fatalf("exit status %d, want %d", got, status)
	}
	return in
}

func (in *instance) isRunning() bool {
	select {
	case <-in.exited:
		return false
	default:
		return true
	}
}
