package report

import (
	"math/bits"
	"math/rand/v2"
	"regexp"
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
	// Between two drains a Sampler takes steadyDraws at its first share, and then halves that after every halvingDraws.
	steadyDraws  = 1024
	halvingDraws = 128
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
			s.shift.Store(closedShift)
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
		all = s.drain(all)
	}
	return all
}

// Sampler takes all of a trickle, and of a flood a share so small that its memory and its
// work hardly grow. It is safe for concurrent use.
type Sampler struct {
	kind, step string
	shift      atomic.Int64 // the share is one in 2^shift
	taken      atomic.Int64

	mu    sync.Mutex
	found map[NotableID]Notable
}

// Draw is called for each occurrence. It returns how many this one stands for, or 0
// if it is passed over. Only one that is drawn is described, and given to Add.
func (s *Sampler) Draw() (count int64) {
	shift := s.shift.Load()
	if shift >= closedShift || rand.Int64()&(1<<shift-1) != 0 {
		return 0
	}
	if taken := s.taken.Add(1); taken >= steadyDraws && taken%halvingDraws == 0 {
		s.shift.Add(1)
	}
	return 1 << shift
}

// drain starts again at the share that would have taken fewer than steadyDraws.
func (s *Sampler) drain(all []Notable) []Notable {
	s.mu.Lock()
	defer s.mu.Unlock()
	var total uint64
	for _, n := range s.found {
		all = append(all, n)
		total += uint64(n.Count)
	}
	clear(s.found)
	s.taken.Store(0)
	s.shift.Store(int64(bits.Len64(total / (steadyDraws + 1))))
	return all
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
