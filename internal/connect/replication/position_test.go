package replication

import (
	"strings"
	"testing"
)

func FuzzPosition(f *testing.F) {
	f.Add("1.garnish_a.0fe3.true.1d9a8f0.307")
	f.Add("1.-..false.ffffffffffffffff.0")
	f.Add("1.../x.false.1.1")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parsePosition([]byte(text))
		if err != nil {
			return
		}
		again, err := parsePosition(parsed.appendTo(nil))
		if err != nil || again != parsed || strings.ContainsAny(parsed.slot, `/\.`) {
			t.Errorf("%q is %+v, and then %+v, %v", text, parsed, again, err)
		}
	})
}

func TestANewerPositionIsRefused(t *testing.T) {
	if _, err := parsePosition([]byte("2.slot.0fe3.true.1d9a8f0.307")); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("got %v", err)
	}
}

func TestNamesAreStableAndFit(t *testing.T) {
	if got, want := SlotOfTable("Orders", "customers", "/var/lib/garnish"), "garnish_orders_b7e8ac_t_customers_21eb21_2bbafef8"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, name := range []string{"", "Größe 大", "a_b-c", strings.Repeat("long", 40)} {
		slot := SlotOfInput(name, name, name)
		if !slotName.MatchString(slot) || familyOf(slot) != Family(name) || !IsMadeName(slot) {
			t.Errorf("%q gives the slot %s of family %s", name, slot, familyOf(slot))
		}
	}
}
