package join

import (
	"sync"
	"sync/atomic"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/near"
)

const keysReported = 10

// tally counts a join's outcomes over all workers and tasks.
type tally struct {
	mu         sync.Mutex
	outcomes   [table.ReasonCount]int64
	directHits atomic.Int64
	waited     atomic.Int64
	missing    report.Frequent
	recent     *report.Sampler
	unknown    near.Sample // of the first probe's keys
	ofTexts    bool        // keys are whole texts, which are not worth listing
}

func (t *tally) add(answers []answer) {
	if len(answers) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range answers {
		a := &answers[i]
		if a.held || a.refusal != nil {
			continue
		}
		t.outcomes[a.reason]++
		if a.reason == table.UnknownKey && a.way == 0 && !t.ofTexts {
			t.unknown.Add(a.key)
		}
		if a.row == nil && !t.ofTexts {
			t.sample(a)
		}
		switch {
		case a.row != nil, a.reason == table.NoKey, t.ofTexts:
		case a.keyParts == 1:
			t.missing.Add(a.key)
		default:
			t.missing.Add([]byte(event.KeyString(a.key, a.keyParts)))
		}
	}
}

func (t *tally) sample(miss *answer) {
	count := t.recent.Draw()
	if count == 0 {
		return
	}
	notable := report.Notable{Key: event.KeyString(miss.key, miss.keyParts), Reason: miss.reason.String(), Way: miss.way, Count: count}
	for part := range event.KeyParts(miss.key, miss.keyParts) {
		notable.Parts = append(notable.Parts, string(part))
	}
	t.recent.Add(notable)
}

// Report implements operator.Reporter.
func (j *Join) Report(summary *report.Summary) {
	t := &j.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	figures := report.Join{
		Step: j.name, Table: j.table.Spec.Name, Hits: t.outcomes[table.Hit] + t.directHits.Load(), Waited: t.waited.Load(),
		Reasons: map[string]int64{}, MissingKeys: t.missing.Top(keysReported),
	}
	for reason := table.Hit + 1; reason < table.ReasonCount; reason++ {
		if count := t.outcomes[reason]; count > 0 {
			figures.Reasons[reason.String()] = count
			figures.Misses += count
		}
	}
	if figures.Hits > 0 {
		figures.HitRate = float64(figures.Hits) / float64(figures.Hits+figures.Misses)
	}
	summary.Joins = append(summary.Joins, figures)
}
