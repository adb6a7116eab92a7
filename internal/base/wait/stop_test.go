package wait_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"example.com/garnish/internal/base/wait"
)

func TestAStopHidesNoFailureThatIsJoinedToIt(t *testing.T) {
	stop := fmt.Errorf("reading: %w", context.Canceled)
	for err, want := range map[error]bool{
		nil:                                 false,
		io.EOF:                              false,
		stop:                                true,
		errors.Join(stop, context.Canceled): true,
		fmt.Errorf("closing: %w", errors.Join(stop, io.EOF)): false,
	} {
		if wait.IsStop(err) != want {
			t.Errorf("IsStop(%v) is %v", err, !want)
		}
	}
}
