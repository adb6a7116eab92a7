package shape

import (
	"slices"
	"sync"
	"sync/atomic"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

const (
	// firstEvents is how many events a Watch takes into its sample before it picks.
	firstEvents = 1000
	// maxWanted bounds what each of those costs, and maxWatched each later one.
	maxWanted  = 256
	maxWatched = 32
	// A Watch that keeps sampling takes one event in sampleEvery, and forgets
	// those that are more than two generations of generationBytes old.
	sampleEvery     = 1024
	generationBytes = 4 << 20
)

// Wanted is a name that a pipeline reads, and that no event has been seen to have.
type Wanted struct {
	Path Path
	// Setting is the one that reads it, within its step or source, and Within the part of
	// that which does, such as a rule, or "".
	Setting, Within string
	// Input, unless it is "", is the only one whose events count.
	Input string
}

// Watch looks out for names in the events that pass one place of a pipeline. Once
// it has seen them all it costs one atomic load, and until then it writes to no
// shared memory but for its sample. It is safe for concurrent use; nil sees nothing.
type Watch struct {
	layout   *event.Layout
	unseen   atomic.Pointer[[]watchedName] // nil for none; never changed in place
	sampling atomic.Bool
	taken    atomic.Int64 // how many events have gone into the sample

	mu             sync.Mutex // guards what follows, and changes to unseen
	added          map[[2]string]bool
	header         *Shape // nil unless the source fixes its columns
	recent, former Shape
	recentBytes    int
}

// watchedName is a name in the form in which events are asked for it.
type watchedName struct {
	Wanted
	field *event.Path
	inner []*event.Path // one for each array on the way; nil for the elements themselves
}

// NewWatch returns a Watch for events that have the layout.
func NewWatch(layout *event.Layout) *Watch {
	return &Watch{layout: layout, added: map[[2]string]bool{}}
}

// Add looks out for a name, unless that has been done before.
func (w *Watch) Add(name Wanted) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := [2]string{name.Input, name.Path.String()}
	if !w.added[id] && len(w.unseenNames()) < maxWanted {
		w.added[id] = true
		w.publish(append(slices.Clip(w.unseenNames()), w.newWatchedName(name)))
	}
}

func (w *Watch) newWatchedName(name Wanted) watchedName {
	pieces := []Path{nil}
	for _, part := range name.Path {
		if part == expr.EachElement && len(pieces[0]) > 0 {
			pieces = append(pieces, nil)
		} else {
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], part)
		}
	}
	l := watchedName{Wanted: name, field: w.layout.Field(pieces[0]...), inner: make([]*event.Path, len(pieces)-1)}
	for i, piece := range pieces[1:] {
		if piece != nil {
			l.inner[i] = event.PathOf(piece...)
		}
	}
	return l
}

func (l *watchedName) isIn(e *event.Event) bool {
	return (l.Input == "" || l.Input == e.Input) && reaches(e.Get(l.field), l.inner)
}

func reaches(value []byte, inner []*event.Path) bool {
	if value == nil || len(inner) == 0 || inner[0] == nil {
		return value != nil
	}
	for element := range event.Elements(value) {
		if reaches(inner[0].In(element), inner[1:]) {
			return true
		}
	}
	return false
}

func (w *Watch) unseenNames() []watchedName {
	if unseen := w.unseen.Load(); unseen != nil {
		return *unseen
	}
	return nil
}

func (w *Watch) publish(unseen []watchedName) {
	if w.taken.Load() >= firstEvents {
		unseen = unseen[:min(len(unseen), maxWatched)]
	}
	if len(unseen) == 0 {
		w.unseen.Store(nil)
	} else {
		w.unseen.Store(&unseen)
	}
}

// KeepSampling keeps Sample up to date even while there is no name to look out for.
func (w *Watch) KeepSampling() { w.sampling.Store(true) }

// Active reports whether See has anything to do.
func (w *Watch) Active() bool { return w != nil && (w.unseen.Load() != nil || w.sampling.Load()) }

// See takes an event that passes an active Watch.
func (w *Watch) See(e *event.Event) {
	telling := w.taken.Load() < firstEvents || e.Place.Line%sampleEvery == 0 && w.sampling.Load()
	for i, unseen := 0, w.unseenNames(); i < len(unseen) && !telling; i++ {
		telling = unseen[i].isIn(e)
	}
	if telling {
		w.take(e)
	}
}

func (w *Watch) take(e *event.Event) {
	text := e.JSON()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.taken.Add(1)
	w.publish(slices.DeleteFunc(slices.Clone(w.unseenNames()), func(l watchedName) bool { return l.isIn(e) }))
	if w.recentBytes > generationBytes && w.sampling.Load() {
		w.former = w.recent
		w.recent = Shape{}
		w.recentBytes = 0
	} else if w.recentBytes > generationBytes {
		w.taken.Add(firstEvents) // large events make a sample sooner
	}
	w.recent.Observe(text)
	w.recentBytes += len(text)
}

// SeeColumns takes the columns that a source fixes for some of its records.
func (w *Watch) SeeColumns(columns []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.header == nil {
		w.header = Of(nil)
	}
	for _, name := range columns {
		w.header.field(name)
	}
}

// Sample covers the first events that were seen, and the first to have each name.
func (w *Watch) Sample() *Shape {
	w.mu.Lock()
	defer w.mu.Unlock()
	sample := new(Shape)
	if w.header != nil {
		sample.Merge(w.header)
	}
	sample.Cover(&w.former)
	sample.Cover(&w.recent)
	return sample
}

// Unseen returns the names that no event has had, if there has been an event.
func (w *Watch) Unseen() (names []Wanted) {
	if w.taken.Load() > 0 {
		for _, l := range w.unseenNames() {
			names = append(names, l.Wanted)
		}
	}
	return names
}
