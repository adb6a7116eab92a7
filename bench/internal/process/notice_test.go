package process

import (
	"fmt"
	"testing"
)

func TestNoticeKeepsTheFirstTimeOfATextInPieces(t *testing.T) {
	n := &Notice{Text: "loaded"}
	fmt.Fprint(n, "a long line, and then: loa")
	if _, seen := n.Time(); seen {
		t.Fatal("seen too soon")
	}
	fmt.Fprint(n, "ded")
	first, seen := n.Time()
	fmt.Fprint(n, "loaded")
	if again, _ := n.Time(); !seen || !again.Equal(first) {
		t.Errorf("seen: %t, at %v and then at %v", seen, first, again)
	}
}
