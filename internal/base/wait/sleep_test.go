package wait_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/base/wait"
)

func TestSleepEndsAtWhateverComesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, wake := time.Now(), make(chan struct{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		time.AfterFunc(time.Minute, func() { close(wake) })
		check := func(live, wantLive bool, want time.Duration) {
			if got := time.Since(began); live != wantLive || got != want {
				t.Errorf("got %t after %v, want %t after %v", live, got, wantLive, want)
			}
		}
		check(wait.For(ctx, time.Second), true, time.Second)
		check(wait.OrWake(ctx, 2*time.Hour, wake), true, time.Minute)
		check(wait.For(ctx, 2*time.Hour), false, time.Hour)
	})
}
