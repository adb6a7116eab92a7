package journal

import (
	"testing"
	"time"
)

// A broker lets ten seconds' worth of bytes through at once, and the rest at the quota.
func TestTransactionsFitTheirTimeUnderAQuota(t *testing.T) {
	for _, rate := range []float64{20e3, 300e3, 5e6, 100e6} {
		b, burst := newBudget(0), 10*rate
		for commit := range 100 {
			if commit%20 == 0 {
				burst = 10 * rate // after a quiet spell
			}
			free := min(burst, float64(b.bytes))
			burst -= free
			b.spentBytes, b.waited = b.bytes, time.Duration((float64(b.bytes)-free)/rate*float64(time.Second))
			if b.waited > minTimeout*2/3 {
				t.Fatalf("at %g bytes a second, commit %d takes %s", rate, commit, b.waited)
			}
			b.renew(true)
		}
		if float64(b.bytes) < rate/2 {
			t.Errorf("at %g bytes a second, the budget has settled at %d", rate, b.bytes)
		}
	}
}

func TestDistantBrokersDoNotKeepTransactionsSmall(t *testing.T) {
	b := newBudget(3 * time.Second)
	for range 20 {
		b.spentBytes, b.waited = b.bytes, 3*time.Second
		b.renew(true)
	}
	if b.bytes != maxBudgetBytes {
		t.Errorf("got %d", b.bytes)
	}
}

func TestOnlyAFullTransactionRaisesTheBudget(t *testing.T) {
	b := newBudget(0)
	b.renew(false)
	if b.bytes != firstBudgetBytes {
		t.Errorf("got %d", b.bytes)
	}
}

func TestACopyOutlastsTheUpgradeThatGivesItsTopicAnID(t *testing.T) {
	upgraded := Changelog{ID: "0123456789abcdef0123456789abcdef", DeleteRetention: time.Hour}
	for id, sound := range map[string]bool{"00000000000000000000000000000000": true, "ffffffffffffffffffffffffffffffff": false, "": false} {
		m := mirror{TopicID: id, AsOf: time.Now()}
		if flaw := m.staleness(upgraded, 0); (flaw == "") != sound {
			t.Errorf("a copy of %q has the flaw %q", id, flaw)
		}
	}
}
