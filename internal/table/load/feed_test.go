package load

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// slowLoader takes a while over each probe, and counts them.
type slowLoader struct {
	loader
	takes  time.Duration
	probes int
}

func (k *slowLoader) refresh(context.Context) error {
	time.Sleep(k.takes)
	k.probes++
	return nil
}

func (*slowLoader) view() table.View { return nil }

func slowFeed(k *slowLoader, maxStale time.Duration, cadence Cadence) *Feed {
	return newFeed(&catalog.TableUse{Spec: &config.Table{Name: "slow", MaxStale: maxStale}}, k, cadence, slog.New(slog.DiscardHandler))
}

func TestStalenessCountsFromTheEndOfALoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tables := Set{slowFeed(&slowLoader{takes: time.Minute}, time.Second, Cadence{Every: time.Hour})}
		if err := tables.Load(t.Context(), wait.Forever, 1); err != nil || tables.Stale() != "" {
			t.Fatalf("just loaded: stale %q, error %v", tables.Stale(), err)
		}
		time.Sleep(2 * time.Second)
		if tables.Stale() != "slow" {
			t.Fatal("not stale after max_stale")
		}
	})
}

func TestCatchUpSparesCostlyTablesThatNobodyWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cheap, costly, wanted slowLoader
		tables := Set{
			slowFeed(&cheap, 0, Cadence{Every: time.Hour}),
			slowFeed(&costly, 0, Cadence{Every: time.Hour, Costly: true}),
			slowFeed(&wanted, 0, Cadence{Every: time.Hour, Costly: true}),
		}
		ctx, stop := context.WithCancel(t.Context())
		followed := make(chan error)
		go func() { followed <- tables.Follow(ctx, func() {}) }()
		tables[2].Hurry()
		err := tables.CatchUp(ctx)
		stop()
		if followErr := <-followed; err != nil || followErr != nil || cheap.probes == 0 || costly.probes != 0 || wanted.probes == 0 {
			t.Fatalf("probes: cheap %d, costly %d, wanted %d; errors %v, %v", cheap.probes, costly.probes, wanted.probes, err, followErr)
		}
	})
}
