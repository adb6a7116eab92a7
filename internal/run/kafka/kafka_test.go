package kafka

import (
	"strings"
	"testing"
)

func TestSpreadIsEvenAndMovesLittle(t *testing.T) {
	for _, c := range []struct{ members, owners, want string }{
		{"a,b", ",,,", "a,b,a,b"},
		{"a,b", "a,a,a,a", "a,a,b,b"},
		{"c,a,b", "a,a,b,b", "a,a,b,c"},
		{"a,b", "a,c,b,c", "a,a,b,b"},
		{"a,b,c", "c,b", "c,b"},
	} {
		if got := strings.Join(spread(strings.Split(c.members, ","), strings.Split(c.owners, ",")), ","); got != c.want {
			t.Errorf("members %s, owners %s: got %s, want %s", c.members, c.owners, got, c.want)
		}
	}
}
