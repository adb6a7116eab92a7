package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// unseenPause is how often a live run logs the names that it has yet to see.
const unseenPause = 3 * time.Second

// names is what a run knows of the names that it has not seen, beside the Watches
// of its sources and links.
type names struct {
	outputs []*shape.Watch // nil for one that names no field

	mu      sync.Mutex
	columns []absence // of tables, whose rows no Watch sees
	noted   []unseen  // found by a look at a table or a history
}

// unseen is a name that nothing has had.
type unseen struct {
	shape.Wanted
	of    string      // what lacks it
	table string      // its name, if that is a table
	lack  *shape.Lack // may be nil
}

func newNames(p *config.Pipeline, layout *event.Layout) *names {
	n := &names{outputs: make([]*shape.Watch, len(p.Outputs))}
	for i, o := range p.Outputs {
		if o.Key != nil || o.Columns != nil || o.DeleteWhen != "" {
			n.outputs[i] = shape.NewWatch(layout)
		}
	}
	return n
}

func (n *names) lookOutFor(absent []absence) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.columns = nil
	for _, a := range absent {
		switch {
		case a.Table != "":
			n.columns = append(n.columns, a)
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

func (n *names) watched(output int, encoder task.Encoder) task.Encoder {
	if n.outputs[output] == nil {
		return encoder
	}
	return watchedEncoder{encoder, n.outputs[output]}
}

func (w watchedEncoder) Append(dst []byte, e *event.Event) ([]byte, error) {
	if w.watch.Active() {
		w.watch.See(e)
	}
	return w.Encoder.Append(dst, e)
}

// allUnseen may be called from any goroutine.
func (e *Engine) allUnseen(tables load.Set) (all []unseen) {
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
		if name := e.pipeline.Tables[i].Name; table != nil && table.Intake() != nil {
			collect(table.Intake().Watch, "tables."+name, "table "+name)
		}
	}
	for _, in := range e.inputs {
		collect(in.Intake.Watch, "inputs."+in.Intake.Name, "input "+in.Intake.Name)
	}
	for i, link := range e.chain.Links {
		collect(link.Watch, stepPath(i), "the events")
	}
	for i, watch := range e.names.outputs {
		if watch != nil {
			collect(watch, "outputs."+e.pipeline.Outputs[i].Name, "the events")
		}
	}
	e.names.mu.Lock()
	defer e.names.mu.Unlock()
	return append(all, e.names.noted...)
}

func (e *Engine) neverSeen(tables load.Set) (list []report.UnseenName) {
	for _, u := range e.allUnseen(tables) {
		name := report.UnseenName{Name: e.redact(u.Path.String()), Of: u.of, Place: config.Locate(e.pipeline, u.Setting).String(), Within: u.Within}
		if u.lack != nil {
			name.Near = u.lack.Hint()
		}
		list = append(list, name)
	}
	return list
}

func (e *Engine) noteUnseen(u unseen) {
	e.warnOfUnseen(u)
	e.names.mu.Lock()
	defer e.names.mu.Unlock()
	if !slices.ContainsFunc(e.names.noted, func(old unseen) bool { return old.of == u.of && slices.Equal(old.Path, u.Path) }) {
		e.names.noted = append(e.names.noted, u)
	}
}

// warnOfUnseen logs a name once, however many settings read it.
func (e *Engine) warnOfUnseen(u unseen) {
	message := fmt.Sprintf("%q has not been seen in %s, and is read as null", u.Path, u.of)
	if u.Within != "" {
		message = u.Within + ": " + message
	}
	advice := "; correct it, or if it is only rare, write ?? null after it"
	if u.lack != nil {
		if meant := u.lack.Hint(); meant != "" {
			advice = fmt.Sprintf("; did you mean %q?", meant)
		}
		advice += e.formatAdvice(u.lack, u.table)
	}
	e.chain.Env.Warner.Warnf("unseen "+u.of+" "+u.Path.String(), "%v", config.Problemf(e.pipeline, u.Setting, "%s", message+advice))
}

// warnOfAbsent logs the names that a sample lacks, for a command that will see no more.
func (s *survey) warnOfAbsent() {
	for _, a := range s.absent {
		if a.Table == "" && a.Sampled && a.watch != nil {
			s.warnOfUnseen(unseen{Wanted: a.Wanted(), of: "the first events", lack: a.Lack.Lack})
		}
	}
	for _, u := range s.allUnseen(s.tables) {
		s.warnOfUnseen(u)
	}
}

// noteUnseenColumns searches the tables for the columns that their first rows lacked.
func (e *Engine) noteUnseenColumns(tables load.Set) {
	e.names.mu.Lock()
	columns := e.names.columns
	e.names.noted = slices.DeleteFunc(e.names.noted, func(u unseen) bool { return u.table != "" })
	e.names.mu.Unlock()
	for _, a := range columns {
		// A table that cannot be read fails the run by itself.
		if has, err := hasColumn(tables[e.chain.Env.Table(a.Table).Number], a.Path); !has && err == nil {
			e.noteUnseen(unseen{Wanted: a.Wanted(), of: "table " + a.Table, table: a.Table, lack: a.Lack.Lack})
		}
	}
}

// keepWarningOfUnseen logs unseen names during a live run, until stop is called.
func (e *Engine) keepWarningOfUnseen() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	if e.live {
		done.Go(func() {
			for wait.For(ctx, unseenPause) {
				if run := e.running.Load(); run != nil {
					for _, u := range e.allUnseen(run.tables) {
						e.warnOfUnseen(u)
					}
				}
			}
		})
	}
	return func() { cancel(); done.Wait() }
}

// settleUnseen is for the end of a run, while the tables are still open.
func (e *Engine) settleUnseen() {
	if run := e.running.Load(); run != nil {
		e.noteUnseenColumns(run.tables)
		for _, u := range e.allUnseen(run.tables) {
			e.warnOfUnseen(u)
		}
	}
}
