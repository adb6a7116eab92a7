package flow_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/base/flow"
)

// Each case runs in a bubble, which fails if a goroutine is left behind.
func TestRunKeepsOrderUntilTheEndOrAFailure(t *testing.T) {
	const jobs = 100
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		end      func(context.Context) error // what Read does after the last job
		finished int                         // Finish fails on the job after these
		want     error
	}{
		"end of input":               {func(context.Context) error { return io.EOF }, jobs, nil},
		"Read fails":                 {func(context.Context) error { return broken }, jobs, broken},
		"Finish fails":               {func(context.Context) error { return io.EOF }, 40, broken},
		"Finish fails as Read waits": {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, jobs - 1, broken},
	} {
		t.Run(name, func(t *testing.T) {
			for _, workers := range []int{1, 2, 7} {
				synctest.Test(t, func(t *testing.T) {
					var made, read, finished int
					err := flow.Run(t.Context(), workers, flow.Stages[*int]{
						New: func() *int { made++; return new(int) },
						Read: func(ctx context.Context, job *int) error {
							if read == jobs {
								return c.end(ctx)
							}
							*job, read = read, read+1
							return nil
						},
						Work: func(job *int) { time.Sleep(time.Duration(*job * 37 % 11)) },
						Finish: func(job *int) error {
							if *job != finished {
								t.Errorf("job %d came in place %d", *job, finished)
							}
							if finished == c.finished {
								return broken
							}
							finished++
							return nil
						},
					})
					if !errors.Is(err, c.want) || finished != c.finished || made > 2*workers {
						t.Errorf("%d workers: got %v after %d jobs, with %d made", workers, err, finished, made)
					}
				})
			}
		})
	}
}

func TestDeliverOverlapsFinishAndKeepsItsJob(t *testing.T) {
	const failing = 50
	broken := errors.New("broken")
	synctest.Test(t, func(t *testing.T) {
		var read, delivered int
		began := time.Now()
		err := flow.Run(t.Context(), 3, flow.Stages[*int]{
			New:    func() *int { return new(int) },
			Read:   func(_ context.Context, job *int) error { *job, read = read, read+1; return nil },
			Work:   func(*int) {},
			Finish: func(*int) error { time.Sleep(time.Second); return nil },
			Deliver: func(job *int) error {
				time.Sleep(time.Second)
				if *job != delivered {
					t.Errorf("job %d was delivered in place %d", *job, delivered)
				}
				delivered++
				if delivered == failing {
					return broken
				}
				return nil
			},
		})
		// The bubble's clock moves only while every goroutine sleeps.
		if took := time.Since(began); !errors.Is(err, broken) || delivered != failing || took > (failing+2)*time.Second {
			t.Errorf("got %v after %d jobs and %v", err, delivered, took)
		}
	})
}

func TestAStagesPanicIsAllThatIsReported(t *testing.T) {
	const inChild = "FLOW_TEST_PANIC"
	if os.Getenv(inChild) != "" {
		t.Fatal(flow.Run(t.Context(), 1, flow.Stages[*int]{
			New:  func() *int { return new(int) },
			Read: func(context.Context, *int) error { return nil },
			Work: func(*int) { panic(errors.New("the cause")) },
		}))
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1")
	if output, _ := child.CombinedOutput(); !strings.HasPrefix(string(output), "panic: the cause") || strings.Contains(string(output), "fatal error") {
		t.Errorf("got %s", output)
	}
}
