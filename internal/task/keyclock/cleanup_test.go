package keyclock_test

import (
	"slices"
	"testing"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

var perKey = config.Keeping{Watermark: "per_key"}

func (r *rig) expectCleaned(when string, want ...timer) {
	r.t.Helper()
	r.drain()
	if !slices.Equal(r.cleaned, want) {
		r.t.Errorf("%s: cleaned up %v, want %v", when, r.cleaned, want)
	}
	r.cleaned = nil
}

func (r *rig) waitAnHour() {
	r.ctx.Now = r.ctx.Now.Add(time.Hour)
	r.ctx.CaughtUp = r.ctx.Now
}

func TestCleanupsGoByTheHorizon(t *testing.T) {
	r := newRig(t, config.Keeping{})
	defer r.db.Close()
	r.SetCleanupWith(20, []byte("k"), []byte("x"), []byte("load"))
	r.SetCleanup(10, []byte("k"), []byte("x"))
	r.SetCleanup(15, []byte("k"), []byte("x"))
	r.DeleteCleanup(15, []byte("k"), []byte("x"))
	r.ctx.Watermark, r.ctx.Horizon = 1000, 9
	r.expectCleaned("by the watermark")
	r.restart()
	r.ctx.Horizon = 25
	r.expectCleaned("by the horizon", timer{"k", "x", "", 10}, timer{"k", "x", "load", 20})
	if r.ctx.Freed != 20 {
		t.Errorf("state is freed up to %d", r.ctx.Freed)
	}
}

func TestAKeysOwnEventsMoveItsHorizon(t *testing.T) {
	r := newRig(t, perKey)
	defer r.db.Close()
	r.enter("slow", 10)
	r.SetCleanup(20, []byte("slow"), []byte("x"))
	r.enter("fast", 1000)
	r.ctx.Horizon = 1000 - lateLimit
	r.enter("slow", 19+lateLimit)
	r.expectCleaned("within late_limit")
	r.enter("slow", 20+lateLimit)
	r.expectCleaned("past it", timer{"slow", "x", "", 20})
	if visit := r.enter("slow", 0); visit.Horizon != 20 {
		t.Errorf("the next event gave %+v", visit)
	}
}

func TestASilentKeyIsCleanedUpOnlyOnceOthersHaveMovedOn(t *testing.T) {
	r := newRig(t, perKey)
	defer r.db.Close()
	r.enter("k", 10)
	r.SetCleanup(20, []byte("k"), []byte("x"))
	r.SetCleanup(30, []byte("k"), []byte("x"))
	r.waitAnHour()
	r.expectCleaned("by silence alone")
	r.ctx.Horizon = 30
	r.waitAnHour()
	r.expectCleaned("by both", timer{"k", "x", "", 20}, timer{"k", "x", "", 30})
	r.Forget([]byte("k"))
	if len(r.ctx.Store.Spaces()) > 0 {
		t.Error("state is left")
	}
}

func TestCleanupsSurviveAnEditToTheWatermarkSetting(t *testing.T) {
	for from, to := range map[string]string{"shared": "per_key", "per_key": "shared"} {
		r := newRig(t, config.Keeping{Watermark: from})
		r.enter("k", 10)
		r.SetCleanupWith(20, []byte("k"), []byte("x"), []byte("load"))
		r.settings.Watermark = to
		r.restart()
		r.expectCleaned("at the start")
		r.ctx.Horizon = 20
		r.expectCleaned("to "+to, timer{"k", "x", "load", 20})
		r.must(r.db.Close())
	}
}

func TestAKeyOutlastsItsTTLUntilTheHorizonGetsThere(t *testing.T) {
	for _, watermark := range []string{"shared", "per_key"} {
		r := newRig(t, config.Keeping{TTL: 30, Watermark: watermark})
		r.enter("k", 10)
		r.ctx.Watermark = 1000
		r.waitAnHour()
		if got := r.drain(); !slices.Equal(got, []timer{{key: "k", at: 40}}) {
			t.Errorf("%s: silence fired %v", watermark, got)
		}
		if visit := r.enter("k", 39); visit.Expired || !visit.Lapsed || visit.Latest != 10 {
			t.Errorf("%s: a late event gave %+v", watermark, visit)
		}
		r.ctx.Horizon = 68
		r.waitAnHour()
		r.expectCleaned("before the new end")
		r.ctx.Horizon = 69
		r.waitAnHour()
		r.expectCleaned("at it", timer{key: "k", at: 69})
		if len(r.ctx.Store.Spaces()) > 0 {
			t.Errorf("%s: state is left", watermark)
		}
		r.must(r.db.Close())
	}
}

func TestATimeAheadOfTheWallClockCountsOnceThatReachesIt(t *testing.T) {
	r := newRig(t, perKey)
	defer r.db.Close()
	r.enter("k", today)
	r.Set(today+50, []byte("k"), []byte("x"), nil)
	r.enter("k", today+100)
	r.restart()
	r.ctx.Now = today + 99
	if got := r.drain(); got != nil {
		t.Errorf("fired %v early", got)
	}
	r.ctx.Now++
	if got := r.drain(); len(got) != 1 {
		t.Errorf("fired %v", got)
	}
}

func TestInARecordOfFormat1TheWatermarkHasLetStateGo(t *testing.T) {
	r := newRig(t, config.Keeping{TTL: 30, Watermark: "per_key"})
	defer r.db.Close()
	var stored []byte
	for _, at := range []event.Time{105, 100, 90, today, event.MaxTime} {
		stored = wire.AppendOrdered(stored, at)
	}
	r.ctx.Space.Set([]byte("k"), []byte{keyclock.Reserved, 'c'}, stored)
	for _, at := range []event.Time{101, 102} {
		if got, want := r.enter("k", at), (keyclock.Visit{Time: at, Watermark: 100, Horizon: 100, Latest: 105}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
