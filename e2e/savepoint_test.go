//go:build services

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/garnish/internal/state"
	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

// ridesAs writes NAME.yaml, which reads the site's topic of rides as a group of
// its own. With no tasks it runs locally, and writes files.
func (s *kafkaSite) ridesAs(name string, tasks int) {
	setting, outputs := "", strings.ReplaceAll(ridesToFile, "file: ", "file: "+name+".")
	if tasks > 0 {
		setting, outputs = fmt.Sprintf(", tasks: %d", tasks), ridesToTopics(s.topic(name))
		for _, output := range rideOutputs {
			s.Create(s.topic(name+"."+output), 1, "retention.ms=-1") // windows are stamped with their own, old times
		}
	}
	s.write(name+".yaml", fmt.Sprintf("name: %s\nkafka: {brokers: %q%s}\ninputs:\n  events: {topic: %s, %s}\n",
		s.topic(name), strings.Join(s.Brokers, ","), setting, s.topic("events"), rideTimes)+rideTables+rideSteps+outputs)
}

func (s *kafkaSite) runRides(name string, flags ...string) *product.Process {
	return s.garnish(append([]string{"run", name + ".yaml", "--until-end"}, flags...)...)
}

func (s *kafkaSite) addRides(half int) {
	s.append("riders.jsonl", riders(half))
	s.Produce(s.topic("events"), rides(half)...)
}

// written returns an output of a pipeline, which has at least some lines.
func (s *kafkaSite) written(name, output string, minCount int) string {
	if strings.Contains(s.read(name+".yaml"), "tasks:") {
		return values(s.Committed(s.topic(name+"."+output), minCount))
	}
	return s.read(name + "." + output + ".jsonl")
}

// continues checks that one pipeline wrote what another had left of an unbroken run's results.
func (s *kafkaSite) continues(second, first string) {
	s.t.Helper()
	for _, output := range rideOutputs {
		before, want := s.written(first, output, 1), s.written("unbroken", output, 1)
		s.sameLines(first+" and "+second+": "+output, before+s.written(second, output, strings.Count(want, "\n")-strings.Count(before, "\n")), want)
	}
}

func TestASavepointResumesAtAnotherScaleAndOnTheOtherRunner(t *testing.T) {
	s := newKafkaSite(t)
	s.create(ridePartitions, "events")
	for name, tasks := range map[string]int{"unbroken": 0, "four": 4, "seven": 7, "down": 0, "local": 0, "up": 2} {
		s.ridesAs(name, tasks)
	}
	s.addRides(0)
	for _, name := range []string{"four", "local"} {
		s.runRides(name).Exit(0)
		s.garnish("savepoint", name+".yaml", name+".savepoint").Exit(0, "steps with state: 4")
	}
	s.runRides("four", "--from", "four.savepoint").Exit(2, "needs empty state")
	s.addRides(1)
	s.runRides("unbroken").Exit(0)

	// An instance dies once the restore is decided, and then two start at once.
	doomed := s.garnish("run", "seven.yaml", "--from", "four.savepoint")
	doomed.AwaitLog("is running")
	doomed.Kill()
	one, other := s.runRides("seven", "--from", "four.savepoint"), s.garnish("run", "seven.yaml", "--from", "four.savepoint", "--state", "other")
	one.Exit(0)
	other.AwaitLog("is running") // it may have joined the group only now
	s.garnish("savepoint", "seven.yaml", "never").Exit(1, "the pipeline is running")
	other.Stop()
	s.continues("seven", "four")

	s.runRides("down", "--from", "four.savepoint").Exit(0)
	s.continues("down", "four")

	s.runRides("up", "--from", "local.savepoint").Exit(0)
	s.check(os.Remove(s.path("local.savepoint")))
	s.runRides("up", "--from", "local.savepoint", "--state", "lost").Exit(0)
	s.continues("up", "local")
}

func TestStateInKafkaIsExportedEditedAndImported(t *testing.T) {
	s := newKafkaSite(t)
	s.create(ridePartitions, "events")
	for name, tasks := range map[string]int{"unbroken": 0, "old": 2, "new": 3} {
		s.ridesAs(name, tasks)
	}
	s.addRides(0)
	s.runRides("old").Exit(0)
	s.garnish("state", "export", "old.yaml", "state.jsonl").Exit(0)
	s.garnish("state", "delete", "old.yaml", "window", "3").Exit(0)
	s.garnish("state", "get", "old.yaml", "window", "3").Exit(1, "no state for the key")
	s.garnish("state", "import", "new.yaml", "state.jsonl").Exit(0)
	s.garnish("state", "get", "new.yaml", "window", "3").Exit(0)
	s.addRides(1)
	s.runRides("unbroken").Exit(0)
	s.runRides("new").Exit(0)
	s.continues("new", "old")

	s.write("edited.yaml", strings.Replace(s.read("old.yaml"), "dedupe: {key: id", "dedupe: {key: at", 1))
	s.garnish("check", "edited.yaml", "--state", "absent").Exit(2, "step dedupe:id has state")
	inUse, err := state.Open(filepath.Join(s.dir, "busy"), state.Options{})
	s.check(err)
	s.garnish("check", "edited.yaml", "--state", "busy").Exit(2, "step dedupe:id has state")
	s.check(inUse.Close())

	topics, err := s.Admin.ListTopics(t.Context())
	s.check(err)
	for name := range topics {
		if strings.HasPrefix(name, s.topic("old")+"-dedupe") && strings.HasSuffix(name, "-repartition") {
			s.Produce(name, testkit.Record(1, "", "\x01e"+strings.Repeat("\x00", 12)+"an event"))
		}
	}
	s.garnish("savepoint", "old.yaml", "never").Exit(1, "on their way to step dedupe:id", "--until-end")
}
