package sandbox

import "example.com/garnish/internal/state"

// LastStores returns the stores of the last stage's tasks, which must be running, and their key groups.
func (c *Cluster) LastStores() (stores []*state.Store, groups []state.GroupRange) {
	last := c.stages[len(c.stages)-1]
	for _, w := range last.workers {
		stores = append(stores, w.store)
		groups = append(groups, last.GroupsOf(w.number))
	}
	return stores, groups
}

// FirstStore returns the store of the first task, which must be running.
func (c *Cluster) FirstStore() *state.Store { return c.stages[0].workers[0].store }
