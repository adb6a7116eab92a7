package sandbox

import "example.com/garnish/internal/state"

// FirstStore returns the store of the first task, which must be running.
func (c *Cluster) FirstStore() *state.Store { return c.stages[0].workers[0].store }
