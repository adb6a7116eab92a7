package kafka

import (
	"slices"
	"time"
)

// An instance removes the copies that it neither runs nor stands by for, once its assignment has
// stood for a session timeout. Until then a task may be on its way back, and an instance that
// has lost touch with the group may get all its tasks again.

// scheduleSweep follows each change of the assignment. Unless that is complete, no sweep is due.
func (r *Runner) scheduleSweep(complete bool) {
	r.sweepAt = time.Time{}
	if complete {
		r.sweepAt = time.Now().Add(r.Cluster.Config.SessionTimeout)
	}
}

func (r *Runner) sweepIfDue() error {
	if !r.placing.TryLock() {
		return nil
	}
	defer r.placing.Unlock()
	if r.sweepAt.IsZero() || time.Now().Before(r.sweepAt) {
		return nil
	}
	r.sweepAt = time.Time{}
	kept := r.ownTaskIDs()
	for id := range r.standbys.standings() {
		kept = append(kept, id)
	}
	stores, err := r.DB.Tasks()
	if err != nil {
		return err
	}
	for _, store := range stores {
		if store < storesPerStage || slices.ContainsFunc(kept, func(id taskID) bool { return id.store() == store }) {
			continue
		}
		if err := r.DB.Remove(store); err != nil {
			return err
		}
	}
	var openings []Opening
	for _, id := range kept {
		openings = append(openings, id.opening())
	}
	return r.KeepShards(openings)
}
