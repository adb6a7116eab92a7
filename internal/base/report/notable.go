package report

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The kinds of Notable.
const (
	Missed     = "missed"     // a key that a join did not find
	Unmatched  = "unmatched"  // a text that no pattern matched
	Unanswered = "unanswered" // an event that a call let go on without its reply
	BadEvent   = "bad"
	LateEvent  = "late"
	RuleFired  = "rule_fired"
	RuleFailed = "rule_failed"
)

const (
	// exactNotables is how many a Sampler takes between two drains before it halves its share.
	exactNotables = 1024
	// closedShift makes a share too small ever to be drawn.
	closedShift  = 62
	maxTextBytes = 256
)

// Notable is something that happened to some events in a step, and that people may look into.
type Notable struct {
	Kind string `json:"kind"`
	Step string `json:"step"`
	// Key tells it from others of its kind and step: a key, a rule's id, or the gist of a text.
	Key    string `json:"key"`
	Reason string `json:"reason,omitempty"`
	// Example describes the latest.
	Example string `json:"example,omitempty"`
	// Parts are those of a missing key, and Way is which of the join's keys that is.
	Parts []string `json:"parts,omitempty"`
	Way   int      `json:"way,omitempty"`
	// Count is an estimate where there are more than a thousand in a second or two.
	Count int64     `json:"count"`
	Last  time.Time `json:"last"`
}

// NotableID is what notables that are counted together have in common.
type NotableID struct{ Kind, Step, Key, Reason string }

// ID returns its identity.
func (n *Notable) ID() NotableID { return NotableID{n.Kind, n.Step, n.Key, n.Reason} }

// Notables gathers those of all steps, from when it is first drained. The zero value is ready for use.
type Notables struct {
	mu       sync.Mutex
	samplers map[NotableID]*Sampler
	drained  bool
}

// Sampler returns the one for a kind of notable in a step.
func (n *Notables) Sampler(kind, step string) *Sampler {
	n.mu.Lock()
	defer n.mu.Unlock()
	id := NotableID{Kind: kind, Step: step}
	if n.samplers == nil {
		n.samplers = map[NotableID]*Sampler{}
	}
	if n.samplers[id] == nil {
		s := &Sampler{kind: kind, step: step, found: map[NotableID]Notable{}}
		if !n.drained {
			s.taken.Store(closedShift * exactNotables)
		}
		n.samplers[id] = s
	}
	return n.samplers[id]
}

// Drain returns what has been gathered since the last call, in no order.
func (n *Notables) Drain() (all []Notable) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.drained = true
	for _, s := range n.samplers {
		s.mu.Lock()
		all = slices.AppendSeq(all, maps.Values(s.found))
		s.found = map[NotableID]Notable{}
		s.taken.Store(0)
		s.mu.Unlock()
	}
	return all
}

// Sampler takes an ever smaller share of a flood, so its memory and its work grow with the
// logarithm of that. It is safe for concurrent use.
type Sampler struct {
	kind, step string
	taken      atomic.Int64

	mu    sync.Mutex
	found map[NotableID]Notable
}

// Draw is called for each occurrence. It returns how many this one stands for, or 0
// if it is passed over. Only one that is drawn is described, and given to Add.
func (s *Sampler) Draw() (count int64) {
	shift := s.taken.Load() / exactNotables
	if shift >= closedShift || rand.Int64()&(1<<shift-1) != 0 {
		return 0
	}
	s.taken.Add(1)
	return 1 << shift
}

// Add fills in the kind, the step and the time, and shortens long texts.
func (s *Sampler) Add(n Notable) {
	n.Kind, n.Step, n.Last = s.kind, s.step, time.Now()
	if len(n.Key) > maxTextBytes {
		n.Parts = nil
	}
	n.Key, n.Example = Shorten(n.Key), Shorten(n.Example)
	s.mu.Lock()
	defer s.mu.Unlock()
	n.Count += s.found[n.ID()].Count
	s.found[n.ID()] = n
}

// Shorten returns valid text of a modest length.
func Shorten(text string) string {
	if len(text) > maxTextBytes {
		return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

var particulars = regexp.MustCompile(`"[^"]*"|\w*\d\w*`)

// Gist returns what a text has in common with those that differ only in numbers and quoted values.
func Gist(text string) string { return particulars.ReplaceAllLiteralString(Shorten(text), "#") }
