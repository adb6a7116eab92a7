// Package scenario runs scripts that describe a live pipeline against the real
// binary, and in memory. A script names no file and no topic, so every Backend runs all of them.
//
// A script is a pipeline whose inputs, tables and outputs have no place, a line
// of three dashes, and then commands, one to a line:
//
//	start                     start garnish
//	stop                      stop it with a signal; it must exit with 0
//	kill                      kill -9
//	fails TEXT                it exits with 1, and has logged TEXT
//	logs TEXT                 it logs TEXT
//	event INPUT RECORD        write an event, which need not be valid
//	row TABLE RECORD          write a row, likewise
//	delete TABLE KEY [TIME]   delete a row; KEY is JSON
//	expect OUTPUT JSON        the output's next record; the text "*" matches any value
//	quiet DURATION            no output has an unexpected record after so long
//	mark                      note the time
//	elapsed DURATION          at least so long has passed since the mark
//
// At the end garnish is stopped, and the outputs must hold exactly what was
// expected. No script relies on speed: to know that an event has been parked, it
// sends another that passes and expects that.
package scenario

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"testing"
)

//go:embed scripts/*.txt
var scripts embed.FS

// Backend is where the events, rows and outputs of one script live.
type Backend interface {
	// Pipeline returns settings for the top level.
	Pipeline() Settings
	// Input, Table and Output make an empty place, and return the settings that name it.
	Input(name string) Settings
	Table(table Table) Settings
	Output(name string) Settings

	// Event, Row and Delete return once a reader would see what they wrote. at is
	// the time of a delete in RFC 3339, or "" if the table has no time.
	Event(input, record string) error
	Row(table Table, record string) error
	Delete(table Table, key, at string) error
	// Read returns all of an output's records so far, in order.
	Read(output string) ([]string, error)
}

// Settings are added to a part of the pipeline.
type Settings map[string]any

// Table is what a script says about a table.
type Table struct {
	Name string `yaml:"-"`
	Key  string `yaml:"key"`
	Time string `yaml:"time"`
}

// Run runs every script as a parallel subtest, each on a backend of its own.
// TestMain must call product.Main.
func Run(t *testing.T, newBackend func(*testing.T) Backend) {
	eachScript(t, func(t *testing.T, script string) {
		settings, _, _ := strings.Cut(script, "\n---\n")
		backend := newBackend(t)
		placed, err := place(settings, backend)
		if err != nil {
			t.Fatal(err)
		}
		play(t, script, placed, backend, newBinary(t, placed.text))
	})
}

func eachScript(t *testing.T, run func(t *testing.T, script string)) {
	names, err := fs.Glob(scripts, "scripts/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(path.Base(name), ".txt"), func(t *testing.T) {
			t.Parallel()
			script, err := scripts.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			run(t, string(script))
		})
	}
}
