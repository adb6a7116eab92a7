package task

// PauseAfter makes Advance hand back to the runner after so many units of work.
func (t *Task) PauseAfter(units int) { t.maxUnits = units }
