package contest

import (
	"os"
	"strings"
	"testing"
	"time"

	"example.com/garnish/bench/internal/checksum"
)

func writer(name string, outputs ...string) Contestant {
	return Contestant{Name: name, Run: func(t *Turn) error {
		output := outputs[0]
		outputs = outputs[1:]
		return os.WriteFile(t.OutputFile(), []byte(output), 0o644)
	}}
}

func TestOnlyAgreeingOutputsAreReported(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"2\n1.0\n", "1\n2\n", "Checksums agree: a, b"},
		{"1\n3\n", "1\n2\n", "differs from that of a"},
		{"1\n", "1\n2\n", "1 lines instead of 2"},
		{"1\n2\n", "1\n2\n2\n", "3 lines instead of 2"},
	} {
		contest := Contest{Events: 2, Contestants: []Contestant{
			writer("a", "1\n2\n", "1\n2\n"), writer("b", c.first, c.second),
		}}
		var report strings.Builder
		if _, err := contest.Run(t.TempDir(), 2, &report); err != nil {
			report.WriteString(err.Error())
		}
		if !strings.Contains(report.String(), c.want) {
			t.Errorf("%q then %q: want %q in %q", c.first, c.second, c.want, &report)
		}
	}
}

func TestAnUnknownLengthIsThatOfTheFirstOutput(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"1\n", "1\n", "Checksums agree: a, b"},
		{"1\n", "1\n1\n", "2 lines instead of 1"},
		{"", "", "0 lines instead of 1"},
	} {
		contest := Contest{Events: 5, Results: AsTheFirst, Contestants: []Contestant{writer("a", c.first), writer("b", c.second)}}
		var report strings.Builder
		if _, err := contest.Run(t.TempDir(), 1, &report); err != nil {
			report.WriteString(err.Error())
		}
		if !strings.Contains(report.String(), c.want) {
			t.Errorf("%q and %q: want %q in %q", c.first, c.second, c.want, &report)
		}
	}
}

func TestWorkAddsUpOverTheCommandsOfATurn(t *testing.T) {
	var turn Turn
	turn.AddWork(Work{Known: true, Commits: 2, Samples: 10, SerialSamples: 9})
	turn.AddWork(Work{Known: true, Commits: 3, Samples: 30, SerialSamples: 1})
	if got := strings.Join(workCells([]*Turn{&turn}), " "); got != "5 25%" {
		t.Errorf("got %q, want 5 commits and 25%%", got)
	}
}

func TestSteadyRateLeavesOutStartAndEnd(t *testing.T) {
	var samples []sample
	for second, size := range []int64{0, 0, 0, 25, 50, 75, 100, 100, 100} {
		samples = append(samples, sample{time.Unix(int64(second), 0), size})
	}
	if got := steadyShare(samples); got != 0.25 {
		t.Errorf("got %v of the output a second, want 0.25", got)
	}
}

func TestFiguresAreComparedWithTheBetterPeer(t *testing.T) {
	lower, higher := &Figure{Format: "%.0f", Better: Lower}, &Figure{Format: "%.0f", Better: Higher}
	entry := func(name string, role Role, value float64) Contestant {
		return Contestant{Name: name, Role: role, Run: func(t *Turn) error {
			t.Record(lower, value)
			t.Record(higher, value)
			t.Deliver(checksum.Sum{Lines: 1})
			return nil
		}}
	}
	contest := Contest{Events: 1, Figures: []*Figure{lower, higher}, Contestants: []Contestant{
		entry("a", Subject, 2), entry("b", Peer, 4), entry("c", Peer, 8),
	}}
	var report strings.Builder
	if _, err := contest.Run(t.TempDir(), 2, &report); err != nil {
		t.Fatal(err)
	}
	if want := "| a | 2, **2.00x** | 2, **0.25x** |"; !strings.Contains(report.String(), want) {
		t.Errorf("want %q in %q", want, &report)
	}
}
