package chronicle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
)

const (
	fileName      = "chronicle.json"
	formatVersion = 1
)

// ErrDamaged is wrapped by the error for a file that may be replaced.
var ErrDamaged = errors.New("it is damaged")

type stored struct {
	Version int `json:"version"`
	// Running is when it was saved by a run that went on, or zero.
	Running  time.Time                   `json:"running,omitzero"`
	Buckets  [len(resolutions)][]Figures `json:"buckets"`
	Timeline []Entry                     `json:"timeline"`
}

// Load puts what a state folder has before what c has, which must be no older.
func (c *Chronicle) Load(dir string) error {
	path := filepath.Join(dir, fileName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var s stored
	err = json.Unmarshal(text, &s) // which reads the version even if a newer layout does not fit
	if s.Version > formatVersion {
		return wire.CheckVersion(path, s.Version, formatVersion)
	}
	if err != nil || s.Version < 1 || slices.ContainsFunc(slices.Concat(s.Buckets[:]...), isPartial) {
		return fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	for i, buckets := range c.buckets {
		c.buckets[i] = join(s.Buckets[i], buckets)
	}
	later := c.timeline
	c.timeline = s.Timeline
	if !s.Running.IsZero() {
		c.Note(s.Running, Crash, "", "the run was last heard of; it was killed, or its machine went down")
	}
	for _, e := range later {
		c.Note(e.Time, e.Kind, e.Subject, e.Text)
	}
	return nil
}

func isPartial(f Figures) bool { return f.Sums == nil || f.Peaks == nil }

func join(earlier, later []Figures) []Figures {
	if len(earlier) > 0 && len(later) > 0 && earlier[len(earlier)-1].Time.Equal(later[0].Time) {
		shared := &earlier[len(earlier)-1]
		shared.add(&later[0])
		shared.Notables = choose(slices.Concat(shared.Notables, later[0].Notables), openRoom)
		later = later[1:]
	}
	return append(earlier, later...)
}

// Save replaces the file in a state folder. running is the time if the run goes on, and otherwise zero.
// It does not wait for the disk, which commits need: a crash of the machine may cost the chronicle.
func (c *Chronicle) Save(dir string, running time.Time) error {
	text, err := json.Marshal(stored{Version: formatVersion, Running: running, Buckets: c.buckets, Timeline: c.timeline})
	if err != nil {
		return err
	}
	path := filepath.Join(dir, fileName)
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
