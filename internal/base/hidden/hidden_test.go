package hidden

import "testing"

func TestACopyKeepsItsValue(t *testing.T) {
	var first struct{ Field }
	if got := Get[string](&first); got != "" {
		t.Errorf("the value at first is %q", got)
	}
	*Edit[string](&first) = "a"
	second := first
	*Edit[string](&second) += "b"
	if got := Get[string](&first) + " " + Get[string](&second); got != "a ab" {
		t.Errorf("the values are %q", got)
	}
}
