//go:build services

package local_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/proxytest"
)

// behindProxy has the pipelines that are written from now on go through a proxy.
func (r *rig) behindProxy() *proxytest.Proxy {
	proxy := proxytest.Start(r.t, r.Brokers)
	r.seed = proxy.Brokers[0]
	return proxy
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	testkit.Eventually(r.t, "the log says "+text, func() bool { return strings.Contains(r.read(logName), text) })
}

func TestAnOutageOfTheInputIsWaitedOut(t *testing.T) {
	r := newRig(t)
	in, proxy := r.Topic("in", 2), r.behindProxy()
	r.pipeline(topicToFile, in, "earliest")
	end := r.start()
	r.Produce(in, at(0, 1))
	r.awaitLines("out.jsonl", 1)
	proxy.Cut()
	r.Produce(in, at(1, 2))
	r.awaitLog("waiting for ")
	proxy.Mend()
	r.awaitLines("out.jsonl", 2)
	proxy.Cut()
	end(syscall.SIGTERM)
	proxy.Mend()
	r.Produce(in, at(0, 3))
	r.run("--until-end")
	r.expect("out.jsonl", `{"n":1}`, `{"n":2}`, `{"n":3}`)
}

func TestAnOutageOfTheOutputIsWaitedOut(t *testing.T) {
	r := newRig(t)
	out, proxy := r.Topic("out", 1), r.behindProxy()
	r.pipeline("\ninputs:\n  events: {file: in.jsonl, follow: true}\nsteps:\n  - copy: audit\noutputs:\n  out: {topic: %s}\n  audit: {file: audit.jsonl}", out)
	r.write("in.jsonl", `{"n":1}`+"\n")
	end := r.start()
	r.Committed(out, 1)
	proxy.Cut()
	r.append("in.jsonl", `{"n":2}`+"\n")
	r.awaitLog("waiting for Kafka")
	proxy.Mend()
	r.Committed(out, 2)

	// The brokers go in the middle of a commit.
	ending := proxy.Hold(kmsg.EndTxn, r.group)
	r.append("in.jsonl", `{"n":3}`+"\n")
	select {
	case <-ending.Caught:
	case <-time.After(testkit.Patience):
		t.Fatal("no commit came")
	}
	proxy.Cut()
	proxy.Mend()
	got := values(r.Committed(out, 3))
	end(syscall.SIGTERM)
	if r.expect("audit.jsonl", got...); !slices.Equal(got, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}) {
		t.Errorf("got %q", got)
	}
}
