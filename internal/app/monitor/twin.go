package monitor

import (
	"context"
	"io"
	"sync"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/task/operator"
)

// twin is the plan whose steps try events. It is compiled for the first, and shared by all.
type twin struct {
	mu   sync.Mutex
	plan *plan.Plan
}

func (t *twin) get(of *plan.Plan) (*plan.Plan, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.plan != nil {
		return t.plan, nil
	}
	p, err := of.Twin()
	if err != nil {
		return nil, err
	}
	// A service that is down is dealt with as in the run, for as long as the question lasts.
	p.Chain.Env.Services = operator.Services{Context: context.Background(), Retry: wait.Forever, Log: p.Log}
	t.plan = p
	return p, nil
}

// close follows the last use of the plan.
func (t *twin) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.plan == nil {
		return
	}
	for _, link := range t.plan.Chain.Links {
		if caller, ok := link.Step.(io.Closer); ok {
			_ = caller.Close() // it has only idle connections
		}
	}
	t.plan = nil
}
