// Package contest runs engines in alternating turns, checks that their outputs agree, and reports.
package contest

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"example.com/garnish/bench/internal/checksum"
)

// Role is what a contestant's figures are for.
type Role int

// The roles.
const (
	Subject Role = iota
	Peer         // ratios are to the fastest peer
	Floor        // only copies the output of the turn before
)

// Contestant is one engine with one configuration.
type Contestant struct {
	Name string
	Role Role
	Run  func(*Turn) error

	// Sequel, if set, measures something more once the turn's output has been checked.
	Sequel func(*Turn) error
}

// Probe is a measurement with no peer, taken once after all turns.
type Probe struct {
	Name      string
	OnRequest bool // runs only when asked for by name
	Run       func(*Turn) error
}

// What a contest's Results may be, other than a number of lines.
const (
	AsTheFirst = -1 // as many as the first output has
	Unchecked  = -2 // the contestants do different jobs, and check their own outputs
)

// Contest is one form of one workload.
type Contest struct {
	Title       string
	Events      int
	Scale       float64   // of the data, against its full size
	Results     int       // the lines that every output must have, if not one for each event
	Figures     []*Figure // if set, the report's columns in place of the usual ones
	Contestants []Contestant
	Probes      []Probe
}

// Run gives each contestant its turns in dir, and writes the results as Markdown. It returns the median CPU time of each.
func (c Contest) Run(dir string, runs int, w io.Writer) (cpuSeconds []float64, err error) {
	turns := make([][]*Turn, len(c.Contestants))
	referee := referee{lines: cmp.Or(c.Results, c.Events)}
	var previous *Turn
	for run := range runs {
		for i, contestant := range c.Contestants {
			turn, err := c.begin(dir, contestant.Role, previous)
			if err == nil {
				err = referee.play(contestant, turn, run == 0)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", c.Title, contestant.Name, err)
			}
			log.Printf("%s, turn %d: %s: %s", c.Title, run+1, contestant.Name, c.progress(turn))
			turns[i], previous = append(turns[i], turn), turn
		}
	}
	if _, err := io.WriteString(w, c.report(turns, referee.checked)); err != nil {
		return nil, err
	}
	for _, probe := range c.Probes {
		turn, err := c.begin(dir, Subject, nil)
		if err == nil {
			err = probe.Run(turn)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", c.Title, probe.Name, err)
		}
		if _, err := fmt.Fprintf(w, "- %s: %s\n", probe.Name, notes([]*Turn{turn})); err != nil {
			return nil, err
		}
	}
	for _, own := range turns {
		cpuSeconds = append(cpuSeconds, median(own, cpu))
	}
	return cpuSeconds, nil
}

// begin clears away earlier turns, except for the output that a floor needs.
func (c Contest) begin(dir string, role Role, previous *Turn) (*Turn, error) {
	turn := &Turn{Dir: filepath.Join(dir, "turn"), events: c.Events, scale: c.Scale, figures: map[*Figure]float64{}}
	kept := filepath.Join(dir, "previous")
	if err := os.RemoveAll(kept); err != nil {
		return nil, err
	}
	if role == Floor && previous != nil {
		if err := os.Rename(previous.OutputDir(), kept); err != nil {
			return nil, err
		}
		var err error
		turn.Previous, err = filesIn(kept)
		if err != nil {
			return nil, err
		}
	}
	if err := os.RemoveAll(turn.Dir); err != nil {
		return nil, err
	}
	return turn, os.MkdirAll(turn.OutputDir(), 0o755)
}

// referee checks the values of each contestant's first output, and the length of the others.
type referee struct {
	lines   int
	checked []string
	want    checksum.Sum // of checked[0]
}

func (r *referee) play(contestant Contestant, turn *Turn, first bool) error {
	turn.First = first
	if err := contestant.Run(turn); err != nil {
		return err
	}
	if contestant.Role == Floor || r.lines == Unchecked {
		return nil
	}
	var err error
	if first {
		err = r.compare(contestant.Name, turn)
	} else {
		err = turn.ExpectLines(r.lines)
	}
	if err != nil || contestant.Sequel == nil {
		return err
	}
	return contestant.Sequel(turn)
}

func (r *referee) compare(name string, turn *Turn) error {
	sum, err := turn.output(checksum.Files)
	if r.lines == AsTheFirst {
		r.lines = max(1, sum.Lines) // empty outputs would agree on nothing
	}
	switch {
	case err != nil:
		return err
	case sum.Lines != r.lines:
		return wrongLength(sum.Lines, r.lines)
	case len(r.checked) > 0 && sum != r.want && turn.sum != nil:
		return fmt.Errorf("its output differs from that of %s", r.checked[0])
	case len(r.checked) > 0 && sum != r.want:
		return fmt.Errorf("its output differs from that of %s; -keep leaves it in %s", r.checked[0], turn.OutputDir())
	}
	r.checked = append(r.checked, name)
	r.want = sum
	return nil
}
