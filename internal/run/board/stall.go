package board

import (
	"fmt"
	"slices"
	"time"
)

// stallPatience is how long a task may try to commit before it counts as unable to.
const stallPatience = 5 * time.Second

// AwaitCommit says that a task wants to commit. A wait that has already begun goes on,
// so it spans the task's failures and restarts.
func (b *Board) AwaitCommit(task string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.awaited == nil {
		b.awaited = map[string]time.Time{}
	}
	if b.awaited[task].IsZero() {
		b.awaited[task] = time.Now()
	}
}

// EndWait says that a task has committed, or no longer needs to.
func (b *Board) EndWait(task string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.awaited, task)
}

// Stalls has a sentence for each task that cannot commit.
func (b *Board) Stalls() (stalls []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for task, since := range b.awaited {
		if time.Since(since) > stallPatience {
			stalls = append(stalls, fmt.Sprintf("%s has been unable to commit since %s", task, since.UTC().Format(time.RFC3339)))
		}
	}
	slices.Sort(stalls)
	return stalls
}
