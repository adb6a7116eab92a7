package keyclock_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// The times of these tests are nanoseconds.
const (
	lateness, idle = 5, 20
	lateLimit      = 40
	stray          = event.Time(48 * time.Hour)
	today          = event.Time(time.Hour) // on the wall clock at first
)

var pipeline = &config.Pipeline{Inputs: []config.Input{{Name: "in", Source: config.Source{Time: "ts"}, Lateness: lateness, LateLimit: lateLimit, Idle: idle}}}

// rig is a clock on a real store.
type rig struct {
	*keyclock.Clock
	t        *testing.T
	db       *state.DB
	ctx      operator.Context
	settings config.Keeping
	cleaned  []timer // the cleanups that drain has met
}

func newRig(t *testing.T, settings config.Keeping) *rig {
	db, err := state.Open("memory", state.Options{FS: vfs.NewMem()})
	r := &rig{t: t, db: db, settings: settings, ctx: operator.Context{Now: today, Watermark: event.NoTime, Horizon: event.NoTime, Freed: event.NoTime, CaughtUp: event.NoTime}}
	r.must(err)
	r.restart()
	return r
}

func (r *rig) must(err error) {
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) restart() {
	if r.ctx.Store != nil {
		r.must(r.ctx.Store.Commit(false))
		r.ctx.Store.Close()
	}
	store, err := r.db.Task(0)
	r.must(err)
	r.ctx.Store, r.ctx.Space = store, store.Space("step")
	r.Clock = keyclock.NewClock(&r.ctx, operator.NewEnv(pipeline, nil), r.settings)
	r.ClearsExpired = true
}

func (r *rig) enter(key string, at event.Time) keyclock.Visit {
	return r.Enter([]byte(key), &event.Event{Time: at, Watermark: event.NoTime, Newest: event.NoTime, Input: "in"})
}

// A timer with no tag is the expiry.
type timer struct {
	key, tag, payload string
	at                event.Time
}

func byKeyAndTime(a, b timer) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.at, b.at)) }

func (r *rig) drain() (fired []timer) {
	for due, worked := r.Next(); worked; due, worked = r.Next() {
		if due != nil && due.Cleanup {
			r.cleaned = append(r.cleaned, timer{string(due.Key), string(bytes.TrimPrefix(due.Tag, []byte{keyclock.Reserved})), string(due.Payload), due.At})
			continue
		}
		if due != nil && due.Expired {
			fired = append(fired, timer{key: string(due.Key), at: due.At})
		} else if due != nil {
			fired = append(fired, timer{string(due.Key), string(due.Tag), string(due.Payload), due.At})
		}
	}
	slices.SortStableFunc(fired, func(a, b timer) int { return cmp.Compare(a.key, b.key) })
	return fired
}

// model has one key's timers in a list, and looks at all of them every time.
type model struct {
	timers                        []timer
	used, watermark, fired, heard event.Time
	lapsed                        bool
}

func newModel() *model {
	return &model{used: event.NoTime, watermark: event.NoTime, fired: event.NoTime}
}

func (m *model) remove(tag string, at event.Time) {
	m.timers = slices.DeleteFunc(m.timers, func(t timer) bool { return t.tag == tag && (t.at == at || tag == "") })
}

func (m *model) drain(r *rig) (fired []timer) {
	reached := r.ctx.Watermark
	if config.PerKey(r.settings) && !r.ctx.Final {
		reached = m.watermark
		if r.ctx.CaughtUp >= m.heard+idle {
			reached = m.watermark.Add(time.Duration(r.ctx.CaughtUp - m.heard))
		}
		reached = max(reached, m.fired)
	}
	slices.SortFunc(m.timers, func(a, b timer) int {
		return cmp.Or(byKeyAndTime(a, b), cmp.Compare(cmp.Or(a.tag, "~"), cmp.Or(b.tag, "~")))
	})
	for len(m.timers) > 0 && m.timers[0].at <= reached {
		first := m.timers[0]
		fired, m.timers, m.fired = append(fired, first), m.timers[1:], max(m.fired, first.at)
		m.lapsed = m.lapsed || first.tag == ""
	}
	return fired
}

func TestClockEqualsItsModel(t *testing.T) {
	for seed := range uint64(25) {
		for _, settings := range []config.Keeping{{}, {TTL: 30}, {Watermark: "per_key"}, {TTL: 30, Watermark: "per_key"}} {
			t.Run(fmt.Sprint(settings, seed), func(t *testing.T) { compareWithModel(t, settings, rand.New(rand.NewPCG(seed, 0))) })
		}
	}
}

func compareWithModel(t *testing.T, settings config.Keeping, random *rand.Rand) {
	r, ttl := newRig(t, settings), settings.TTL
	defer func() { r.must(r.db.Close()) }()
	models, near := map[string]*model{"": newModel(), "a": newModel(), "b\x00": newModel()}, event.Time(0)
	keys := slices.Sorted(maps.Keys(models))
	step := func(most int64) event.Time { return event.Time(random.Int64N(most + 1)) }
	check := func() {
		var want []timer
		for _, key := range keys {
			want = append(want, models[key].drain(r)...)
		}
		if got := r.drain(); !slices.Equal(got, want) {
			t.Fatalf("fired %v, want %v", got, want)
		}
	}
	visit := func() {
		near += step(8)
		key, at := keys[step(2)], near-step(15)
		m := models[key]
		want := keyclock.Visit{Time: at, Watermark: r.ctx.Watermark, Horizon: event.NoTime, Latest: event.NoTime, Lapsed: m.lapsed}
		if ttl > 0 && m.used != event.NoTime {
			want.Latest, want.Expired = m.used, m.used.Add(ttl) <= at
		}
		m.lapsed = false
		got := r.enter(key, at)
		if config.PerKey(r.settings) {
			if ttl > 0 { // silence may be known to have gone further, by an expiry that was put off
				m.fired = max(m.fired, min(got.Watermark, m.used.Add(ttl)))
			}
			want.Watermark = max(m.watermark, m.fired)
		}
		if got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		m.used, m.watermark, m.heard = max(m.used, at), max(m.watermark, at-lateness), r.ctx.Now
		m.remove("", 0)
		if ttl > 0 {
			m.timers = append(m.timers, timer{key: key, at: m.used.Add(ttl)})
		}
		for range step(2) {
			set := timer{key, []string{"x", "y"}[step(1)], fmt.Sprint(step(9)), at + step(40)}
			r.Set(set.at, []byte(key), []byte(set.tag), []byte(set.payload))
			m.remove(set.tag, set.at)
			m.timers = append(m.timers, set)
		}
		if i := int(step(5)); i < len(m.timers) && m.timers[i].tag != "" {
			r.Delete(m.timers[i].at, []byte(key), []byte(m.timers[i].tag))
			m.timers = slices.Delete(m.timers, i, i+1)
		}
	}
	for range 300 {
		switch step(11) {
		case 0, 1:
			r.ctx.Watermark = max(r.ctx.Watermark, near-step(10))
		case 2: // with a backlog
			r.ctx.Now += step(30)
		case 3:
			r.ctx.Now += step(30)
			r.ctx.CaughtUp = r.ctx.Now
		case 4:
			r.restart()
		default:
			visit()
		}
		check()
	}
	r.ctx.Final, r.ctx.Watermark = true, event.MaxTime
	check()
}

func TestAStrayTimeExpiresNothing(t *testing.T) {
	r := newRig(t, config.Keeping{TTL: 30, Watermark: "per_key"})
	defer r.db.Close()
	r.enter("k", 10)
	if visit := r.enter("k", stray); visit.Expired || r.drain() != nil {
		t.Errorf("the stray time gave %+v, or made a timer fire", visit)
	}
	if visit := r.enter("k", 11); visit.Expired || visit.Watermark != 10-lateness {
		t.Errorf("the next event gave %+v", visit)
	}
}

func TestTimersSurviveAnEditToTheWatermarkSetting(t *testing.T) {
	for from, to := range map[string]string{"shared": "per_key", "per_key": "shared"} {
		r := newRig(t, config.Keeping{Watermark: from})
		r.enter("k", 10)
		r.Set(20, []byte("k"), []byte("x"), nil)
		r.settings.Watermark, r.ctx.Watermark = to, 5
		r.restart()
		if r.drain() != nil {
			t.Errorf("to %s: the timer fired early", to)
		}
		r.ctx.Watermark, r.ctx.Now, r.ctx.CaughtUp = 20, today+100, today+100
		if got, want := r.drain(), []timer{{key: "k", tag: "x", at: 20}}; !slices.Equal(got, want) {
			t.Errorf("to %s: fired %v", to, got)
		}
		r.Forget([]byte("k"))
		if left := r.ctx.Store.Spaces(); len(left) > 0 && to == "per_key" {
			t.Errorf("to %s: state is left", to)
		}
		r.must(r.db.Close())
	}
}

func TestAnAddedTTLStartsWithTheNextEvent(t *testing.T) {
	r := newRig(t, config.Keeping{Watermark: "per_key"})
	defer r.db.Close()
	r.enter("k", 10)
	r.settings.TTL = 30
	r.restart()
	r.enter("k", 11)
	r.ctx.Now, r.ctx.CaughtUp = today+100, today+100
	if got, want := r.drain(), []timer{{key: "k", at: 41}}; !slices.Equal(got, want) {
		t.Errorf("fired %v", got)
	}
}
