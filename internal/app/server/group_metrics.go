package server

import "example.com/garnish/internal/base/report"

// group writes what every instance says alike under group_, and then this one's own standbys.
func (s scrape) group(group *report.Group) {
	s.gauge("group_members", "Instances in the group.", float64(len(group.Members)))
	s.gauge("group_rebalancing", "1 while the group hands out its tasks.", flag(group.Rebalancing))
	s.gauge("group_unowned_tasks", "Tasks that no instance runs.", float64(group.Unowned))
	s.gauge("group_moving_tasks", "Tasks that move once a standby is warm.", float64(group.Moving))
	if group.Lag != nil {
		s.gauge("group_lag_records", "Offsets that follow the last commits of all tasks, whether or not anybody runs them.", float64(*group.Lag))
	}
	self := ""
	for _, member := range group.Members {
		if member.Self {
			self = member.Name
		}
	}
	for _, task := range group.Tasks {
		s.with("task", task.Name).groupTask(task, self)
	}
}

func (s scrape) groupTask(task report.GroupTask, self string) {
	s.gauge("group_task_owned", "1 if an instance has the task.", flag(task.Owner != ""))
	if task.Lag != nil {
		s.gauge("group_task_lag_records", "Offsets that follow the task's last commit.", float64(*task.Lag))
	}
	var warm float64
	for _, standby := range task.Standbys {
		warm += flag(standby.Warm)
		if standby.Member == self {
			s.standby(standby)
		}
	}
	s.gauge("group_task_warm_standbys", "Instances that could take the task over at once.", warm)
}

func (s scrape) standby(standby report.Standby) {
	s.gauge("standby_warm", "1 if this instance's standby of the task keeps up.", flag(standby.Warm))
	if standby.Lag != nil {
		s.gauge("standby_lag_records", "Offsets of the task's changelog that this instance's standby has yet to read.", float64(*standby.Lag))
	}
}
