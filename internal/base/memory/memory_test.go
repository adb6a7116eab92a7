package memory

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestDefaultLimit(t *testing.T) {
	none := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	mib := func(count uint64) memlimit.Provider { return memlimit.Limit(count * MiB) }
	for name, c := range map[string]struct {
		machine, container memlimit.Provider
		wantMiB            int64
	}{
		"nothing is known":          {none, none, 4096},
		"no container":              {mib(16_000), none, 8000},
		"container":                 {mib(16_000), mib(900), 600},
		"container as large as all": {mib(900), mib(900), 450},
		"tiny container":            {mib(16_000), mib(30), 64},
	} {
		got := defaultLimit(c.machine, c.container)
		if got != c.wantMiB*MiB {
			t.Errorf("%s: got %d MiB, want %d", name, got/MiB, c.wantMiB)
		}
	}
}

func TestStateBorrowsUpToWhatItWouldHaveAlone(t *testing.T) {
	for _, limit := range []int64{MinLimit, 1000 * MiB, 100_000 * MiB} {
		shares, alone := Share(limit, true, true), Share(limit, false, true)
		if got := shares.State + shares.Lend(shares.Tables); got != alone.State {
			t.Errorf("with empty tables, state has %d of %d bytes, and %d with none", got, limit, alone.State)
		}
		if lent := shares.Lend(0); lent != 0 {
			t.Errorf("full tables lend %d bytes", lent)
		}
	}
}
