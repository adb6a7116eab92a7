package wait

import (
	"context"
	"time"
)

// For reports whether ctx is still live after the pause.
func For(ctx context.Context, pause time.Duration) bool { return Lightly(ctx, pause, nil) }

// Lightly is For, but ends early on wake.
func Lightly(ctx context.Context, pause time.Duration, wake <-chan struct{}) bool {
	if pause > 0 {
		timer := time.NewTimer(pause)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-wake:
		case <-timer.C:
		}
	}
	return ctx.Err() == nil
}
