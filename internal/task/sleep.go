package task

// This file lets a task take a job as if it had no state while all its steps that may have some sleep.

// isStateless is safe for concurrent use.
func (t *Task) isStateless(j *Job) bool {
	if len(t.stateful) > len(t.sleepers) {
		return false
	}
	for _, s := range t.sleepers {
		if !s.sleeper.Asleep(j.Tables) {
			return false
		}
	}
	return true
}

// noteSleepers has the task keep event time from the first job in which a sleeper is awake.
func (t *Task) noteSleepers(j *Job) {
	for i, s := range t.stateful {
		if s.sleeper == nil {
			continue
		}
		s.asleep = s.sleeper.Asleep(j.Tables)
		if !s.asleep {
			t.timed = true
			t.lastTimed = max(t.lastTimed, i)
		}
	}
}

// hasBeenRead leaves out a relayed partition, whose records need not be events.
func hasBeenRead(p Partition) bool {
	return !p.Relayed && (p.Position.Offset > 0 || p.Position.Cursor != "" || p.Position.Finished != "")
}
