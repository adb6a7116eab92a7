package names

import (
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// unseen is a name that nothing has had.
type unseen struct {
	shape.Wanted
	of    string      // what lacks it
	table string      // its name, if that is a table
	lack  *shape.Lack // may be nil
}

func (c *Checker) lookOutFor(absent []absence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.columns = nil
	for _, a := range absent {
		switch {
		case a.Table != "":
			c.columns = append(c.columns, a)
		case a.watch != nil && !a.Inner:
			a.watch.Add(a.Wanted())
		}
	}
}

// watchedEncoder shows a Watch what an output writes.
type watchedEncoder struct {
	task.Encoder
	watch *shape.Watch
}

// Watched returns an output's encoder, made to look out for the names that the output reads.
func (c *Checker) Watched(output int, encoder task.Encoder) task.Encoder {
	if c.outputs[output] == nil {
		return encoder
	}
	return watchedEncoder{encoder, c.outputs[output]}
}

func (w watchedEncoder) Append(dst []byte, e *event.Event) ([]byte, error) {
	if w.watch.Active() {
		w.watch.See(e)
	}
	return w.Encoder.Append(dst, e)
}

// allUnseen may be called from any goroutine.
func (c *Checker) allUnseen(tables load.Set) (all []unseen) {
	collect := func(watch *shape.Watch, at, of string) {
		wanted := watch.Unseen()
		if len(wanted) == 0 {
			return
		}
		sample := watch.Sample()
		for _, name := range wanted {
			if !strings.HasPrefix(name.Setting, at) {
				name.Setting = settingPath(at, name.Setting) // whoever added it did not know where it stands
			}
			lacking := of
			if name.Input != "" {
				lacking = "input " + name.Input
			}
			all = append(all, unseen{Wanted: name, of: lacking, lack: sample.Lacks(name.Path)})
		}
	}
	for i, table := range tables {
		if table != nil && table.Intake() != nil {
			name := c.pipeline.Tables[i].Name
			collect(table.Intake().Watch, "tables."+name, "table "+name)
		}
	}
	for _, in := range c.inputs {
		collect(in.Intake.Watch, "inputs."+in.Intake.Name, "input "+in.Intake.Name)
	}
	for i, link := range c.chain.Links {
		collect(link.Watch, config.StepPath(c.pipeline, i), "the events")
	}
	for i, watch := range c.outputs {
		if watch != nil {
			collect(watch, "outputs."+c.pipeline.Outputs[i].Name, "the events")
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(all, c.noted...)
}

// NeverSeen lists the names that have yet to be seen. It may be called from any goroutine.
func (c *Checker) NeverSeen(tables load.Set) (list []report.UnseenName) {
	for _, u := range c.allUnseen(tables) {
		name := report.UnseenName{Name: c.redact(u.Path.String()), Of: u.of, Place: config.Locate(c.pipeline, u.Setting).String(), Within: u.Within}
		if u.lack != nil {
			name.Near = u.lack.Hint()
		}
		list = append(list, name)
	}
	return list
}

func (c *Checker) noteUnseen(u unseen) {
	c.warn(u)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.noted, func(old unseen) bool { return old.of == u.of && slices.Equal(old.Path, u.Path) }) {
		c.noted = append(c.noted, u)
	}
}

// warn logs a name once, however many settings read it.
func (c *Checker) warn(u unseen) {
	message := fmt.Sprintf("%q has not been seen in %s, and is read as null", u.Path, u.of)
	if u.Within != "" {
		message = u.Within + ": " + message
	}
	advice := "; correct it, or if it is only rare, write ?? null after it"
	if u.lack != nil {
		if meant := u.lack.Hint(); meant != "" {
			advice = fmt.Sprintf("; did you mean %q?", meant)
		}
		advice += c.formatAdvice(u.lack, u.table)
	}
	c.chain.Env.Warner.Warnf("unseen "+u.of+" "+u.Path.String(), "%v", config.Problemf(c.pipeline, u.Setting, "%s", message+advice))
}

// WarnOfAbsent logs the names that a sample lacks, for a command that will see no more.
func (s *Survey) WarnOfAbsent() {
	for _, a := range s.absent {
		if a.Table == "" && a.Sampled && a.watch != nil {
			s.checker.warn(unseen{Wanted: a.Wanted(), of: "the first events", lack: a.Lack.Lack})
		}
	}
	s.checker.WarnOfUnseen(s.seen.Tables)
}

// noteUnseenColumns searches the tables for the columns that their first rows lacked.
func (c *Checker) noteUnseenColumns(tables load.Set) {
	c.mu.Lock()
	columns := c.columns
	c.noted = slices.DeleteFunc(c.noted, func(u unseen) bool { return u.table != "" })
	c.mu.Unlock()
	for _, a := range columns {
		// A table that cannot be read fails the run by itself.
		has, err := hasColumn(tables[c.chain.Env.Table(a.Table).Number], a.Path)
		if !has && err == nil {
			c.noteUnseen(unseen{Wanted: a.Wanted(), of: "table " + a.Table, table: a.Table, lack: a.Lack.Lack})
		}
	}
}

// WarnOfUnseen logs the names that have yet to be seen. It may be called from any goroutine.
func (c *Checker) WarnOfUnseen(tables load.Set) {
	for _, u := range c.allUnseen(tables) {
		c.warn(u)
	}
}

// Settle is WarnOfUnseen for the end of a run, while the tables are still open.
func (c *Checker) Settle(tables load.Set) {
	c.noteUnseenColumns(tables)
	c.WarnOfUnseen(tables)
}
