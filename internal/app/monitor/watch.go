package monitor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/garnish/internal/app/chronicle"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
)

const (
	samplePeriod = 2 * time.Second
	// freshEnough is the age up to which a sample serves those who ask for the history.
	freshEnough = 200 * time.Millisecond
	// failureSpan is how far back bad events and failing rules count against the health.
	failureSpan = 30 * time.Second
	savePeriod  = 10 * time.Second
	// restFactor keeps work whose cost depends on the data to half a percent of one core.
	restFactor = 200
)

// watch is what is known of a run only because it is looked at all the time.
type watch struct {
	on    bool          // set before the run begins
	ended chan struct{} // closed once end is set
	end   report.Reason

	// sampling guards the fields below it. It is taken before Recorder.open.
	sampling  sync.Mutex
	chronicle chronicle.Chronicle
	last      report.Status
	sampled   time.Time // when that was complete, which is seconds later if the brokers are silent
	loaded    bool      // from a state folder
	unwritten bool      // what that folder has must stay as it is
	dir       string    // the folder, while this run holds it

	mu       sync.Mutex
	failures []report.Reason
	standing []report.Reason // of the last status
}

func (w *watch) ending() (end report.Reason, ended bool) {
	select {
	case <-w.ended:
		return w.end, true
	default:
		return end, false
	}
}

// complete adds the reasons that watching has found, dates them all, and leaves out those within their grace.
func (w *watch) complete(found []report.Reason, now time.Time) (reasons []report.Reason) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, reason := range slices.Concat(found, w.failures) {
		if !slices.ContainsFunc(reasons, reason.Same) {
			reasons = append(reasons, reason)
		}
	}
	for i := range reasons {
		if at := slices.IndexFunc(w.standing, reasons[i].Same); at >= 0 {
			reasons[i].Since = w.standing[at].Since
		} else if reasons[i].Since.IsZero() {
			reasons[i].Since = now
		}
	}
	w.standing = slices.Clone(reasons)
	return slices.DeleteFunc(reasons, func(r report.Reason) bool { return now.Sub(r.Since) < graces[r.Kind] && graces[r.Kind] > 0 })
}

// Watch has the run time its steps and keep its history. It must be called before the run begins.
func (m *Monitor) Watch() {
	m.run.watch.on = true
	for i := range m.plan.Chain.Links {
		step := &m.plan.Pipeline.Steps[i]
		onDemand := step.Join != nil && m.plan.Chain.Env.Table(step.Join.Table).Spec.OnDemand != nil
		m.plan.Chain.Links[i].Meter = &report.Meter{Remote: onDemand || step.Call != nil}
	}
	m.plan.Chain.Env.Notables.Drain()
}

// Keep looks at a run that is being watched until end is called, with the run's error.
func (m *Monitor) Keep() (end func(error)) {
	w := &m.run.watch
	if !w.on {
		return func(error) {}
	}
	w.sampling.Lock()
	w.last = report.Status{Time: time.Now()}
	w.chronicle.Note(w.last.Time, chronicle.Start, "", "the run started")
	w.sampling.Unlock()

	ctx, cancel := context.WithCancel(context.Background())
	var keeper sync.WaitGroup
	keeper.Go(func() { m.keepSampling(ctx) })
	return func(err error) {
		cancel()
		keeper.Wait()
		m.finish(ctx, err)
	}
}

func (m *Monitor) keepSampling(ctx context.Context) {
	w := &m.run.watch
	var saveAt time.Time
	for wait.For(ctx, samplePeriod) {
		w.sampling.Lock()
		m.sample(ctx)
		if began := time.Now(); began.After(saveAt) {
			m.run.save(began)
			saveAt = began.Add(max(savePeriod, restFactor*time.Since(began)))
		}
		w.sampling.Unlock()
	}
}

// sample adds to the chronicle what has happened since the last sample.
func (m *Monitor) sample(ctx context.Context) {
	w := &m.run.watch
	status := m.Status(ctx)
	if status.Summary == nil {
		status.Summary = w.last.Summary // the steps' counters outlast a runner
	}
	if group := status.Group; group == nil || group.Rebalancing || group.Fault != "" {
		status.Group = w.last.Group // moves are told between settled groups
	}
	figures := figuresBetween(&w.last, &status)
	for _, n := range m.plan.Chain.Env.Notables.Drain() {
		figures.Notables = append(figures.Notables, m.redactNotable(n))
	}
	for _, link := range m.plan.Chain.Links {
		if slowest := link.Meter.TakeSlowest(); slowest > 0 {
			figures.Peaks[figure("slowest", link.Name)] = slowest.Seconds()
		}
	}
	w.chronicle.Add(figures, status.Time)
	noter(m.note).changes(&w.last, &status)
	w.last = status
	w.sampled = time.Now()

	recent := w.chronicle.Last(failureSpan, status.Time, isCharted).Total
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = failureReasons(recent.Sums, recent.Notables)
}

// redactNotable keeps secrets from the disk.
func (m *Monitor) redactNotable(n report.Notable) report.Notable {
	if key := m.Redact(n.Key); key != n.Key {
		n.Key = key
		n.Parts = nil
	}
	n.Example = m.Redact(n.Example)
	return n
}

func (m *Monitor) note(at time.Time, kind, subject, text string) {
	m.run.watch.chronicle.Note(at, kind, subject, m.Redact(text))
}

// finish is given a context that has ended, so that its sample asks nothing of the brokers.
func (m *Monitor) finish(ctx context.Context, err error) {
	w := &m.run.watch
	w.sampling.Lock()
	defer w.sampling.Unlock()
	w.end = report.Reason{Verdict: report.Ended, Kind: endedKind, Subject: "the run", Cause: "it was stopped, or its inputs ended", Since: time.Now().UTC()}
	kind := chronicle.Stop
	if err != nil {
		kind = chronicle.Crash
		w.end.Cause = "it failed: " + m.Redact(err.Error())
	}
	close(w.ended)
	if w.dir != "" {
		m.sample(ctx)
	}
	m.note(w.end.Since, kind, "", "the run ended; "+w.end.Cause)
	m.run.save(time.Time{})
}

// AwaitEnd returns why the run has ended, once it has, or nil if ctx ends first.
func (m *Monitor) AwaitEnd(ctx context.Context) *report.Reason {
	select {
	case <-m.run.watch.ended:
		return new(m.run.watch.end)
	case <-ctx.Done():
		return nil
	}
}

// History returns the figures and the timeline of the time up to now, also from earlier runs.
func (m *Monitor) History(ctx context.Context, length time.Duration) chronicle.Range {
	w := &m.run.watch
	w.sampling.Lock()
	defer w.sampling.Unlock()
	_, ended := w.ending()
	if !ended && !w.last.Time.IsZero() && time.Since(w.sampled) > freshEnough {
		m.sample(context.WithoutCancel(ctx))
	}
	return w.chronicle.Last(length, time.Now(), isCharted)
}

// ShowFolder offers the state folder for the history, once the run holds that. It is "" if none is kept.
func (r *Recorder) ShowFolder(dir string) {
	w := &r.watch
	w.sampling.Lock()
	defer w.sampling.Unlock()
	w.dir = dir
	if !w.on || w.loaded || dir == "" {
		return
	}
	w.loaded = true
	err := w.chronicle.Load(dir)
	if errors.Is(err, chronicle.ErrDamaged) {
		r.plan.Log.Warn("the dashboard's history starts afresh", "cause", err)
	} else if err != nil {
		w.unwritten = true
		r.plan.Log.Warn("the dashboard's history is left as it is, and this run's is not kept", "cause", err)
	}
}

func (r *Recorder) withdrawFolder() {
	r.watch.sampling.Lock()
	defer r.watch.sampling.Unlock()
	r.watch.dir = ""
}

// save goes on without a history that cannot be written: no result depends on it.
func (r *Recorder) save(running time.Time) {
	w := &r.watch
	if w.dir == "" || w.unwritten {
		return
	}
	if err := w.chronicle.Save(w.dir, running); err != nil {
		r.plan.Chain.Env.Warner.Warnf("chronicle", "the dashboard's history cannot be saved: %v", err)
	}
}
