package sandbox

import "example.com/garnish/internal/state"

// FirstStore returns the store of the first task, which must be running.
func (d *Driver) FirstStore() *state.Store { return d.stages[0].workers[0].store }
