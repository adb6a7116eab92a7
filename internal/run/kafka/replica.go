package kafka

import (
	"context"
	"sync"

	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
)

// replica is what takes a task long to open: its store, and its shards of tables. A standby
// hands it to the task's worker still open. It has one user at a time, and may be opened again.
type replica struct {
	runner *Runner
	id     taskID

	store  *state.Store
	shards load.Set
	// unfollow is nil unless the shards have been loaded, and are being kept current.
	unfollow func()
}

func (c *replica) openStore() (err error) {
	if c.store == nil {
		c.store, err = c.runner.DB.Task(c.id.store())
	}
	return err
}

func (c *replica) hasShards() bool { return c.unfollow != nil }

func (c *replica) openShards(ctx context.Context) error {
	if c.hasShards() {
		return nil
	}
	r := c.runner
	shards, err := r.OpenTask(ctx, c.id.opening())
	if err != nil {
		return err
	}
	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var follower sync.WaitGroup
	follower.Go(func() { r.watch(following, func(ctx context.Context) error { return follow(ctx, shards) }) })
	c.shards = shards
	c.unfollow = func() {
		cancel()
		follower.Wait()
	}
	return nil
}

func (c *replica) close() error {
	if c.hasShards() {
		c.unfollow()
	}
	if c.store != nil {
		c.store.Close()
	}
	err := c.shards.Close()
	c.store, c.shards, c.unfollow = nil, nil, nil
	return err
}
