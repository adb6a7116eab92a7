package wait

import (
	"context"
	"time"
)

// For reports whether ctx is still live after the pause.
func For(ctx context.Context, pause time.Duration) bool { return OrWake(ctx, pause, nil) }

// OrWake is For, but ends early on wake.
func OrWake(ctx context.Context, pause time.Duration, wake <-chan struct{}) bool {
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
