//go:build services && unix

package kafka_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/testkit/proxytest"
)

const twoStages = copying + `
tables: {rows: {topic: "@rows", key: k, sharded: true}}
steps:
` + countingPasses + `  - join: {table: rows, key: k, into: row}
`

func (r *rig) expectOnePass(count int) {
	r.t.Helper()
	for _, record := range r.Committed(r.name("out"), count) {
		if !strings.Contains(string(record.Value), `"passes":1`) {
			r.t.Errorf("the output has %s", record.Value)
		}
	}
}

func TestAnEditRollsUnlessItMovesAStep(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "rows", "out")
	r.pipeline(twoStages)
	a := r.serve("a").says("is running")
	edited := twoStages + "  - set: {edited: true}\n"
	r.pipeline(edited)
	b := r.serve("b")
	b.seesAtRest(2, 1)

	r.pipeline(movedAcross(edited))
	r.start("c").exits(2).says("moves step set").says("stop them all first")
	r.park(10)
	r.expectOnePass(10)
	a.stop()
	b.stop()
	r.park(10)
	r.start("c", "--until-end").exits(0)
	r.expectOnePass(20)
}

func TestAStepDoesNotMovePastEventsBetweenStages(t *testing.T) {
	r := newRig(t)
	proxy := proxytest.Start(t, r.Brokers)
	r.topics(1, "in", "rows", "out")
	r.pipelineAt(proxy.Brokers, twoStages)
	proxy.Hold(kmsg.InitProducerID, "join-rows-k") // so that the second stage never starts
	a := r.start("a")
	r.send("in", 0, `{"id":1,"k":"a"}`)
	r.awaitOffset(0, 1)
	a.kill()

	r.pipeline(movedAcross(twoStages))
	r.start("a", "--until-end").exits(2).says("are still in topic").says("--until-end")
	r.pipeline(twoStages)
	r.start("a", "--until-end").exits(0)
	r.pipeline(movedAcross(twoStages))
	r.send("in", 0, `{"id":2,"k":"a"}`)
	r.start("a", "--until-end").exits(0)
	r.expectOnePass(2)
}

func TestAnInstanceThatSleptThroughAnEditStops(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in", "rows", "out")
	r.pipeline(twoStages)
	r.send("in", 0, `{"id":1,"k":"a"}`)
	a := r.start("a")
	r.expectOnePass(1)
	a.signal(syscall.SIGSTOP)
	r.pipeline(movedAcross(twoStages))
	r.start("b").says("is running")
	a.signal(syscall.SIGCONT)
	a.exits(2).says("has gone over to an edited pipeline")
	r.send("in", 0, `{"id":2,"k":"a"}`)
	r.expectOnePass(2)
}

func TestAStepDoesNotMovePastParkedEvents(t *testing.T) {
	parking := strings.Replace(twoStages, "into: row", "into: row, wait: 1h", 1)
	t.Run("to another stage", func(t *testing.T) { movePastParkedEvents(t, parking) })
	t.Run("within a stage", func(t *testing.T) { movePastParkedEvents(t, strings.Replace(parking, ", sharded: true", "", 1)) })
}

func movePastParkedEvents(t *testing.T, parking string) {
	t.Helper()
	r := newRig(t)
	r.topics(1, "in", "rows", "out")
	r.pipeline(parking)
	r.send("in", 0, `{"id":1,"k":"a"}`)
	r.start("a", "--until-end").exits(0)
	r.pipeline(movedAcross(parking))
	r.start("a", "--until-end").exits(2).says("step join:rows:k has parked events")
	r.send("rows", 0, `{"k":"a","v":"A"}`)
	r.pipeline(parking)
	r.start("a", "--until-end").exits(0)
	r.pipeline(movedAcross(parking))
	r.send("in", 0, `{"id":2,"k":"a"}`)
	r.start("a", "--until-end").exits(0)
	r.expectOnePass(2)
}
