package task_test

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// model is what waiting means, written with no thought for speed: whenever
// anything has happened, it looks at every event that it holds. What a join
// makes of an event it learns from a plain one, which never waits.
type model struct {
	plain                 *rig
	keyField              string
	wait, delay, lateness time.Duration
	eventClock, keepOrder bool
	maxPerKey             int

	now, current, watermark event.Time
	final                   bool
	parked, delayed         []held
	out                     []string
}

type held struct {
	text, order, key string
	superseded       bool
	deadline         event.Time // on the wait's clock
	due              event.Time // the table must be current as of this wall time
}

var mendable = regexp.MustCompile(`"(unknown_key|deleted|not_yet_valid|too_old)"`)

// restarted returns a copy of the model as a new run would find it.
func (m *model) restarted() model {
	next := *m
	next.parked, next.delayed = slices.Clone(m.parked), slices.Clone(m.delayed)
	for i := range next.parked {
		if m.eventClock {
			next.parked[i].due = event.MaxTime
		}
	}
	return next
}

func (m *model) join(text string) string { return m.plain.feed(text)[0] }

func (m *model) run(records []string, final bool) []string {
	m.out = nil
	m.settle()
	for _, text := range records {
		m.arrive(text)
		if m.eventClock {
			m.watermark = max(m.watermark, timeIn([]byte(text)).Add(-m.lateness))
		}
		if m.eventClock || m.maxPerKey > 0 {
			m.settle()
		}
	}
	m.final = final
	if final {
		m.settle()
	}
	return m.out
}

func (m *model) arrive(text string) {
	h := held{text: text, due: event.NoTime}
	if order := event.Member([]byte(text), "o"); m.keepOrder && !event.IsNull(order) {
		h.order = string(order)
	}
	if m.delay > 0 && m.hasKey(text) {
		h.due = min(timeIn([]byte(text)), m.now).Add(m.delay)
	}
	for _, earlier := range m.delayed {
		if h.order != "" && earlier.order == h.order {
			h.due = max(h.due, earlier.due)
		}
	}
	if h.due <= m.current {
		m.admit(h)
		return
	}
	m.delayed = append(m.delayed, h)
	slices.SortStableFunc(m.delayed, func(a, b held) int { return cmp.Compare(a.due, b.due) })
}

// joined returns the parts of a joined event that were each looked up.
func joined(text string) (parts [][]byte) {
	if event.Member([]byte(text), "t") != nil {
		return [][]byte{[]byte(text)}
	}
	return slices.Collect(event.Elements(event.Member([]byte(text), "items")))
}

func (m *model) hasKey(text string) bool {
	return slices.ContainsFunc(joined(m.join(text)), func(part []byte) bool {
		return string(event.Member(part, "_miss")) != `{"t":"no_key"}`
	})
}

func behind(earlier []held, h held) bool {
	return h.order != "" && slices.ContainsFunc(earlier, func(e held) bool { return e.order == h.order })
}

func (m *model) admit(h held) {
	result := m.join(h.text)
	if m.wait == 0 || m.final || !behind(m.parked, h) && !mendable.MatchString(result) {
		m.out = append(m.out, result)
		return
	}
	if h.due = m.now.Add(m.wait); m.eventClock {
		h.deadline, h.due = max(m.watermark, timeIn([]byte(h.text)).Add(-m.lateness)).Add(m.wait), event.MaxTime
	}
	if at := slices.IndexFunc(joined(result), mendable.Match); at >= 0 {
		part := joined(result)[at]
		if h.key = string(event.Member(part, m.keyField)); h.key == "null" {
			h.key = "alt " + string(event.Member(part, "alt"))
		}
	}
	m.parked = append(m.parked, h)
	count := 0
	for i := len(m.parked) - 1; i >= 0 && m.maxPerKey > 0 && h.key != ""; i-- {
		if p := &m.parked[i]; p.key == h.key && !p.superseded {
			count++
			p.superseded = count > m.maxPerKey
		}
	}
}

func (m *model) settle() {
	for m.release(); len(m.delayed) > 0 && (m.final || m.delayed[0].due <= m.current); m.release() {
		h := m.delayed[0]
		m.delayed = m.delayed[1:]
		m.admit(h)
	}
}

func (m *model) release() {
	var kept []held
	for _, h := range m.parked {
		if m.eventClock && h.deadline <= m.watermark {
			h.due = min(h.due, m.now)
		}
		switch result := m.join(h.text); {
		case behind(kept, h):
			kept = append(kept, h)
		case h.superseded:
			m.out = append(m.out, mendable.ReplaceAllString(result, `"superseded"`))
		case m.final || h.due <= m.current || !mendable.MatchString(result):
			m.out = append(m.out, result)
		default:
			kept = append(kept, h)
		}
	}
	m.parked = kept
}
